#!/usr/bin/env python3
"""Runs one sweep on a GPU, and measures its speed, how busy the GPU is, and how much its short tries miss.

  bench/sweep_speed.py --db speed.db -- --corpus --family cycles:1000 --twins --budget 3m

The targets are 5,000 tests, 20 a second, a GPU busy over 80% of the time by nvidia-smi, and 90% of the weakened
twins that a 1 s run exposes. Exits 1 if one is missed.
"""
import argparse
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def timed_sweep(command: list[str]) -> tuple[float, float]:
    """Gives its seconds from start to exit, and the share of them in which a kernel ran on GPU 0."""
    with tempfile.TemporaryFile("w+") as samples:
        sampler = subprocess.Popen(["nvidia-smi", "--id=0", "--query-gpu=utilization.gpu", "--loop-ms=100",
                                    "--format=csv,noheader,nounits"], stdout=samples)
        began = time.monotonic()
        subprocess.run(command)
        seconds = time.monotonic() - began
        sampler.terminate()
        sampler.wait()
        samples.seek(0)
        return seconds, statistics.mean(int(line) for line in samples if line.strip().isdigit()) / 100


def exposed_by_long_runs(fenceline: str, sources: list[str], log: Path) -> int:
    if not sources:
        return 0
    with tempfile.TemporaryDirectory() as folder:
        for number, source in enumerate(sources):
            Path(folder, f"{number}.litmus").write_text(source)
        output = subprocess.run([fenceline, "run", folder, "--seconds", "1", "--no-twins", "--json"],
                                stdout=subprocess.PIPE, text=True).stdout
    with log.open("a") as file:
        file.write(output)
    records = [json.loads(line) for line in output.splitlines()]
    if len(records) != len(sources):
        sys.exit("some of the 1 s runs gave no record")
    return sum(record.get("sought", 0) + record.get("sought_while_tuning", 0) > 0 for record in records)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--db", type=Path, required=True, help="a new store; the 1 s runs go beside it, as .jsonl")
    parser.add_argument("--missed", type=int, default=60, help="1 s runs of twins that the sweep did not expose")
    parser.add_argument("--exposed", type=int, default=10, help="and of twins that it did")
    parser.add_argument("sweep_options", nargs="+")
    options = parser.parse_args()
    if options.db.exists():
        parser.error(f"{options.db} exists, and a sweep would learn from it")
    seconds, busy = timed_sweep([options.fenceline, "sweep", "--db", str(options.db), "--device", "0",
                                 *options.sweep_options])
    store = sqlite3.connect(options.db)
    ran, = store.execute("SELECT count(*) FROM results WHERE status = 'ran'").fetchone()
    print(f"{ran} tests ran in {seconds:.1f} s: {ran / seconds:.1f} a second, with the GPU busy {busy:.1%} of the time")

    # Twins that the sweep exposed and twins that it missed are sampled apart, since the second kind decides the figure.
    expected = []
    for was_exposed, wanted in ((True, options.exposed), (False, options.missed)):
        twins = [text for text, in store.execute(
            "SELECT text FROM results JOIN tests t ON t.id = test WHERE status = 'ran' AND sought_verdict = 'allowed' "
            "AND details LIKE '%\"twin_of\"%' AND (sought + sought_while_tuning > 0) = ?", (was_exposed,))]
        sample = random.Random(1).sample(twins, min(wanted, len(twins)))
        found = exposed_by_long_runs(options.fenceline, sample, options.db.with_suffix(".jsonl"))
        print(f"the sweep {'exposed' if was_exposed else 'missed'} {len(twins)} weakened twins; "
              f"1 s runs exposed {found} of a sample of {len(sample)}")
        expected.append(len(twins) * found / max(len(sample), 1))
    share = expected[0] / max(sum(expected), 1)
    print(f"so the sweep exposes about {share:.0%} of the twins that a 1 s run exposes")
    return 0 if ran >= 5000 and ran / seconds >= 20 and busy > 0.8 and share >= 0.9 else 1


if __name__ == "__main__":
    sys.exit(main())
