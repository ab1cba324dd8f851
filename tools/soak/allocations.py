# SPDX-License-Identifier: GPL-2.0
"""Aims the kernel's failing of allocations at a driver."""

import re

from lab.console import message
from lab.guest import Guest

# An allocation counts if the driver is among so many frames of its stack, the injector's included.
DEPTH = 8
# kmemleak's own allocations, and the refilling of a slab, would count the same one again.
NESTED = {"failslab": "__create_object", "fail_page_alloc": "allocate_slab"}
MODULES = {"planar": ("planar_core", "planar_mlx5"), "stock": ("mlx5_ib",)}
# The kernel takes one range of addresses, and other modules may lie between two of ours.
TEXT_RANGE = """start=$(awk -v name="$1" '$1 == name { print $6 }' /proc/modules)
grep "^$start-" /proc/vmallocinfo"""
INJECTOR = re.compile(r"dump_stack|should_fail")


def _function_range(guest: Guest, name: str) -> tuple[int, int]:
    symbols = (guest.bench.kernel.build / "System.map").read_text()
    match = re.search(rf"^(\w+) [tT] {name}(?:\.\w+)*\n(\w+) ", symbols, re.MULTILINE)
    assert match, name
    return int(match[1], 16), int(match[2], 16)


def aim(guest: Guest, module: str) -> None:
    start, end = guest.script(f"finding {module}", TEXT_RANGE, module).split()[0].split("-")
    lines = []
    for injector, nested in NESTED.items():
        reject_start, reject_end = _function_range(guest, nested)
        settings = {
            "ignore-gfp-wait": "N",
            "stacktrace-depth": DEPTH,
            "require-start": start,
            "require-end": end,
            "reject-start": hex(reject_start),
            "reject-end": hex(reject_end),
        }
        if injector == "fail_page_alloc":
            settings |= {"ignore-gfp-highmem": "N", "min-order": 0}
        lines += [f"echo {value} >{injector}/{name}" for name, value in settings.items()]
    guest.script("aiming the failures", "\n".join(["cd /sys/kernel/debug", *lines]))


def site(log: list[str]) -> str:
    """The innermost functions of the allocation that was failed."""
    _, _, trace = "\n".join(map(message, log)).partition("FAULT_INJECTION: forcing a failure")
    frames = re.findall(r"^ ([\w.]+)\+0x", trace, re.MULTILINE)
    return " < ".join([frame for frame in frames if not INJECTOR.match(frame)][:DEPTH])
