#!/usr/bin/env python3
"""Break each synchronization of a clean PTX or CUDA kernel in turn, and see whether `fix` repairs it, and how fast.

usage: fix_mutations.py [--fenceline build/fenceline] KERNEL [launch options...]
"""
import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SYNCHRONIZATION = re.compile(r"\s*(@\S+\s+)?(bar\.|barrier\.|fence\.|membar|wgmma\.fence|\S*\.(wait|commit)_(group|all)"
                             r"|[\w.:]*(sync|wait|commit|fence)[^=]*\);)")
BARRIER = re.compile(r"\s*((bar|barrier)\.sync|__syncthreads)")
END_OF_BLOCK = re.compile(r"\bbra\b|^\$L__BB|[{}]$")


def moved(lines: list[str], source: int, target: int) -> list[str]:
    result = lines.copy()
    result.insert(target, result.pop(source))
    return result


def mutations_at(lines: list[str], at: int) -> Iterator[tuple[str, list[str]]]:
    def replaced(text: str) -> list[str]:
        return [*lines[:at], text, *lines[at + 1:]]

    line = lines[at]
    if SYNCHRONIZATION.match(line):
        yield "removed", replaced("")
    if count := re.search(r"wait\w*(?:<|_prior\(|_group\S*\s+)(\d+)", line):
        yield "one-more", replaced(line[:count.start(1)] + str(int(count[1]) + 1) + line[count.end(1):])
    if SYNCHRONIZATION.match(line) and not BARRIER.match(line):
        for later in range(at + 1, len(lines)):
            if END_OF_BLOCK.search(lines[later]):
                break
            if BARRIER.match(lines[later]):
                yield "after-barrier", moved(lines, at, later)
                break
    if BARRIER.match(line):
        yield "warp-only", replaced("__syncwarp();" if "__sync" in line else "\tbar.warp.sync -1;")
    if "mbarrier.try_wait.parity" in line and "bra" in lines[at + 1] and "asm" not in line:
        yield "tried-once", [*lines[:at + 1], "", *lines[at + 2:]]
        yield "wait-removed", [*lines[:at], "", "", *lines[at + 2:]]
        yield "fixed-parity", replaced(re.sub(r",\s*\S+;", ", 0;", line))
    if size := re.search(r"expect_tx.*, (\d+);", line):
        yield "half-the-bytes", replaced(line[:size.start(1)] + str(int(size[1]) // 2) + line[size.end(1):])


def ask(words: list[str]) -> tuple[dict[str, Any], float]:
    """Returns the record and the CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([*words, "--json"], capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    record: dict[str, Any] = json.loads(done.stdout) if done.stdout else {"verdict": "refused", "reason": done.stderr}
    return record, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("kernel", type=Path)
    parser.add_argument("launch", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if ask([arguments.fenceline, "check", str(arguments.kernel), *arguments.launch])[0]["verdict"] != "clean":
        sys.exit(f"{arguments.kernel} must be clean under this launch to begin with")
    lines = arguments.kernel.read_text().split("\n")
    outcomes: Counter[str] = Counter()
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        mutant = Path(folder, arguments.kernel.name)
        for at in range(len(lines)):
            for name, text in mutations_at(lines, at):
                mutant.write_text("\n".join(text))
                record, seconds = ask([arguments.fenceline, "fix", str(mutant), *arguments.launch,
                                       "-I", str(arguments.kernel.parent)])
                edits = [edit["description"] for edit in record.get("edits", [])]
                outcome = "repaired" if edits else "still clean" if record["verdict"] == "clean" else "NOT REPAIRED"
                outcomes[outcome] += 1
                slowest = max(slowest, seconds)
                print(f"{at + 1:>5} {name:<14} {' '.join(lines[at].split())[:34]:<34} {outcome:<12} {seconds:5.2f} s",
                      "; ".join(edits) or record.get("reason", ""), flush=True)
    print(f"{arguments.kernel.name}: {dict(outcomes)}; slowest {slowest:.2f} s of CPU")
    return int(outcomes["NOT REPAIRED"] > 0)


if __name__ == "__main__":
    sys.exit(main())
