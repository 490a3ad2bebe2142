#!/usr/bin/env python3
"""Times a program by itself, under compute-sanitizer's racecheck, and under `fenceline check`. It needs a GPU.

A path that ends in .py is run by this Python. Each run has empty Triton, Inductor and CuPy caches of its own, unless
--warm lets all share those that one more plain run has filled. Exits 1 if `check` is slower than racecheck, or leaves a
launch that has PTX without a verdict.
"""
import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

CACHES = ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR")


@dataclass
class Run:
    seconds: float
    status: int | None  # None if it was stopped
    output: str

    def __str__(self) -> str:
        return f"Stopped at {self.seconds:.0f} s" if self.status is None else f"{self.seconds:.1f} s"


def timed(command: list[str], caches: Path, patience: float) -> Run:
    environment = os.environ | {name: str(caches / name) for name in CACHES}
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                          errors="replace", start_new_session=True) as process:
        try:
            output = process.communicate(timeout=patience)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return Run(patience, None, "")
    return Run(time.perf_counter() - start, process.returncode, output)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", type=Path)
    parser.add_argument("arguments", nargs="*")
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--racecheck", metavar="COMPUTE_SANITIZER", default="compute-sanitizer")
    parser.add_argument("--patience", type=float, default=600, help="seconds after which a run is stopped")
    parser.add_argument("--warm", action="store_true")
    options = parser.parse_args()
    program = [sys.executable] * (options.workload.suffix == ".py") + [str(options.workload.resolve())]
    program += options.arguments
    prefixes = {"plain": [], "check": [options.fenceline, "check", "--json", "--backend", "cuda", "--"],
                "racecheck": [options.racecheck, "--tool", "racecheck"]}
    runs = {}
    with tempfile.TemporaryDirectory() as folder:
        if options.warm:
            timed(program, Path(folder), options.patience)
        for name, prefix in prefixes.items():
            runs[name] = timed(prefix + program, Path(folder, "" if options.warm else name), options.patience)
            print(f"{name}: {runs[name]}", flush=True)
    if runs["plain"].status != 0 or not runs["check"].output:
        sys.exit("the program failed or was stopped, by itself or under check; run it to see why")
    *launches, whole = map(json.loads, runs["check"].output.splitlines())
    verdicts = Counter(launch["verdict"] for launch in launches)
    print(f"{whole['launches']} launches, {whole['unchecked']} unchecked; distinct ones: {dict(verdicts)}")
    print(f"{len(whole['hazards'])} hazards between launches")
    return int(runs["check"].seconds > runs["racecheck"].seconds or verdicts["inconclusive"] > 0)


if __name__ == "__main__":
    sys.exit(main())
