#!/usr/bin/env python3
"""Checks built programs with no GPU, and lists their verdicts as a table.

Each PROGRAM is a path, or a path and its arguments in one word, and runs in its own folder. It must be linked with
-cudart shared, or use the driver API. Exits 1 if a program fails its own checks, or has no verdict.
"""
import argparse
import json
import resource
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def findings_of(records: list[dict[str, Any]]) -> str:
    kinds = {hazard["kind"] for record in records for hazard in record["hazards"]}
    reasons = {str(reason) for record in records for reason in record.get("reasons", [])}
    return "; ".join(sorted(kinds) + sorted(reasons))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", metavar="PROGRAM")
    parser.add_argument("--fenceline", type=Path, default=Path("build/fenceline"))
    parser.add_argument("--options", default="", help="for check, such as --options='--multiprocessors 16'")
    options = parser.parse_args()
    check = [str(options.fenceline.resolve()), "check", "--json", "--backend", "sim", *shlex.split(options.options)]
    print("| Program | Its status | Launches | Distinct | Verdict | CPU seconds | Findings |\n" + "|---" * 7 + "|")
    falls_short = False
    for program in options.programs:
        name, *arguments = shlex.split(program)
        path, before = Path(name).resolve(), cpu_seconds()
        run = subprocess.run([*check, "--", path, *arguments], cwd=path.parent, stdin=subprocess.DEVNULL,
                             capture_output=True, text=True, errors="replace")
        if not run.stdout:
            sys.exit(run.stderr)
        records = [json.loads(line) for line in run.stdout.splitlines()]
        whole = records[-1]
        print(f"| `{shlex.join([path.name, *arguments])}` | {whole['program_status']} | {whole['launches']} | "
              f"{len(records) - 1} | {whole['verdict']} | {cpu_seconds() - before:.1f} | {findings_of(records)} |",
              flush=True)
        falls_short |= whole["program_status"] != 0 or whole["verdict"] == "inconclusive"
    return int(falls_short)


if __name__ == "__main__":
    sys.exit(main())
