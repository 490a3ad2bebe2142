#!/usr/bin/env python3
"""Turns a Triton cache folder into a launch file for `fenceline check`.

    TRITON_CACHE_DIR=cache python model.py
    triton_launches.py cache --grid 2,2 M=128 N=128 K=512 > launches.jsonl
    fenceline check cache --launches launches.jsonl

Triton keeps each kernel's block and shared memory in NAME.json and its parameters' names in NAME.ttir, but neither
the grid nor the values. Give those here, by name; each kernel takes the ones that it has.
"""
import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any


def parameter_names(ttir: Path) -> list[str]:
    """In the order of the PTX's parameters. Constants that Triton specialized away are in neither."""
    text = ttir.read_text(encoding="utf-8-sig") if ttir.exists() else ""
    signature = re.search(r"tt\.func public @.*", text)
    return re.findall(r"%(\w+): ", signature[0]) if signature else []


def launch_of(ptx: Path, grid: str, values: dict[str, str], used: set[str]) -> dict[str, Any]:
    metadata = json.loads(ptx.with_suffix(".json").read_text(encoding="utf-8-sig"))
    names = parameter_names(ptx.with_suffix(".ttir"))
    arguments = {str(names.index(name)) if name in names else name: value
                 for name, value in values.items() if name in names or name.isdigit()}
    used.update(name for name in values if name in names or name.isdigit())
    blocks = metadata.get("num_ctas", 1)
    sizes = [int(size) for size in grid.split(",")]
    launch = {"file": str(ptx.resolve()), "kernel": metadata["name"], "grid": [sizes[0] * blocks, *sizes[1:]],
              "block": 32 * metadata["num_warps"], "shared-bytes": metadata["shared"], "args": arguments}
    return launch | ({"cluster": blocks} if blocks > 1 else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cache", type=Path)
    parser.add_argument("values", nargs="*", metavar="NAME=VALUE", help="a parameter, by its name or its index")
    parser.add_argument("--grid", default="1", help="programs, as X[,Y[,Z]]")
    options = parser.parse_intermixed_args()
    if any("=" not in value for value in options.values):
        parser.error("give each parameter as NAME=VALUE")
    values = dict(value.split("=", 1) for value in options.values)
    used: set[str] = set()
    launches = []
    for ptx in sorted(options.cache.rglob("*.ptx")):
        try:
            launches.append(launch_of(ptx, options.grid, values, used))
        except (OSError, ValueError, KeyError) as error:
            sys.exit(f"{ptx}: cannot make its launch ({error!r}); it needs Triton's {ptx.stem}.json beside it")
    if not launches:
        sys.exit(f"{options.cache}: it has no .ptx files; give the folder that TRITON_CACHE_DIR named")
    if unused := sorted(set(values) - used):
        sys.exit(f"no kernel has a parameter named {', '.join(unused)}; see the .ttir files, or give an index")
    print("\n".join(map(json.dumps, launches)))


if __name__ == "__main__":
    main()
