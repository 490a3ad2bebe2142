#!/usr/bin/env python3
"""Names the instructions in the PTX ISA's index that docs/reference/ptx-support.md does not mention.

usage: scripts/ptx-gaps.py FILE...

The files hold the ISA as text, HTML or Markdown. The exit status is 1 if an instruction is missing.
"""
import re
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/ptx-support.md"
NAME = r"[a-z][\w.:]*"
HEADING = re.compile(rf"9\.7(?:\.\d+)+\.? [^\n]*?Instructions?: ?({NAME}(?: ?[,/] ?{NAME})*)")


def indexed_names(text: str) -> set[str]:
    plain = re.sub(r"<[^>\n]*>|`", "", text)
    return {name for names in HEADING.findall(plain) for name in re.findall(NAME, names)}


def is_mentioned(name: str, mentioned: set[str]) -> bool:
    """A row stands for the forms of its instruction, and the rows of all the forms for the instruction."""
    return any(re.match(re.escape(min(name, row, key=len)) + r"($|[.:])", max(row, name, key=len)) for row in mentioned)


def main() -> int:
    names = {name for file in sys.argv[1:] for name in indexed_names(Path(file).read_text())}
    if not names:
        print(__doc__, file=sys.stderr)
        return 2
    rows = [line for line in PAGE.read_text().splitlines() if line.startswith("|")]
    mentioned = {name for row in rows for name in re.findall(rf"`({NAME})`", row.split("|")[1])}
    missing = sorted(name for name in names if not is_mentioned(name, mentioned))
    print(f"{len(names)} instructions in the index, {len(missing)} not on the page", *missing, sep="\n")
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
