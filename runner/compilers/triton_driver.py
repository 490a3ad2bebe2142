"""Compiles Triton programs to PTX, with no GPU: python triton_driver.py SM PROGRAM.py...

A program has a function `generated`, its SIGNATURE and its OPTIONS. Beside PROGRAM.py go PROGRAM.ptx and PROGRAM.json,
which has the block's warps and shared memory, or else PROGRAM.error. With no program it prints Triton's version.
If FENCELINE_NO_SASS is set, the PTX is not assembled.
"""
import importlib.util
import json
import os
import sys
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend


def compile_program(path: Path, sm: int) -> None:
    spec = importlib.util.spec_from_file_location("program", path)
    assert spec and spec.loader
    program = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(program)
    # As a launch tells it of buffers from an allocator, which lets it vectorize and pipeline.
    aligned = {(index,): [["tt.divisibility", 16]]
               for index, kind in enumerate(program.SIGNATURE.values()) if kind.startswith("*")}
    source = triton.compiler.ASTSource(program.generated, program.SIGNATURE, attrs=aligned)
    kernel = triton.compile(source, target=GPUTarget("cuda", sm, 32), options=program.OPTIONS)
    metadata = {"num_warps": kernel.metadata.num_warps, "shared": kernel.metadata.shared}
    path.with_suffix(".json").write_text(json.dumps(metadata) + "\n")
    path.with_suffix(".ptx").write_text(kernel.asm["ptx"])


def main() -> None:
    if len(sys.argv) < 3:
        print("Triton", triton.__version__)
    if "FENCELINE_NO_SASS" in os.environ:
        CUDABackend.make_cubin = lambda *_: b""
    for path in map(Path, sys.argv[2:]):
        try:
            compile_program(path, int(sys.argv[1]))
        except Exception as error:
            path.with_suffix(".error").write_text(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
