#!/usr/bin/env python3
"""Times `fenceline generate --family cycles`, and checks that its tests are distinct and judged.

The target for 100,000 tests is under a minute of one core and under 1 GB. Exits 1 if it is missed.
"""
import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--count", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command = [options.fenceline, "generate", "--family", "cycles", "--count", str(options.count), "-o", folder]
        output = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, text=True, check=True).stdout
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        files = sum(1 for _ in Path(folder).iterdir())
    records = [json.loads(line) for line in output.splitlines()]
    distinct = len({record["hash"] for record in records})
    allowed = sum(record["holds"] for record in records)
    seconds = usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss / 1024
    print(f"{files} files, {distinct} distinct tests: {allowed} allowed, {len(records) - allowed} forbidden")
    print(f"{seconds:.1f} s of CPU ({usage.ru_stime:.1f} s in the kernel), {megabytes:.0f} MB at the peak")
    return 0 if files == distinct == options.count and seconds < 60 and megabytes < 1000 else 1


if __name__ == "__main__":
    sys.exit(main())
