#!/usr/bin/env python3
"""Times `fenceline model` over a folder of litmus tests, on one core.

The target, set for Dartagnan's PTX tests, is under 2 s for the whole folder. Exits 1 if it is missed.
"""
import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

MOST_SECONDS = 2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    command = [options.fenceline, "model", "--json", options.folder]
    seconds = []
    for _ in range(options.runs):
        start = time.perf_counter()
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        seconds.append(time.perf_counter() - start)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    records = [json.loads(line) for line in output.splitlines()]
    files = sum(1 for _ in options.folder.rglob("*.litmus"))
    median = statistics.median(seconds)
    print(f"{len(records)} of {files} tests judged; {sum(r['loop_bound_hit'] for r in records)} hit the loop bound")
    print(f"{median:.3f} s ({min(seconds):.3f} to {max(seconds):.3f} over {options.runs} runs), "
          f"{(usage.ru_utime + usage.ru_stime) / options.runs:.3f} s of CPU a run")
    return 0 if len(records) == files and median < MOST_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
