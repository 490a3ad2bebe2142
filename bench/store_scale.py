#!/usr/bin/env python3
"""Times `diff` and `report` on a million results: over many nights, and in one night, where every result is current.

The stores are synthetic: copies of a small simulated sweep, with counts of a GPU's size. NEW has one forbidden
outcome planted. The target is under 10 s and 1 GB for each command. Exits 1 if it is missed.
"""
import argparse
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

SEED_TESTS = 250
GPUS = 8
SHAPES = {"5,000 tests, 25 nights": (20, 25), "125,000 tests, 1 night": (500, 1)}


def numbers(count: int) -> str:
    return f"(WITH RECURSIVE n(n) AS (VALUES (0) UNION ALL SELECT n + 1 FROM n WHERE n + 1 < {count}) SELECT n FROM n)"


def write_seed(fenceline: str, path: Path) -> None:
    subprocess.run([fenceline, "sweep", "--family", f"cycles:{SEED_TESTS}", "--backend", "sim", "--instances", "1",
                    "--db", path], stdout=subprocess.DEVNULL, check=True)
    draw = random.Random(1)
    with closing(sqlite3.connect(path)) as store, store:
        for number, histogram, verdicts in store.execute("SELECT id, histogram, verdicts FROM results").fetchall():
            counts = {values: int(10 ** draw.uniform(1, 8)) for values in json.loads(histogram)}
            sought = sum(count for count, letter in zip(counts.values(), verdicts) if letter.isupper())
            store.execute("UPDATE results SET histogram = ?, instances = ?, sought = ?, launches = 50 WHERE id = ?",
                          (json.dumps(counts, separators=(",", ":")), sum(counts.values()), sought, number))


def multiply(path: Path, copies: int, nights: int) -> None:
    with closing(sqlite3.connect(path)) as store:
        rest = ", ".join(name for _, name, *_ in store.execute("PRAGMA table_info(results)").fetchall()[5:])
        store.executescript(f"""
            PRAGMA journal_mode = OFF;
            CREATE TEMP TABLE seed AS SELECT * FROM results;
            DELETE FROM results;
            INSERT INTO tests SELECT id + n * {SEED_TESTS}, name || '+' || n, hash, language, text
                FROM {numbers(copies)} CROSS JOIN tests WHERE n > 0;
            INSERT INTO devices SELECT n + 1, backend, name, n, driver FROM devices, {numbers(GPUS)} WHERE n > 0;
            INSERT INTO sweeps SELECT n + 1, date(started + 86400 * n, 'unixepoch'), plan, 1, started + 86400 * n, ''
                FROM sweeps, {numbers(nights)} WHERE n > 0;
            REPLACE INTO shards SELECT id, 1, 'complete' FROM sweeps;
            INSERT INTO results SELECT NULL, s.id, d.id, test + n * {SEED_TESTS}, s.started, {rest}
                FROM sweeps s CROSS JOIN {numbers(copies)} CROSS JOIN seed CROSS JOIN devices d;""")


def plant_forbidden(path: Path) -> None:
    with closing(sqlite3.connect(path)) as store, store:
        store.execute("UPDATE results SET "
                      "forbidden = json_extract(histogram, (SELECT fullkey FROM json_each(histogram))), "
                      "verdicts = 'f' || substr(verdicts, 2) WHERE id = (SELECT max(id) FROM results)")


def meets_target(label: str, command: list[str], status: int, folder: Path) -> bool:
    began = time.monotonic()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    seconds = time.monotonic() - began
    cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(f"  {label:18} {cpu:5.1f} s of CPU, {seconds:5.1f} s in all, {megabytes:4.0f} MB, "
          f"exit {process.returncode}", flush=True)
    return process.returncode == status and seconds < 10 and megabytes < 1000


def measure(fenceline: str, folder: Path) -> bool:
    met = [meets_target("diff", [fenceline, "diff", "old.db", "new.db"], 1, folder)]
    for name in ("report.html", "report.csv", "report.xml", "report.jsonl"):
        met.append(meets_target(name, [fenceline, "report", "new.db", "-o", name], 0, folder))
    print(f"  the page has {(folder / 'report.html').stat().st_size / 1e6:.0f} MB")
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fenceline", type=Path, default="build/fenceline")
    parser.add_argument("--keep", type=Path, help="leave the stores and reports (8 GB) in this folder, and reuse them")
    options = parser.parse_args()
    fenceline = str(options.fenceline.resolve())
    met = []
    for shape, (copies, nights) in SHAPES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.keep / f"{nights}-nights" if options.keep else Path(scratch)
            if not (folder / "new.db").exists():
                write_seed(fenceline, folder / "old.db")
                multiply(folder / "old.db", copies, nights)
                plant_forbidden(shutil.copy(folder / "old.db", folder / "new.db"))
            with closing(sqlite3.connect(folder / "new.db")) as store:
                results, = store.execute("SELECT count(*) FROM results").fetchone()
            print(f"{shape}, {GPUS} GPUs: {results:,} results in {(folder / 'new.db').stat().st_size / 1e6:.0f} MB")
            met.append(measure(fenceline, folder))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
