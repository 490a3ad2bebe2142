#!/usr/bin/env python3
"""Checks kernels that strain the checker's data structures, each at one size and at ten times that size.

Targets: ten times the loop count costs at most about ten times the CPU time, and over the same bytes needs no more
shadow state. Exits 1 if one is missed, or if a kernel is not clean. Growth with the grid is only shown.
"""
import argparse
import json
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

MOST_TIME_GROWTH = 13  # ten, and an allowance for noise and for caches that the larger run outgrows
SHADOW_SLACK = 4096  # lists of readers are thinned out only now and then

FRAME = """.version 8.0
.target sm_90
.address_size 64
.shared .align 128 .b8 tile[8192];
.shared .align 8 .b64 full;
.visible .entry k(.param .u64 data, .param .u64 counter, .param .u32 rounds) {
.reg .b32 %t, %b, %own, %mirror, %round, %rounds, %r<3>;
.reg .b64 %data, %word, %counter;
.reg .pred %first, %p;
mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; setp.eq.u32 %first, %t, 0; mov.u32 %round, 0;
mov.u32 %r0, tile; mad.lo.u32 %own, %t, 4, %r0; xor.b32 %r1, %t, 255; mad.lo.u32 %mirror, %r1, 4, %r0;
ld.param.u64 %data, [data]; ld.param.u64 %counter, [counter]; ld.param.u32 %rounds, [rounds];
mad.lo.u32 %r0, %b, 256, %t; mad.wide.u32 %word, %r0, 4, %data;
@%first mbarrier.init.shared.b64 [full], 1;
bar.sync 0;
ROUND:
BODY
add.u32 %round, %round, 1; setp.lt.u32 %p, %round, %rounds; @%p bra ROUND;
ret;
}
"""


@dataclass
class Strain:
    name: str
    grows: str  # "rounds" or "blocks"
    size: int
    body: str


STRAINS = [
    Strain("cp.async pipeline", "rounds", 500, """
        cp.async.ca.shared.global [%own], [%word], 4; cp.async.wait_all; bar.sync 0;
        ld.shared.u32 %r0, [%mirror]; bar.sync 0;"""),
    Strain("bulk copy pipeline", "rounds", 500, """
        @%first mbarrier.arrive.expect_tx.shared.b64 _, [full], 1024;
        @%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%data], 1024, [full];
        and.b32 %r1, %round, 1;
        WAIT: mbarrier.try_wait.parity.shared.b64 %p, [full], %r1; @!%p bra WAIT;
        ld.shared.u32 %r0, [%mirror]; fence.proxy.async; bar.sync 0;"""),
    Strain("one word, read by all", "rounds", 2000, "ld.global.u32 %r0, [%data];"),
    Strain("one word, read by all", "blocks", 100, "ld.global.u32 %r0, [%data];"),
    Strain("a word for each thread", "blocks", 100, "ld.global.u32 %r0, [%word]; st.global.u32 [%word], %r0;"),
    Strain("fence and ticket in each thread", "blocks", 100, """
        st.global.u32 [%word], %t; membar.gl; atom.global.add.u32 %r2, [%counter], 1; membar.gl;"""),
    Strain("grid barrier", "blocks", 25, """
        st.global.u32 [%word], %t; bar.sync 0; @!%first bra MET;
        red.release.gpu.global.add.u32 [%counter], 1; mov.u32 %r1, %nctaid.x;
        POLL: ld.acquire.gpu.global.u32 %r0, [%counter]; setp.lt.u32 %p, %r0, %r1; @%p bra POLL;
        MET: bar.sync 0; ld.global.u32 %r0, [%data];"""),
]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(binary: str, kernel: Path, strain: Strain, size: int) -> tuple[float, int]:
    """The least CPU time of three runs on one schedule, and the peak of the shadow state."""
    rounds, blocks = (size, 1) if strain.grows == "rounds" else (1, size)
    command = [binary, "check", str(kernel), "--json", "--schedules", "1", "--block", "256", "--grid", str(blocks),
               "--arg", f"2={rounds}"]
    times = []
    for _ in range(3):
        start = cpu_seconds()
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        times.append(cpu_seconds() - start)
    return min(times), json.loads(output)["launches"][0]["shadow_bytes"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fenceline", default="build/fenceline")
    options = parser.parse_args()
    met = True
    print("| Kernel | Size | CPU seconds | Shadow KiB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        kernel = Path(folder) / "strain.ptx"
        for strain in STRAINS:
            kernel.write_text(FRAME.replace("BODY", strain.body))
            small_time, small_shadow = measure(options.fenceline, kernel, strain, strain.size)
            large_time, large_shadow = measure(options.fenceline, kernel, strain, 10 * strain.size)
            print(f"| {strain.name} | {strain.size} to {10 * strain.size} {strain.grows} "
                  f"| {small_time:.3f} to {large_time:.3f} | {small_shadow // 1024} to {large_shadow // 1024} |",
                  flush=True)
            if strain.grows == "rounds":
                met &= large_time <= MOST_TIME_GROWTH * small_time and large_shadow <= small_shadow + SHADOW_SLACK
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
