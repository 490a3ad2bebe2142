#!/usr/bin/env python3
"""Times the variants that `fenceline optimize` finds beside hand-written grid barriers, in one run on one GPU.

PEER is a program built elsewhere that prints `grid barrier kind K: S% stale, T us per barrier` for counter barriers
with one block of 256 threads on each SM. It has no signal/wait, so the search from the fully fenced one is compared
with the same three ways to wait, written by hand below. Exits 1 if a search takes over 10 s, or if its fastest
variant is slower than the fastest hand-written one beyond their spreads.
"""
import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

MOST_SEARCH_SECONDS = 10
# The peer's other kinds lack a release or an acquire.
PEER_KINDS = {1: "acquire poll", 2: "relaxed poll, fence", 3: "relaxed poll, acquire load"}
WAITS = {
    "acquire-poll": ["ld.acquire.gpu r4, {flag}", "blt r4, r0, POLL"],
    "relaxed-poll+fence": ["ld.relaxed.gpu r4, {flag}", "blt r4, r0, POLL", "fence.acq_rel.gpu"],
    "relaxed-poll+acquire-load": ["ld.relaxed.gpu r4, {flag}", "blt r4, r0, POLL", "ld.acquire.gpu r5, {flag}"],
}
SIGNAL_WAIT = Path(__file__).resolve().parent.parent / "litmus/corpus/sync/SignalWait+blocks+fenced.litmus"


class Timing(NamedTuple):
    name: str
    median: float
    low: float
    high: float


def time_peer(peer: str, runs: int) -> list[Timing]:
    samples: dict[int, list[float]] = {kind: [] for kind in PEER_KINDS}
    for _ in range(runs):
        output = subprocess.run([peer], stdout=subprocess.PIPE, text=True, check=True).stdout
        for kind, microseconds in re.findall(r"grid barrier kind (\d+):.* ([\d.]+) us per barrier", output):
            samples.get(int(kind), []).append(float(microseconds))
    if not all(samples.values()):
        sys.exit(f"{peer} did not print a time for each of the grid barrier kinds {sorted(PEER_KINDS)}")
    return [Timing(PEER_KINDS[kind], statistics.median(each), min(each), max(each)) for kind, each in samples.items()]


def write_signal_waits(folder: Path) -> list[Path]:
    """The fenced test, with everything from SIGNAL to the round's last branch rewritten."""
    before, rest = SIGNAL_WAIT.read_text().split(" SIGNAL: ", 1)
    after = rest[rest.index(" blt r0, r8, ROUND"):]
    paths = []
    for name, wait in WAITS.items():
        cells = ["SIGNAL:", "st.release.gpu {own}, r0", "POLL:", *wait]
        rows = [f" {cell.format(own='f', flag='g')} | {cell.format(own='g', flag='f')} ;\n" for cell in cells]
        paths.append(folder / f"{name}.litmus")
        paths[-1].write_text(before.replace(SIGNAL_WAIT.stem, name, 1) + "".join(rows) + after)
    return paths


def optimize(fenceline: str, test: str, beside: list[Path]) -> Any:
    command = [fenceline, "optimize", test, "--json", "--seconds=0.5", *(f"--beside={path}" for path in beside)]
    record = json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)
    if not record["ranked"]:
        sys.exit(f"{test} was not timed: {record['timing']}")
    return record


def timing_of(name: str, latency: Any) -> Timing:
    return Timing(name, latency["median"], latency["lower_quartile"], latency["upper_quartile"])


def compare(record: Any, hand_written: list[Timing]) -> bool:
    found = []
    for variant in record["variants"]:
        mnemonics = [piece["instruction"].split()[0] for piece in variant["pieces"]]
        if variant["latency_us"]:
            name = ", ".join(each for each in mnemonics if not each.startswith("bar."))
            found.append(timing_of(name, variant["latency_us"]))
    print(f"{record['test']}: {len(record['variants'])} variants in {record['search_seconds']:.2f} s of search")
    print(f"  us for {record['timing']}")
    original = timing_of("fully fenced", record["original_latency_us"])
    for source, timings in (("original", [original]), ("found", found), ("by hand", hand_written)):
        for each in timings:
            print(f"  {source:9} {each.median:.3f} ({each.low:.3f} to {each.high:.3f})  {each.name}")
    best = min(hand_written, key=lambda each: each.median)
    met = bool(found[0].low <= best.high and record["search_seconds"] <= MOST_SEARCH_SECONDS)
    print(f"  fastest found / fastest by hand: {found[0].median / best.median:.2f}; {'met' if met else 'MISSED'}",
          flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", metavar="PEER")
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--peer-runs", type=int, default=3, help="the peer's spread is its range over these")
    options = parser.parse_args()
    barrier = optimize(options.fenceline, "GridCounter+fenced", [])
    met = compare(barrier, time_peer(options.peer, options.peer_runs))
    with tempfile.TemporaryDirectory() as folder:
        signal = optimize(options.fenceline, SIGNAL_WAIT.stem, write_signal_waits(Path(folder)))
    met &= compare(signal, [timing_of(rival["name"], rival["latency_us"]) for rival in signal["beside"]])
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
