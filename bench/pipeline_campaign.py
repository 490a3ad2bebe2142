#!/usr/bin/env python3
"""Generates pipelines, runs them on a GPU, and holds what they read against the checker's verdicts.

Exits 1 if a pipeline that the checker calls clean read a wrong value, if a verdict differs from the one that the
pipeline has by construction, or if one did not run.
"""
import argparse
import collections
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def records_of(command: list[str]) -> list[Record]:
    result = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, text=True, check=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


def is_built_right(record: Record) -> bool:
    return "By construction it is right." in Path(record["file"]).read_text()


def fault_of(record: Record) -> str:
    """The part of a name that says what is wrong: the schedule, or the flags where the checker blames only them."""
    parts = record["test"].split("+")
    between_blocks = {"missing-release", "missing-acquire", "narrow-scope"}
    kinds = {hazard["kind"] for hazard in record["hazards"]}
    return str(parts[-1] if parts[-1] == "flag-no-barrier" or kinds <= between_blocks else parts[1])


def print_flagged(flagged: list[Record]) -> None:
    groups: dict[str, list[Record]] = collections.defaultdict(list)
    for record in flagged:
        groups[fault_of(record)].append(record)
    print(f"{'fault':24} {'flagged':>8} {'read wrong':>11} {'of their runs':>14}")
    for fault, group in sorted(groups.items()):
        share = sum(record["matched"] for record in group) / sum(record["instances"] for record in group)
        print(f"{fault:24} {len(group):8} {sum(record['matched'] > 0 for record in group):11} {share:14.2%}")


def report(records: list[Record], count: int, seconds: float) -> bool:
    ran = [record for record in records if record["status"] == "ran"]
    clean = [record for record in ran if record["sought_verdict"] == "forbidden"]
    noted = [record for record in ran if record["verdict"] == "clean" and record["sought_verdict"] != "forbidden"]
    flagged = [record for record in ran if record["verdict"] == "hazard"]
    problems = [f"{record['test']}: {record[record['status']]}" for record in records if record["status"] != "ran"]
    problems += [f"{record['test']}: clean, but wrong in {record['matched']} runs" for record in clean
                 if record["matched"] > 0]
    problems += [f"{record['test']}: {record['verdict']}, against its construction" for record in ran
                 if record["verdict"] != ("clean" if is_built_right(record) else "hazard")]

    print_flagged(flagged)
    exposed = sum(record["matched"] > 0 for record in flagged)
    print(f"\n{len(ran)} of {count} pipelines ran on {ran[0]['device'] if ran else 'no device'} in {seconds:.1f} s")
    for title, group in (("clean", clean), ("clean but for a noted proxy fence", noted)):
        print(f"{title}: {len(group)}; {sum(record['matched'] > 0 for record in group)} read a wrong value, in "
              f"{sum(record['matched'] for record in group)} of {sum(record['instances'] for record in group)} runs")
    print(f"flagged: {len(flagged)}; {exposed} ({exposed / max(len(flagged), 1):.1%}) read a wrong value")
    for problem in problems:
        print(problem)
    return not problems and len(ran) == count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--instances", default="100000", help="runs of each pipeline, at least")
    parser.add_argument("--timeout", default="30", help="seconds of silence that count as a hang")
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 16), help="processes that share the GPU")
    parser.add_argument("--records", type=Path, help="keep every record here, as JSON Lines")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        files = [record["file"] for record in records_of([options.fenceline, "generate", "--family", "pipelines",
                                                          "--count", str(options.count), "--seed", options.seed,
                                                          "-o", folder])]
        run = [options.fenceline, "run", "--backend", options.backend, "--instances", options.instances,
               "--timeout", options.timeout]
        commands = [run + files[job::options.jobs] for job in range(min(options.jobs, len(files)))]
        with ThreadPoolExecutor(options.jobs) as pool:
            records = [record for share in pool.map(records_of, commands) for record in share]
        if options.records:
            options.records.write_text("".join(json.dumps(record) + "\n" for record in records))
        return 0 if report(records, options.count, time.monotonic() - start) else 1


if __name__ == "__main__":
    sys.exit(main())
