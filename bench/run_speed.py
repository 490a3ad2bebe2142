#!/usr/bin/env python3
"""Measures the runner beside its peers on one GPU. The peers are built outside the project and given by path.

Each rate is the best over a tool's settings: cuda-litmus's over random ones, and ours over those that two tuning runs
choose and one without stress. Ours are replayed, with the whole histogram kept. Exits 1 if a target is missed.
"""
import argparse
import json
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SHAPES = ("MP", "2+2W", "WRC", "IRIW")
UNSTRESSED = "lean=1,hop=67,teams=8,rounds=4"
COPY_TESTS = ("MP+cp.async+barrier-wait", "MP+cp.async+wait-barrier")


@dataclass
class Rates:
    instances: float
    weak: float


class Targets:
    def __init__(self) -> None:
        self.missed = False

    def report(self, text: str, met: bool) -> None:
        self.missed |= not met
        print(text + ("" if met else "  MISSED"), flush=True)


def output_of(command: list[str]) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def run(binary: str, test: str, *options: str) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(output_of([binary, "run", test, "--no-twins", "--json", *options]))
    return record


def our_rates(binary: str, test: str, seconds: float) -> Rates:
    settings = [run(binary, test, "--seconds", str(seconds), "--seed", seed)["settings"] for seed in "12"]
    if test in SHAPES:
        settings.append(UNSTRESSED)
    records = [run(binary, test, "--seconds", "0.2", "--settings", each) for each in settings]
    return Rates(*(max(record[key] / record["seconds"] for record in records) for key in ("instances", "matched")))


def cuda_litmus_stress(chooser: random.Random, iterations: int) -> str:
    """One setting, from the ranges that its own tuning script draws from."""
    draw = chooser.randint
    groups, line, lines = draw(4, 1024), draw(2, 10) ** 2, draw(1, 16)
    values = {
        "testIterations": iterations, "testingWorkgroups": groups, "maxWorkgroups": draw(groups, 1024),
        "workgroupSize": 2 * draw(1, 128), "shufflePct": draw(0, 100), "barrierPct": draw(0, 100),
        "stressLineSize": line, "stressTargetLines": lines, "scratchMemorySize": 32 * line * lines,
        "memStride": draw(1, 7), "memStressPct": draw(0, 100), "memStressIterations": draw(0, 1024),
        "memStressPattern": draw(0, 3), "preStressPct": draw(0, 100), "preStressIterations": draw(0, 128),
        "preStressPattern": draw(0, 3), "stressAssignmentStrategy": draw(0, 1), "permuteThread": 419}
    return "".join(f"{name}={value}\n" for name, value in values.items())


def number_after(label: str, text: str) -> float:
    found = re.search(re.escape(label) + r"\s*([0-9.e+-]+)", text)
    if not found:
        sys.exit(f"the peer's output has no '{label}'")
    return float(found[1])


def cuda_litmus_rates(runner: Path, settings: int, iterations: int) -> Rates:
    chooser = random.Random(1)
    best = Rates(0, 0)
    with tempfile.TemporaryDirectory() as folder:
        stress, locations = Path(folder, "stress.txt"), Path(folder, "locations.txt")
        locations.write_text("numMemLocations=2\npermuteLocation=1031\n")
        for _ in range(settings):
            stress.write_text(cuda_litmus_stress(chooser, iterations))
            text = output_of([str(runner), "-s", str(stress), "-t", str(locations)])
            seconds = number_after("Time taken:", text)
            best = Rates(max(best.instances, number_after("Total behaviors:", text) / seconds),
                         max(best.weak, number_after("Number of weak behaviors:", text) / seconds))
    return best


def seconds_to_first_result(binary: str, cache: str) -> float:
    start = time.monotonic()
    with subprocess.Popen([binary, "run", "MP", "--no-twins", "--json", "--instances", "1e6"], stdout=subprocess.PIPE,
                          env={**os.environ, "FENCELINE_CACHE": cache}) as process:
        assert process.stdout
        line = process.stdout.readline()
        seconds = time.monotonic() - start
    if not line or json.loads(line)["matched"] == 0:
        sys.exit("MP showed no weak outcome")
    return seconds


def compare_start(binary: str, targets: Targets) -> None:
    cold, warm = [], []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            cold.append(seconds_to_first_result(binary, cache))
            warm.append(seconds_to_first_result(binary, cache))
    for state, times in (("empty", cold), ("filled", warm)):
        seconds = statistics.median(times)
        targets.report(f"to the first result, with the cache {state}: {seconds:.2f} s", seconds <= 0.35)


def compare_shapes(ours: dict[str, Rates], options: argparse.Namespace, targets: Targets) -> None:
    for shape in SHAPES:
        peer = cuda_litmus_rates((options.cuda_litmus / shape).resolve(), options.settings, options.iterations)
        if peer.weak == 0:
            sys.exit(f"cuda-litmus's {shape} showed no weak outcome; build it with relaxed accesses")
        rates = ours[shape]
        targets.report(f"{shape:5} against cuda-litmus: {peer.instances:.2e} instances/s "
                       f"({rates.instances / peer.instances:.0f} times), {peer.weak:.2e} weak/s "
                       f"({rates.weak / peer.weak:.0f} times)",
                       rates.instances >= 250 * peer.instances and rates.weak >= 5000 * peer.weak)


def compare_copies(ours: dict[str, Rates], races: Path, targets: Targets) -> None:
    rows = re.findall(r"cp\.async order [01] (hot|cold) .*, (\S+) reads/s", output_of([str(races.resolve())]))
    best = {kind: max(float(rate) for source, rate in rows if source == kind) for kind in ("hot", "cold")}
    for test in COPY_TESTS:
        targets.report(f"{test} against races.cu: {ours[test].instances / best['hot']:.2f} of its {best['hot']:.2e}/s "
                       f"(with cold sources it has {best['cold']:.2e}/s)", ours[test].instances >= best["hot"] / 2)


def show_rounds(rounds: Path) -> None:
    for line in output_of([str(rounds.resolve())]).splitlines():
        if "inst/s" in line and line.split()[0] in SHAPES:
            print("rounds.cu:", line.split("|")[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--cuda-litmus", type=Path, metavar="DIR",
                        help="its runners, named MP, 2+2W, WRC and IRIW: relaxed, device scope, a block a thread")
    parser.add_argument("--races", type=Path, help="the hand-written cp.async probe, compiled")
    parser.add_argument("--rounds", type=Path, help="the hand-written litmus probe, compiled")
    parser.add_argument("--settings", type=int, default=16, help="how many cuda-litmus tries")
    parser.add_argument("--iterations", type=int, default=100, help="cuda-litmus's launches for each")
    parser.add_argument("--seconds", type=float, default=1.5, help="our tuning run for each test")
    options = parser.parse_args()
    targets = Targets()
    compare_start(options.fenceline, targets)
    tests = SHAPES + (COPY_TESTS if options.races else ())
    ours = {test: our_rates(options.fenceline, test, options.seconds) for test in tests}
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    targets.report(f"host memory at the peak: {megabytes:.0f} MB", megabytes < 500)
    for test, rates in ours.items():
        print(f"{test}: {rates.instances:.2e} instances/s, {rates.weak:.2e} weak/s")
    if options.cuda_litmus:
        compare_shapes(ours, options, targets)
    if options.races:
        compare_copies(ours, options.races, targets)
    if options.rounds:
        show_rounds(options.rounds)
    return int(targets.missed)


if __name__ == "__main__":
    sys.exit(main())
