#!/usr/bin/env python3
"""Runs every variant of cuda-litmus's published table, and compares what is exposed with its H100 column.

A short pass runs every test, and a long one those that are still hidden, forbidden ones too. Only then is the table
consulted: what it saw and we did not is tried again. Time that is left goes to all that is allowed and hidden.
Exits 1 if a forbidden outcome appears or a published sighting stays hidden.
"""
import argparse
import csv
import itertools
import json
import math
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from published_variants import our_name

SHORT_PASS_END = 0.15  # as a share of the whole time
BLIND_PASSES_END = 0.75
SECONDS_FOR_A_PUBLISHED_TEST = 2
LEAST_SECONDS = 0.005
STARTING_SECONDS = 1  # of a process
OVERHEAD = 0.1  # between tests, as a share of their time


@dataclass
class Test:
    """One test up to symmetry, and the rows of the table that it stands for."""
    name: str
    file: str
    allowed: bool
    rows: list[dict[str, str]] = field(default_factory=list)
    instances: int = 0
    matched: int = 0
    forbidden: int = 0
    settings: str = ""

    def published(self) -> bool:
        return any(row["h100"] == "seen" for row in self.rows)


def records(command: list[str], statuses: tuple[int, ...]) -> list[dict[str, Any]]:
    result = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, text=True, check=False)
    found = [json.loads(line) for line in result.stdout.splitlines()]
    if result.returncode not in statuses or not found:
        sys.exit(f"fenceline {command[1]} exited with status {result.returncode}")
    return found


def generate(binary: str, rows: list[dict[str, str]], folder: Path) -> list[Test]:
    names = [our_name(row["test"]) for row in rows]
    command = [binary, "generate", *sorted(set(names)), "-o", str(folder)]
    written = {record["test"]: record for record in records(command, (0,))}
    tests: dict[str, Test] = {}
    for row, name in zip(rows, names):
        record = written[name]
        tests.setdefault(record["hash"], Test(name, record["file"], record["holds"])).rows.append(row)
    return list(tests.values())


def run_pass(command: list[str], tests: list[Test], seconds: float, seed: int) -> None:
    by_name = {test.name: test for test in tests}
    start = time.monotonic()
    options = ["--no-twins", "--seconds", f"{seconds:.4f}", "--seed", str(seed)]
    for record in records([*command, *options, *(test.file for test in tests)], (0, 1, 3)):
        test = by_name[record["test"]]
        test.instances += record.get("instances", 0)
        matched = record.get("matched", 0) + record.get("sought_while_tuning", 0)
        test.matched += matched
        test.forbidden += record.get("forbidden", 0)
        if matched:
            test.settings = record.get("settings", "")
    exposed = sum(test.matched > 0 for test in tests)
    print(f"seed {seed}: {len(tests)} tests, {seconds:.3f} s each, {time.monotonic() - start:.1f} s in all, "
          f"{exposed} exposed", flush=True)


def campaign(command: list[str], tests: list[Test], seconds: float, passes: int, seed: int) -> None:
    start = time.monotonic()
    seeds = itertools.count(seed)

    def share_among(chosen: list[Test], until: float, most_each: float = math.inf) -> bool:
        """Whether there was something to run, and time for it."""
        left = start + until * seconds - time.monotonic() - STARTING_SECONDS
        each = min(left / max(len(chosen), 1) / (1 + OVERHEAD), most_each)
        if not chosen or each < LEAST_SECONDS:
            return False
        run_pass(command, chosen, each, next(seeds))
        return True

    def hidden() -> list[Test]:
        return [test for test in tests if not test.matched]

    long_pass = (BLIND_PASSES_END - SHORT_PASS_END) / max(passes - 1, 1)
    for later in reversed(range(passes)):
        share_among(hidden(), BLIND_PASSES_END - later * long_pass)
        exposed = sum(row["h100"] == "seen" for test in tests if test.matched for row in test.rows)
        print(f"{exposed} published variants after {time.monotonic() - start:.0f} s, with no help from the table")
    while share_among([test for test in hidden() if test.published()], 1, SECONDS_FOR_A_PUBLISHED_TEST):
        pass
    share_among([test for test in hidden() if test.allowed], 1)


def show(title: str, lines: list[str]) -> None:
    print(f"{title}: {len(lines)}")
    for line in lines:
        print(f"  {line}")


def report_models(tests: list[Test]) -> None:
    print(f"{sum(len(test.rows) for test in tests)} variants are {len(tests)} tests up to symmetry; "
          f"the model allows {sum(len(test.rows) for test in tests if test.allowed)} variants")
    show("where the model and the table's base column disagree",
         [f"{row['test']}: {row['base']} there, {'allowed' if test.allowed else 'forbidden'} here ({test.name})"
          for test in tests for row in test.rows if test.allowed != (row["base"] == "INSTANCE")])


def report_runs(tests: list[Test]) -> bool:
    pairs = [(test, row) for test in tests for row in test.rows]
    published = [(test, row) for test, row in pairs if row["h100"] == "seen"]
    hidden = [f"{row['test']} ({test.name}): 0 of {test.instances:.3g}" for test, row in published if not test.matched]
    forbidden = [f"{test.name}: {test.forbidden} instances" for test in tests if test.forbidden]
    print(f"exposed {len(published) - len(hidden)} of the {len(published)} variants seen on its H100")
    show("seen there, hidden here", hidden)
    show("seen here, not on its H100",
         [f"{row['test']} (strengthened: {row['strengthened']}): {test.matched} of {test.instances:.3g}"
          for test, row in pairs if test.matched and row["h100"] != "seen"])
    show("tests that did not run", [test.name for test in tests if not test.instances])
    show("forbidden outcomes", forbidden)
    return not hidden and not forbidden


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="cuda-litmus's pldi26-output/results.csv")
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--seconds", type=float, default=290, help="in all; 0 compares the two models only")
    parser.add_argument("--passes", type=int, default=2, help="how many to make before the table is consulted")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--ptxas", help="the assembler to use in place of the driver's")
    parser.add_argument("--only-published", action="store_true", help="for tuning: run only what its H100 saw")
    parser.add_argument("--details", type=Path, help="write each test's counts and settings here, as JSON Lines")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            with options.table.open(newline="", encoding="utf-8-sig") as table:
                tests = generate(options.fenceline, list(csv.DictReader(table)), Path(folder))
        except (OSError, ValueError) as error:
            parser.error(str(error))
        report_models(tests)
        if options.seconds <= 0:
            return 0
        if options.only_published:
            tests = [test for test in tests if test.published()]
        start = time.monotonic()
        command = [options.fenceline, "run", "--backend", options.backend]
        if options.ptxas:
            command += ["--ptxas", options.ptxas]
        campaign(command, tests, options.seconds, options.passes, options.seed)
        print(f"{time.monotonic() - start:.0f} s on the {options.backend} back end")
    if options.details:
        options.details.write_text("".join(json.dumps(vars(test)) + "\n" for test in tests))
    return 0 if report_runs(tests) else 1


if __name__ == "__main__":
    sys.exit(main())
