#!/usr/bin/env python3
"""Repairs broken fp16 kernels with `fenceline fix`, and compares their output on a GPU with the original's.

Each line of FULL launches an original, NAME.ptx, at full size. Its broken forms are NAME+*.ptx beside it, and are
repaired under the launch file SMALL. Needs ptxas on the PATH. Exits 1 if a repaired kernel's output ever differs.
"""
import argparse
import multiprocessing
import subprocess
import sys
import tempfile
from pathlib import Path

from gpu_launch import Gpu, Launch, assemble, read_launches


def compare(options: argparse.Namespace, original: Launch, broken: Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        repaired, cubin = Path(folder, "repaired.ptx"), Path(folder, "kernel.cubin")
        subprocess.run([options.fenceline, "fix", broken, "--launches", options.small, "-o", repaired, "--json"],
                       check=True, stdout=subprocess.DEVNULL)
        gpu = Gpu()
        for index in options.inputs:
            gpu.fill_with_halves(index)

        def checksums(file: Path, runs: int) -> list[int]:
            launch = assemble({**original, "file": str(file)}, cubin, options.arch)
            function = gpu.load(cubin, launch)
            sums = []
            for _ in range(runs):
                gpu.clear(options.output)
                gpu.run(function, launch)
                sums.append(gpu.checksum(options.output))
            return sums

        expected = checksums(Path(original["file"]), 1)[0]
        wrong = sum(got != expected for got in checksums(repaired, options.runs))
        try:
            control = f"{sum(got != expected for got in checksums(broken, options.runs))} wrong"
        except RuntimeError as error:
            control = str(error)
    print(f"{broken.name}: of {options.runs} runs, repaired: {wrong} wrong; broken: {control}", flush=True)
    return wrong == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path)
    parser.add_argument("full", type=Path)
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--inputs", type=int, nargs="+", default=[0, 1], help="the parameters that point to inputs")
    parser.add_argument("--output", type=int, default=2)
    options = parser.parse_args()
    cases = [(options, launch, broken) for launch in read_launches(options.full)
             for broken in sorted(Path(launch["file"]).parent.glob(Path(launch["file"]).stem + "+*.ptx"))]
    # A process for each, since a broken kernel may fault and spoil its context.
    with multiprocessing.Pool(maxtasksperchild=1) as pool:
        right = pool.starmap(compare, cases, chunksize=1)
    print(f"{sum(right)} of {len(right)} repaired kernels gave the original's output in every run")
    return 0 if right and all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
