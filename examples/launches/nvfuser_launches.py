#!/usr/bin/env python3
"""Turns nvFuser's debug output into a launch file for `fenceline check`.

    NVFUSER_DUMP=ptx,launch_param,kernel_args python model.py > run.log
    nvfuser_launches.py run.log > launches.jsonl
    fenceline check __tmp_*.ptx --launches launches.jsonl

Run it where the model ran, since the log names the .ptx files from there.
"""
import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

POINTER_BYTES = 8
ARGUMENTS = r"^Arguments for fusion (\d+) group (\d+):\n((?:(?:  |Inputs|Outputs|Intermediate).*\n?)*)"


def numbers_in(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"-?\d+", text)]


def fields_of(index: int, argument: str, size: int) -> dict[str, Any]:
    """A tensor is passed by value: a pointer, its sizes, then its strides, in the kernel's index type."""
    tensor = re.match(r"Tensor\(sizes=\[(.*?)\], stride=\[(.*?)\]", argument)
    if not tensor:
        return {str(index): argument}
    numbers = numbers_in(tensor[1]) + numbers_in(tensor[2])
    width = (size - POINTER_BYTES) // len(numbers) if numbers else 4
    if width not in (4, 8):
        raise ValueError(f"parameter {index} has {size} bytes, which does not fit {argument}")
    fields = {f"{index}+{POINTER_BYTES + place * width}:i{8 * width}": number for place, number in enumerate(numbers)}
    return {f"{index}+0": "buffer", **fields}


def launch_of(ptx: Path, shape: str, arguments: list[str]) -> dict[str, Any]:
    entry = re.search(r"\.entry\s+\S+?\s*\((.*?)\)", ptx.read_text(), re.S)
    if not entry:
        raise ValueError(f"{ptx} has no kernel")
    sizes = [int(size or 0) for size in re.findall(r"\.param[^,\[]*(?:\[(\d+)\])?", entry[1])]
    if len(sizes) != len(arguments):
        raise ValueError(f"{ptx} has {len(sizes)} parameters, and the log {len(arguments)} arguments")
    fields: dict[str, Any] = {}
    for index, (argument, size) in enumerate(zip(arguments, sizes)):
        fields |= fields_of(index, argument, size)
    values = dict(re.findall(r"([\w. ]+?) = (-?\d+),? ?", shape))
    # An axis that the kernel does not use is printed as -1.
    extents = {name: [max(int(values[f"{name}Dim.{axis}"]), 1) for axis in "xyz"] for name in ("Grid", "Block")}
    return {"file": str(ptx.resolve()), "grid": extents["Grid"], "block": extents["Block"],
            "shared-bytes": int(values["Smem Size"]), "args": fields}


def launches_in(log: str) -> list[str]:
    shapes = re.findall(r"^Launch Parameters: (.*)", log, re.M)
    calls = list(re.finditer(ARGUMENTS, log, re.M))
    if not calls or len(calls) != len(shapes):
        raise ValueError(f"it has {len(shapes)} launches and {len(calls)} lists of arguments; "
                         "set NVFUSER_DUMP=ptx,launch_param,kernel_args")
    lines = []
    for shape, call in zip(shapes, calls):
        dumped = re.findall(rf"^PRINTING: (\S*_f{call[1]}_\S*_g{call[2]}\.ptx)", log[:call.start()], re.M)
        if not dumped:
            raise ValueError(f"no PTX was dumped for fusion {call[1]} group {call[2]}")
        lines.append(json.dumps(launch_of(Path(dumped[-1]), shape, re.findall(r"^  (.*)", call[3], re.M))))
    return list(dict.fromkeys(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log", type=Path)
    log = parser.parse_args().log
    try:
        print("\n".join(launches_in(log.read_text(encoding="utf-8-sig", errors="replace"))))
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"{log}: {error}")


if __name__ == "__main__":
    main()
