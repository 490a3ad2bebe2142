#!/usr/bin/env python3
"""Kills a simulated sweep on two devices with SIGKILL at random moments, then compares it with one left alone.

Does the same for three merged shards. Exits 1 unless every test and device has one result, with the same histogram.
"""
import argparse
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

SHARDS = 3


def results_in(path: Path) -> list[tuple[str, int, str, str]]:
    with closing(sqlite3.connect(path)) as store:
        if store.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
            sys.exit(f"{path} is damaged")
        return store.execute("SELECT t.name, d.number, status, histogram FROM results JOIN tests t ON t.id = test "
                             "JOIN devices d ON d.id = device ORDER BY 1, 2").fetchall()


def kill_repeatedly(command: list[str], store: Path, kills: int, longest_wait: float, draw: random.Random) -> None:
    """Leaves the recovery from each kill to fenceline."""
    landed = in_commit = 0
    for _ in range(kills):
        with subprocess.Popen([*command, "--db", store], stdout=subprocess.DEVNULL) as sweep:
            time.sleep(draw.uniform(0, longest_wait))
            # Every other kill waits for a commit to begin, since few would fall in one by chance.
            while landed % 2 == 1 and sweep.poll() is None and not Path(f"{store}-journal").exists():
                time.sleep(0.0001)
            sweep.kill()
        landed += sweep.returncode == -9
        in_commit += Path(f"{store}-journal").exists()
    print(f"{store.name}: {landed} kills hit a running sweep, {in_commit} of them leaving a commit half done")
    subprocess.run([*command, "--db", store], stdout=subprocess.DEVNULL, check=True)
    if landed < kills:
        sys.exit("the sweep ended before the kills did; raise --tests")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--tests", type=int, default=300)
    parser.add_argument("--kills", type=int, default=50)
    options = parser.parse_args()
    draw = random.Random(1)
    sweep = [options.fenceline, "sweep", "--family", f"cycles:{options.tests}", "--backend", "sim",
             "--instances", "256", "--seed", "5", "--device", "0", "--device", "1", "--name", "kills"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        began = time.monotonic()
        subprocess.run([*sweep, "--db", folder / "alone.db"], stdout=subprocess.DEVNULL, check=True)
        longest_wait = (time.monotonic() - began) / options.kills
        kill_repeatedly(sweep, folder / "killed.db", options.kills, longest_wait, draw)
        shards = [folder / f"shard-{number}.db" for number in range(1, SHARDS + 1)]
        for number, shard in enumerate(shards, 1):
            kill_repeatedly([*sweep, "--shard", f"{number}/{SHARDS}"], shard, options.kills // SHARDS + 1, longest_wait,
                            draw)
        subprocess.run([options.fenceline, "merge", *shards, "-o", folder / "merged.db"], check=True)
        alone, killed, merged = (results_in(folder / f"{store}.db") for store in ("alone", "killed", "merged"))
    print(f"left alone: {len(alone)} results; killed: {len(killed)}, the same: {killed == alone}; "
          f"merged: {len(merged)}, the same: {merged == alone}")
    return 0 if len(alone) == 2 * options.tests and killed == alone == merged else 1


if __name__ == "__main__":
    sys.exit(main())
