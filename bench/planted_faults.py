#!/usr/bin/env python3
"""Plants faults in a copy of the checker, and measures how soon `fuzz --family kernels` finds each.

One build holds them all, and an environment variable turns one on. Exits 1 if one survives a minute, or if the build
has a finding with none turned on.
"""
import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COPIES = "analysis/interpreter/ops/copies.cpp"
WAITS = "analysis/interpreter/ops/async_copy.cpp"
ORDERING = "analysis/race/ordering.cpp"
# What goes wrong: the file, a piece of it, and what is put before that piece. ON says whether the fault is turned on.
FAULTS = {
    "a wait covers one group too many": (WAITS, "step.op.number);", "(ON && step.op.number > 0 ? -1 : 0) + "),
    "a wait covers one group too few": (WAITS, "step.op.number);", "(ON ? 1 : 0) + "),
    "a wait for a group's reads covers its writes": (
        COPIES, "wait_for_groups(step, step.warp.bulk_read_groups",
        "if (ON) wait_for_groups(step, step.warp.bulk_groups, Agent::BulkWrite);"),
    "a commit closes no group of bulk reads": (COPIES, "warp.bulk_read_groups.commit(", "if (!ON) "),
    "from the third phase on, any parity passes": (
        "analysis/interpreter/ops/mbarrier.cpp", "((step.in(0)[lane] ^ mbarrier.phase) & 1)",
        "(ON && mbarrier.phase > 1) || "),
    "from the third phase on, arrivals publish nothing": (
        ORDERING, "state.completed = state.so_far;", "if (!ON || state.phases < 2) "),
    "a phase does not cover the copies that arrive in it": (
        ORDERING, "mbarriers_[mbarrier].so_far.landed.join(", "if (!ON) "),
    "a loop's only barrier orders its first turn alone": (
        ORDERING, "warp.clocks.adopt(waiter.lanes, clock);", "if (!ON || warp.last_barrier != waiter.op) "),
    "a race over a loop's back edge is dropped": (
        "analysis/race/conflict_log.cpp", "const int one_lane =", "if (ON && other.op <= one.op) return;"),
    "a barrier's arrivals count in its first turn alone": (
        ORDERING, "if (waiters.empty()) return;",
        "if (ON && !waiters.empty() && state_of(waiters[0].warp).last_barrier == waiters[0].op) clock = {};"),
}


def build_with_faults(folder: Path) -> Path:
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", "build", "build-*"))
    for number, (name, (file, piece, addition)) in enumerate(FAULTS.items()):
        text = (folder / file).read_text()
        if piece not in text:
            sys.exit(f"{file} no longer has `{piece}`; find '{name}' a new place")
        planted = addition.replace("ON", f'(std::getenv("PLANTED_{number}") != nullptr)')
        (folder / file).write_text("#include <cstdlib>\n" + text.replace(piece, planted + piece, 1))
    subprocess.run(["scripts/build"], cwd=folder, check=True, stdout=sys.stderr)
    return folder / "build/fenceline"


def first_finding(fenceline: Path, variable: str, seed: int, seconds: int) -> str:
    with tempfile.TemporaryDirectory() as corpus:
        output = subprocess.run(
            [fenceline, "fuzz", "--no-gpu", "--family", "kernels", "--seconds", str(seconds), "--max-findings", "1",
             "--seed", str(seed), "--corpus", corpus, "--json"],
            env={**os.environ, variable: "1"}, stdout=subprocess.PIPE, text=True, check=False).stdout
    kind: str = json.loads(output.splitlines()[0]).get("kind", "")
    return kind


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**9))
    options = parser.parse_args()
    print(f"seed {options.seed}")
    with tempfile.TemporaryDirectory() as folder:
        fenceline = build_with_faults(Path(folder, "source"))
        if kind := first_finding(fenceline, "PLANTED_NOTHING", options.seed, 20):
            sys.exit(f"with no fault turned on, it finds {kind}")
        survivors = 0
        for number, name in enumerate(FAULTS):
            start = time.monotonic()
            kind = first_finding(fenceline, f"PLANTED_{number}", options.seed, 60)
            seconds = time.monotonic() - start
            survivors += not kind or seconds > 60
            print(f"{seconds:5.1f} s  {name}: {kind or 'NOT FOUND'}", flush=True)
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
