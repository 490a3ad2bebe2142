#!/usr/bin/env python3
"""Sweeps on a GPU, and measures the speed, how busy the GPU is, and how many allowed outcomes are seen or explained.

  bench/sweep_speed.py -- --family cycles:1000 --family async:300 --family hopper:300

The sweep runs twice into new stores: with an empty cache of machine code, and with the cache that this filled. Then
explained tests, drawn evenly over the rules, run 20 times as long. The targets are 200 tests a second, three quarters
seen or explained, and no rule refuted. Exits 1 if one is missed.
"""
import argparse
import collections
import itertools
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

Record = dict[str, Any]
EXPLAINED_TO_RUN_AGAIN = 200
LONGER = 20


def records_of(command: list[str]) -> list[Record]:
    output = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, text=True, check=False).stdout
    records = [record for record in map(json.loads, output.splitlines()) if record.get("status") == "ran"]
    return records or sys.exit(f"{command[0]} {command[1]} ran no test")


def is_seen(record: Record) -> bool:
    return bool(record.get("sought", 0) + record.get("sought_while_tuning", 0))


def timed_sweep(label: str, command: list[str]) -> tuple[list[Record], bool]:
    """Gives its records, and whether it met the targets."""
    with tempfile.TemporaryFile("w+") as samples:
        with subprocess.Popen(["nvidia-smi", "--id=0", "--query-gpu=utilization.gpu", "--loop-ms=100",
                               "--format=csv,noheader,nounits"], stdout=samples) as sampler:
            began = time.monotonic()
            records = records_of(command)
            seconds = time.monotonic() - began
            sampler.terminate()
        samples.seek(0)
        busy = statistics.mean(int(line) for line in samples if line.strip().isdigit())
    allowed = [record for record in records if record.get("sought_verdict") == "allowed"]
    seen = sum(map(is_seen, allowed))
    explained = sum("unseen_because" in record for record in allowed)
    refuted = [record["test"] for record in records if "refuted" in record]
    print(f"{label}: {len(records)} tests in {seconds:.1f} s, {len(records) / seconds:.0f} a second, GPU {busy:.0f}% "
          f"busy; of {len(allowed)} allowed, {seen} seen and {explained} explained; against a rule: {refuted}",
          flush=True)
    return records, len(records) >= 200 * seconds and seen + explained >= 0.75 * len(allowed) and not refuted


def rules_hold(fenceline: str, records: list[Record], store: Path, seed: int) -> bool:
    by_rule = collections.defaultdict(list)
    for record in random.Random(seed).sample(records, len(records)):
        if "unseen_because" in record:
            by_rule[record["unseen_because"]].append(record)
    in_turn = [record for turn in itertools.zip_longest(*by_rule.values()) for record in turn if record]
    drawn = in_turn[:EXPLAINED_TO_RUN_AGAIN]
    folder = store.with_suffix("")
    folder.mkdir()
    with closing(sqlite3.connect(store)) as database:
        texts = dict(database.execute("SELECT name, text FROM tests"))
    for number, record in enumerate(drawn):
        (folder / f"{number}.litmus").write_text(texts[record["test"]])
    seconds = LONGER * max(record["budget"]["seconds"] for record in drawn)
    again = records_of([fenceline, "run", str(folder), "--no-twins", "--seconds", str(seconds), "--seed", str(seed)])
    shown = [record["test"] for record in again if is_seen(record)]
    print(f"{len(again)} explained tests ran for {seconds:g} s each, and these showed: {shown}")
    print(dict(collections.Counter(record["unseen_because"] for record in drawn)))
    return len(again) == EXPLAINED_TO_RUN_AGAIN and not shown


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--earlier", help="another release of fenceline, to sweep the same tests with its defaults")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9))
    parser.add_argument("sweep_options", nargs="+")
    options = parser.parse_args()
    print(f"seed {options.seed}")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(FENCELINE_CACHE=f"{folder}/cache", CUDA_CACHE_DISABLE="1")

        def sweep(label: str, fenceline: str) -> tuple[list[Record], bool]:
            return timed_sweep(label, [fenceline, "sweep", "--db", f"{folder}/{label}.db", "--device", "0",
                                       "--seed", str(options.seed), *options.sweep_options])

        records, is_met = sweep("uncached", options.fenceline)
        is_met &= sweep("cached", options.fenceline)[1]
        is_met &= rules_hold(options.fenceline, records, Path(folder, "uncached.db"), options.seed)
        if options.earlier:
            sweep("earlier", options.earlier)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
