#!/usr/bin/env python3
"""Runs every variant of cuda-litmus's published table, and compares what is exposed with its H100 column.

A short pass runs every test. Ever longer ones run those that are allowed, unseen and not explained. The table plays no
part in that choice. Exits 1 if a forbidden outcome appears or a target is missed.
"""
import argparse
import csv
import itertools
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from published_variants import our_name

SECONDS_OF_PASSES = (0.002, 0.016, 0.2)  # for each test; the last is repeated with new seeds
SECONDS_FOR_THE_PUBLISHED = 60
WANTED_VARIANTS = 650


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
    explained: bool = False
    first_seen: float = 0  # seconds into the campaign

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


def run_pass(command: list[str], tests: list[Test], start: float, deadline: float) -> None:
    by_name = {test.name: test for test in tests}
    with subprocess.Popen([*command, "--no-twins", "--json", *(test.file for test in tests)],
                          stdout=subprocess.PIPE) as process:
        assert process.stdout
        for record in map(json.loads, process.stdout):
            if time.monotonic() > deadline:
                process.terminate()
                return
            test = by_name[record["test"]]
            test.instances += record.get("instances", 0)
            test.forbidden += record.get("forbidden", 0)
            test.explained = "unseen_because" in record
            test.matched = record.get("matched", 0) + record.get("sought_while_tuning", 0)
            if test.matched:
                test.settings, test.first_seen = record["settings"], time.monotonic() - start
    if process.returncode not in (0, 1, 3):
        sys.exit(f"fenceline run exited with status {process.returncode}")


def exposed_variants(tests: list[Test]) -> int:
    return sum(len(test.rows) for test in tests if test.matched)


def campaign(command: list[str], tests: list[Test], seconds: float, seed: int) -> None:
    start = time.monotonic()
    hidden = tests
    for number, each in enumerate(itertools.chain(SECONDS_OF_PASSES, itertools.repeat(SECONDS_OF_PASSES[-1]))):
        run_pass([*command, "--seconds", str(each), "--seed", str(seed + number)], hidden, start, start + seconds)
        if any(test.matched for test in hidden):
            print(f"{time.monotonic() - start:.0f} s: {exposed_variants(tests)} variants, after {len(hidden)} tests "
                  f"of {each} s", flush=True)
        hidden = [test for test in tests if test.allowed and not test.matched and not test.explained]
        if not hidden or time.monotonic() > start + seconds:
            return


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
    soon = sum(0 < test.first_seen <= SECONDS_FOR_THE_PUBLISHED for test, _ in published)
    print(f"exposed {len(published) - len(hidden)} of the {len(published)} variants seen on its H100: {soon} within "
          f"{SECONDS_FOR_THE_PUBLISHED} s, and the last at {max(test.first_seen for test, _ in published):.0f} s")
    print(f"in all, {exposed_variants(tests)} are seen and {sum(test.explained for test, _ in pairs)} explained")
    show("seen there, hidden here", hidden)
    show("seen here, not on its H100",
         [f"{row['test']} (strengthened: {row['strengthened']}): {test.matched} of {test.instances:.3g}"
          for test, row in pairs if test.matched and row["h100"] != "seen"])
    show("tests that did not run", [test.name for test in tests if not test.instances])
    show("forbidden outcomes", forbidden)
    return soon == len(published) and exposed_variants(tests) >= WANTED_VARIANTS and not forbidden


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="cuda-litmus's pldi26-output/results.csv")
    parser.add_argument("--fenceline", default="build/fenceline")
    parser.add_argument("--seconds", type=float, default=300, help="in all; 0 compares the two models only")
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
        campaign(command, tests, options.seconds, options.seed)
        print(f"{time.monotonic() - start:.0f} s on the {options.backend} back end")
    if options.details:
        options.details.write_text("".join(json.dumps(vars(test)) + "\n" for test in tests))
    return 0 if report_runs(tests) else 1


if __name__ == "__main__":
    sys.exit(main())
