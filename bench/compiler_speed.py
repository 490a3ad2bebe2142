#!/usr/bin/env python3
"""Times `fenceline compiler` on generated tests, in every spelling that the compiler has.

The target is 1,000 tests in under two minutes on two cores. CPU time includes the compiler's. Exits 1 if the target is
missed. Options after `--` go to `fenceline compiler`.
"""
import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--family", default="cycles")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("more", nargs="*", default=["--via", "nvrtc"])
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:options.cores])
    with tempfile.TemporaryDirectory() as folder:
        generate = [options.fenceline, "generate", "--family", options.family, "--count", str(options.count)]
        subprocess.run([*generate, "-o", folder], stdout=subprocess.DEVNULL, check=True)
        cpu, wall = children_seconds(), time.monotonic()
        command = [options.fenceline, "compiler", folder, "--json", *options.more]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
        cpu, wall = children_seconds() - cpu, time.monotonic() - wall
    records = [json.loads(line) for line in output.splitlines()]
    cases = [case for record in records for case in record["cases"]]
    print(f"{len(records)} tests: {dict(Counter(record['verdict'] for record in records))}")
    print(f"{len(cases)} cases, {sum(case['racy'] for case in cases)} with a racy source, "
          f"{sum(case['sass_checked'] for case in cases)} checked as SASS too")
    print(f"{wall:.1f} s on {options.cores} cores, {cpu:.1f} s of CPU")
    return 0 if len(records) == options.count and wall * 1000 / options.count < 120 else 1


if __name__ == "__main__":
    sys.exit(main())
