#!/usr/bin/env python3
"""Deletes each barrier, wait and fence of some PTX kernels in turn, and counts what `check` and `fix` make of it.

Each of LAUNCHES is a launch file of one line, which names a PTX file. If that has hazards of its own, `fix` first
repairs them, since a new race between the same two lines would make no new finding. A deletion is
  flagged  if `check` has a hazard that the original lacks,
  placed   if the first such hazard names a line with no other barrier, wait or fence between it and the deleted one,
  repaired if `fix` takes at most --seconds of CPU, and `check` then has no hazard or note that the original lacks.
"""
import argparse
import difflib
import json
import multiprocessing
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from fix_mutations import ask

Record = dict[str, Any]

# As `check --coverage` has them. A barrier that reduces computes a value too, so it cannot just go.
DELETABLE = re.compile(r"(?:@\S+\s+)?(?<![\w.$])((?:bar|barrier|fence|membar)\.(?!\S*\bred\.)\S*|wgmma\.fence\S*"
                       r"|(?:cp\.async|cp\.async\.bulk|wgmma|griddepcontrol)\.wait\S*|mbarrier\.t\w+_wait\S*)"
                       r"(?:\s+([^\s,;]+)[^;]*)?;")


def deleted(line: str) -> str:
    """A wait on an mbarrier succeeds at once."""
    return DELETABLE.sub(lambda m: f"setp.eq.u32 {m[2]}, 0, 0;" if m[1].startswith("mbarrier") else "", line, count=1)


def identity(finding: Record) -> tuple[str, frozenset[str]]:
    """It goes by source lines, which neither a deletion nor a repair moves."""
    sides = [side for side in (finding["first"], finding["second"]) if side]
    return finding["kind"], frozenset(json.dumps(side["source"] or side["opcode"]) for side in sides)


def new_in(findings: list[Record], original: Record) -> list[Record]:
    known = {identity(finding) for finding in original["hazards"] + original["notes"]}
    return [finding for finding in findings if identity(finding) not in known]


def names_place(finding: Record, line: int, deletable: list[int]) -> bool:
    above = max((other for other in deletable if other < line), default=0)
    below = min((other for other in deletable if other > line), default=sys.maxsize)
    sites = [finding["first"], finding["second"], *finding["related"]]
    return any(above <= site["line"] <= below for site in sites if site)


def kernel_of(launches: Path) -> Path:
    return launches.parent / str(json.loads(launches.read_text())["file"])


def repaired_copy(fenceline: str, launches: Path, folder: str) -> tuple[Path, set[int]]:
    """With the numbers of the lines that the repair wrote."""
    kernel = kernel_of(launches)
    copy = Path(folder, kernel.name)
    copy.write_text(kernel.read_text())
    ask([fenceline, "fix", str(copy), "--launches", str(launches), "-o", str(copy)])
    changes = difflib.SequenceMatcher(None, kernel.read_text().split("\n"), copy.read_text().split("\n")).get_opcodes()
    return copy, {line + 1 for action, _, _, start, end in changes if action == "insert" for line in range(start, end)}


def judge(options: argparse.Namespace, kernel: Path, launches: Path, original: Record, line: int,
          deletable: list[int]) -> Record:
    lines = kernel.read_text().split("\n")
    row: Record = {"kernel": kernel.name, "line": line, "text": " ".join(lines[line - 1].split())}
    lines[line - 1] = deleted(lines[line - 1])
    with tempfile.TemporaryDirectory() as folder:
        mutant = Path(folder, kernel.name)
        mutant.write_text("\n".join(lines))
        launch = [str(mutant), "--launches", str(launches)]
        record = ask([options.fenceline, "check", *launch])[0]
        new = new_in(record["hazards"], original)
        row.update(flagged=bool(new), noted=not new and bool(new_in(record["notes"], original)))
        if not new:
            return row
        row.update(kind=new[0]["kind"], placed=names_place(new[0], line, deletable))
        fixed, seconds = ask([options.fenceline, "fix", *launch, "-o", str(mutant), "--seconds", str(options.patience)])
        left = ask([options.fenceline, "check", *launch])[0] if fixed["verdict"] == "clean" else record
        row.update(seconds=round(seconds, 2), trials=fixed.get("trials"),
                   edits=[edit["description"] for edit in fixed.get("edits", [])] or fixed.get("reason"),
                   repaired=seconds <= options.seconds and not new_in(left["hazards"] + left["notes"], original))
    return row


def judge_case(case: tuple[argparse.Namespace, Path, Path, Record, int, list[int]]) -> Record:
    return judge(*case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("launches", type=Path, nargs="+")
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--patience", type=float, default=30, help="the seconds after which `fix` gives up")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="a pattern for FILE:LINE")
    options = parser.parse_args()
    cases = []
    copies = tempfile.TemporaryDirectory()
    for launches in options.launches:
        kernel, added = repaired_copy(options.fenceline, launches, copies.name)
        deletable = [number for number, line in enumerate(kernel.read_text().split("\n"), 1)
                     if DELETABLE.search(line.split("//")[0])]
        chosen = [line for line in deletable if line not in added and re.search(options.only, f"{kernel.name}:{line}")]
        if not chosen:
            continue
        original = ask([options.fenceline, "check", str(kernel), "--launches", str(launches)])[0]
        if original["verdict"] == "refused" or original["reasons"]:
            sys.exit(f"{kernel} has no verdict: {original.get('reasons') or original['reason']}")
        cases += [(options, kernel, launches, original, line, deletable) for line in chosen]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with multiprocessing.Pool(options.jobs) as pool:
        for row in pool.imap(judge_case, cases):
            print(json.dumps(row), flush=True)
            counts[row["kernel"]].update(["deleted", *(key for key, value in row.items() if value is True)])
    for name, count in [*counts.items(), ("all", sum(counts.values(), Counter[str]()))]:
        print(f"{name}: {count['flagged']} of {count['deleted']} flagged, and {count['noted']} more with a note; "
              f"{count['placed']} placed, {count['repaired']} repaired")


if __name__ == "__main__":
    main()
