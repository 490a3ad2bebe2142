#!/usr/bin/env python3
"""Times `fenceline check` on each line of a launch file, and compute-sanitizer's racecheck on the same launch.

Targets: under 0.1 s and 200 MB a launch (0.2 s for sm_90); 10 times faster than racecheck, process against process;
ten times the loop count costs about ten times the time at most. Exits 1 if one is missed.
"""
import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from gpu_launch import Launch, assemble, extent, read_launches


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float
    output: str


def cost_of(command: list[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def cost_of_check(binary: str, launch: Launch) -> Cost:
    """The median of three runs."""
    command = [binary, "check", launch["file"], "--json", f"--shared-bytes={launch.get('shared-bytes', 0)}"]
    command += [f"--{key}={','.join(map(str, extent(launch.get(key, 1))))}" for key in ("grid", "block")]
    command += [f"--arg={index}={value}" for index, value in launch.get("args", {}).items()]
    return sorted((cost_of(command) for _ in range(3)), key=lambda cost: cost.cpu)[1]


def scales(binary: str, launch: Launch, index: str, short: Cost) -> bool:
    long = cost_of_check(binary, {**launch, "args": {**launch["args"], index: 10 * launch["args"][index]}})
    before, after = (json.loads(cost.output)["launches"][0] for cost in (short, long))
    shadow, touched = (after[key] / before[key] for key in ("shadow_bytes", "touched_bytes"))
    print(f"    ten times the loop count: {long.cpu / short.cpu:.1f} times the CPU time, {shadow:.1f} times the"
          f" shadow state for {touched:.1f} times the bytes touched, {long.megabytes:.0f} MB")
    return bool(long.cpu < 12 * short.cpu and shadow < 1.2 * touched)


def racecheck_ratio(sanitizer: str, arch: str, launch: Launch, ours: Cost) -> float:
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "kernel.cubin")
        launcher = [sys.executable, str(Path(__file__).with_name("gpu_launch.py")), str(cubin)]
        peer = cost_of([sanitizer, "--tool", "racecheck", *launcher, json.dumps(assemble(launch, cubin, arch))])
    seconds = re.search(r"launch seconds: (\S+)", peer.output)
    summary = re.search(r"RACECHECK SUMMARY: (.*)", peer.output)
    if not seconds or not summary:
        sys.exit(f"racecheck did not run {launch['file']}:\n{peer.output[-2000:]}")
    print(f"    racecheck: {peer.wall:.2f} s, {peer.wall / ours.wall:.0f} times ours; {float(seconds[1]):.3f} s of it"
          f" in the launch; {summary[1]}")
    return peer.wall / ours.wall


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("launches", type=Path)
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--racecheck", metavar="COMPUTE_SANITIZER", help="its path; needs a GPU, and ptxas on the PATH")
    parser.add_argument("--arch", default="sm_90", help="of that GPU")
    parser.add_argument("--loop-arg", metavar="INDEX", help="the parameter that sets the loop count")
    options = parser.parse_args()
    met, ratios = True, []
    for launch in read_launches(options.launches):
        file = Path(launch["file"])
        ours = cost_of_check(options.fenceline, launch)
        verdict = json.loads(ours.output)["verdict"]
        print(f"{file.name}: {verdict}, {ours.wall:.3f} s, {ours.cpu:.3f} s of CPU, {ours.megabytes:.0f} MB")
        met &= ours.cpu < (0.2 if ".target sm_90" in file.read_text() else 0.1) and ours.megabytes < 200
        if options.loop_arg and verdict == "clean":
            met &= scales(options.fenceline, launch, options.loop_arg, ours)
        if options.racecheck:
            ratios.append(racecheck_ratio(options.racecheck, options.arch, launch, ours))
    if ratios:
        print(f"racecheck takes {min(ratios):.0f} to {max(ratios):.0f} times as long, {statistics.median(ratios):.0f}"
              " at the median")
    return 0 if met and min(ratios, default=10) >= 10 else 1


if __name__ == "__main__":
    sys.exit(main())
