#!/usr/bin/env python3
"""Checks in the machine code of every built-in test's harness that the test reaches the GPU as it was written:
each access, fence, barrier and wait is there, accesses keep their order, and no fence or barrier was put among them.
"""
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
# The first pattern that matches a litmus instruction gives the opcodes of which it must become one.
ACCESSES = [(r"ld\.", "LDG LDS LD"), (r"st\.", "STG STS ST"), (r"(atom|red)\.", "ATOMG ATOMS ATOM REDG RED"),
            (r"cp\.async ", "LDGSTS"), (r"cp\.(reduce\.)?async\.bulk(?!\.(commit|wait))",
                                        "UBLKCP UBLKRED UTMALDG UTMASTG UTMAREDG"), (r"wgmma ", "IGMMA")]
OTHERS = [(r"fence\.proxy", "FENCE MEMBAR"), (r"fence|membar", "MEMBAR"), (r"bar\.cta", "BAR"),
          (r"barrier\.cluster", "UCGABAR_ARV UCGABAR_WAIT"), (r"mbarrier\.", "SYNCS"),
          (r"cp\.async\.(bulk\.)?wait", "DEPBAR"), (r"wgmma\.wait", "WARPGROUP")]
ORDERING = {"MEMBAR", "BAR", "CCTL", "FENCE", "UCGABAR_ARV", "UCGABAR_WAIT"}


def tool(name):
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/local/cuda/bin"]))


def opcodes_for(table, text):
    return next((set(opcodes.split()) for pattern, opcodes in table if re.match(pattern, text)), set())


def litmus_kernel(ptx, number):
    """The first kernel, renamed so that it can share a module. The test's nth instruction gets line n + 2."""
    body = ptx[ptx.index(".address_size 64") + 16:ptx.index(".visible .entry tally")]
    body = re.sub(r"\b(litmus\b|shared_\w+|congestion\b)", rf"k{number}_\1", body)
    instructions, lines = [], []
    for line in body.splitlines():
        lines.append(line)
        if found := re.match(r"\s*// (P\d+): (.*)", line):
            instructions.append(found.groups())
            lines.append(f".loc 1 {len(instructions) + 1} 0")
        elif re.match(r"\s*// end of P|\{$", line):
            lines.append(".loc 1 1 0")
    return "\n".join(lines), instructions


def machine_code(kernels):
    """For each kernel, pairs of an instruction's index, or -1 for the harness, and an opcode."""
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "harness.ptx"), Path(folder, "harness.cubin")
        source.write_text("\n".join([".version 8.6", ".target sm_90a", ".address_size 64", *kernels, '.file 1 "test"']))
        subprocess.run([tool("ptxas"), "-arch=sm_90a", "-lineinfo", source, "-o", cubin], check=True)
        listing = subprocess.run([tool("nvdisasm"), "-c", "-g", "-ndf", cubin], check=True, capture_output=True,
                                 text=True)
    codes, code, index = [[] for _ in kernels], None, -1
    for line in listing.stdout.splitlines():
        if found := re.match(r"\.text\.k(\d+)_litmus:", line):
            code, index = codes[int(found[1])], -1
        elif found := re.search(r'//## File "test", line (\d+)', line):
            index = int(found[1]) - 2
        elif found := re.match(r"\s*/\*[0-9a-f]+\*/\s+(?:@\S+\s+)?([A-Z_0-9]+)", line):
            code.append((index, found[1]))
    return codes


def faults_of(code, instructions):
    faults, places = [], {}
    for index, (thread, text) in enumerate(instructions):
        wanted = opcodes_for(ACCESSES, text) or opcodes_for(OTHERS, text)
        # The line table credits a wgmma to its commit, its wait or something between them.
        owners = [at for at, (other, _) in enumerate(instructions)
                  if at == index or (text.startswith("wgmma ") and at > index and other == thread)]
        found = [at for at, (owner, opcode) in enumerate(code) if owner in owners and opcode in wanted]
        if wanted and not found:
            faults.append(f"{thread}: '{text}' is missing")
        elif opcodes_for(ACCESSES, text):
            places.setdefault(thread, []).append((found[0], text.startswith("ld.weak")))
    for thread, accesses in places.items():
        # The model lets two weak loads change places, and the assembler does it.
        if any(first > second and not (is_weak and next_is_weak)
               for (first, is_weak), (second, next_is_weak) in zip(accesses, accesses[1:])):
            faults.append(f"{thread}: its accesses changed order")
        faults += [f"{thread}: the harness's {opcode} stands among its accesses"
                   for owner, opcode in code[accesses[0][0]:accesses[-1][0]] if owner < 0 and opcode in ORDERING]
    return faults


def faults_by_harness(harnesses):
    kernels, instructions = zip(*(litmus_kernel(ptx, number) for number, ptx in enumerate(harnesses)))
    return list(map(faults_of, machine_code(kernels), instructions))


def harness_of(binary, name):
    return subprocess.run([binary, "emit", name, "--as", "ptx"], capture_output=True, text=True, check=False).stdout


def planted_faults_are_found(ptx):
    dropped = re.sub(r"(// P0: st.*\n).*\n", r"\1", ptx, count=1)
    fenced = re.sub(r"(// P0: st.*\n.*\n)", r"\1.loc 1 1 0\nfence.sc.gpu;\n", ptx, count=1)
    return all(faults_by_harness([dropped, fenced]))


def main():
    if not tool("ptxas") or not tool("nvdisasm"):
        print("skipped: needs ptxas and nvdisasm")
        return SKIPPED
    binary = sys.argv[1]
    listing = subprocess.run([binary, "list", "--json"], check=True, capture_output=True, text=True).stdout
    names = [json.loads(line)["test"] for line in listing.splitlines()]
    harnesses = {name: ptx for name in names if (ptx := harness_of(binary, name))}
    faults = [f"{name}: {fault}" for name, found in zip(harnesses, faults_by_harness(harnesses.values()))
              for fault in found]
    if not planted_faults_are_found(harnesses["MP"]):
        faults.append("a planted fault went unnoticed")
    print(*faults, f"{len(harnesses)} of {len(names)} tests have a harness; {len(faults)} faults", sep="\n")
    return int(bool(faults) or len(harnesses) < len(names) / 2)


if __name__ == "__main__":
    sys.exit(main())
