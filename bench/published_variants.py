"""Spells each variant of cuda-litmus's published table as the name of one of our generated tests.

The shapes, orders and fences are facts read from its kernels (commit 4b6c4a0). nvcc 13.0 compiles a seq_cst store
to fence.sc and a relaxed store, and a seq_cst load to fence.sc and an acquire load, each at the access's scope.
"""
import re

# One thread's events. F is a fence at the variant's fence scope, and SC one at the scope of its accesses.
PLAIN = "rlx-rlx"
ACQUIRE = "acq-rlx"
RELEASE = "rlx-rel"
FENCE = "rlx-F-rlx"
LONE = "rlx"


def each_fenced(unfenced: list[str], all_fenced: str, none_fenced: str) -> dict[str, list[str]]:
    """Variants named FENCE_<threads>: those threads have a fence, and the others order their accesses."""
    count = len(unfenced)
    variants = {"RELAXED": [PLAIN] * count, all_fenced: [FENCE] * count, none_fenced: unfenced}
    for fenced in ("0", "1", "2", "01", "02", "12"):
        variants[f"FENCE_{fenced}"] = [FENCE if str(thread) in fenced else unfenced[thread] for thread in range(count)]
    return variants


def after_lone_write(last: str) -> dict[str, list[str]]:
    """A write, a thread that reads and writes, and a third whose ordering without a fence is `last`."""
    return {
        "RELAXED": [LONE, PLAIN, PLAIN],
        "ACQUIRE": [LONE, ACQUIRE, last],
        "RELEASE": [LONE, RELEASE, last],
        "BOTH_FENCE": [LONE, FENCE, FENCE],
        "THREAD_1_FENCE": [LONE, FENCE, last],
        "THREAD_2_FENCE_ACQ": [LONE, ACQUIRE, FENCE],
        "THREAD_2_FENCE_REL": [LONE, RELEASE, FENCE],
    }


def paper_example(second_thread: str) -> dict[str, list[str]]:
    return {
        "RELAXED": [PLAIN] * 4,
        "DISALLOWED": ["F.sc-rel-rel", second_thread, "F.sc-rel-rel", "acq-acq"],
    }


KERNELS: dict[str, tuple[str, dict[str, list[str]]]] = {
    "two_2w": ("2+2W", each_fenced([RELEASE] * 2, "BOTH_FENCE", "RELEASE")),
    "three_2w": ("3.2W", each_fenced([RELEASE] * 3, "ALL_FENCE", "RELEASE")),
    "z6_3": ("Z6.3", each_fenced([RELEASE, RELEASE, ACQUIRE], "ALL_FENCE", "ACQ_REL")),
    "wrc": ("WRC", after_lone_write(ACQUIRE)),
    "wrw_2w": ("WRW+2W", after_lone_write(RELEASE)),
    "wwc": ("WWC", {
        **after_lone_write(ACQUIRE),
        "ACQ_ACQ": [LONE, ACQUIRE, ACQUIRE],
        "ACQ_REL": [LONE, ACQUIRE, RELEASE],
        "REL_ACQ": [LONE, RELEASE, ACQUIRE],
        "REL_REL": [LONE, RELEASE, RELEASE],
        "THREAD_1_FENCE_ACQ": [LONE, FENCE, ACQUIRE],
        "THREAD_1_FENCE_REL": [LONE, FENCE, RELEASE],
    }),
    "rwc": ("RWC", {
        "RELAXED": [LONE, PLAIN, PLAIN],
        "STORE_SC": [LONE, ACQUIRE, "SC-rlx-rlx"],
        "LOAD_SC": [LONE, ACQUIRE, "rlx-SC-acq"],
        "BOTH_FENCE": [LONE, FENCE, "rlx-F.sc-rlx"],
        "THREAD_1_FENCE_STORE_SC": [LONE, FENCE, "SC-rlx-rlx"],
        "THREAD_1_FENCE_LOAD_SC": [LONE, FENCE, "rlx-SC-acq"],
        "THREAD_2_FENCE": [LONE, ACQUIRE, "rlx-F.sc-rlx"],
    }),
    "isa2": ("ISA2", {
        "RELAXED": [PLAIN] * 3,
        "ACQUIRE": [RELEASE, ACQUIRE, ACQUIRE],
        "RELEASE": [RELEASE, RELEASE, ACQUIRE],
        "ALL_FENCE": [FENCE] * 3,
        "THREAD_0_FENCE_ACQ": [FENCE, ACQUIRE, ACQUIRE],
        "THREAD_0_FENCE_REL": [FENCE, RELEASE, ACQUIRE],
        "THREAD_1_FENCE": [RELEASE, FENCE, ACQUIRE],
        "THREAD_2_FENCE_ACQ": [RELEASE, ACQUIRE, FENCE],
        "THREAD_2_FENCE_REL": [RELEASE, RELEASE, FENCE],
        "THREAD_0_1_FENCE": [FENCE, FENCE, ACQUIRE],
        "THREAD_0_2_FENCE_ACQ": [FENCE, ACQUIRE, FENCE],
        "THREAD_0_2_FENCE_REL": [FENCE, RELEASE, FENCE],
        "THREAD_1_2_FENCE": [RELEASE, FENCE, FENCE],
    }),
    "iriw": ("IRIW", {
        "RELAXED": [LONE, PLAIN, LONE, PLAIN],
        "ACQUIRE": [LONE, ACQUIRE, LONE, ACQUIRE],
        "THREAD_1_FENCE": [LONE, FENCE, LONE, ACQUIRE],
        "THREAD_3_FENCE": [LONE, ACQUIRE, LONE, FENCE],
        "BOTH_FENCE": [LONE, FENCE, LONE, FENCE],
    }),
    "paper_example1": ("WW.RW.WW.RR", paper_example("acq-F.sc-rel")),
    "paper_example2": ("WW.RR.WW.RR", paper_example("acq-F.sc-acq")),
}

SCOPES = {"BLOCK": ".cta", "DEVICE": "", "SYSTEM": ".sys"}
VARIANT = re.compile(r"(\w+)_TB_([0-9_]+)_SCOPE_([A-Z]+)_(?:NO_FENCE|FENCE_SCOPE_([A-Z]+))_(\w+)")


def spelled_event(event: str, scope: str, fence_scope: str) -> str:
    if event.startswith("F"):
        return "fence" + event[1:] + fence_scope
    return ("fence.sc" if event == "SC" else event) + scope


def spelled_blocks(groups: list[str]) -> list[str]:
    """["02", "1"] becomes ["cta010"]. Threads that are all apart need no word."""
    ordered = sorted(groups, key=min)
    block_of = {thread: str(block) for block, group in enumerate(ordered) for thread in group}
    return [] if len(block_of) == len(groups) else ["cta" + "".join(block_of[thread] for thread in sorted(block_of))]


def our_name(variant: str) -> str:
    """Raises ValueError for a variant that the tables above do not cover."""
    match = VARIANT.fullmatch(variant)
    try:
        if match is None:
            raise KeyError(variant)
        shape, variants = KERNELS[match[1]]
        scope, fence_scope = SCOPES[match[3]], SCOPES[match[4] or "SYSTEM"]
        threads = ["-".join(spelled_event(event, scope, fence_scope) for event in thread.split("-"))
                   for thread in variants[match[5]]]
    except KeyError:
        raise ValueError(f"no test of ours is known for the variant {variant}") from None
    return "+".join([shape, *threads, *spelled_blocks(match[2].split("_"))])
