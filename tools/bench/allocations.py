# SPDX-License-Identifier: GPL-2.0
"""The kernel memory that a driver itself holds after a bind and an add, by the kernel's trace."""

import re
from collections.abc import Iterator
from dataclasses import replace

from soak.session import ADD, BIND, UNBIND

from . import contender
from .drivers import CONTENDERS
from .results import Comparison, Series

DRIVERS = ("planar_core", "planar_mlx5", "mlx5_ib")
# A slab's pages and a large kmalloc's are counted as the objects that they hold.
COUNTED_AS_OBJECTS = re.compile(r"^(allocate_slab|_*kmalloc_large_node)")
EVENT = re.compile(
    r"^(?P<kind>\w+): .*?(?:ptr|pfn)=(?P<where>\w+)"
    r"(?:.* bytes_alloc=(?P<size>\d+)| order=(?P<order>\d+))?"
)
FRAME = re.compile(r" => (.+?)(?:\+0x\w+/0x\w+)?(?: \[(\w+)\])?$")
START = """mount -t tracefs none /sys/kernel/tracing; cd /sys/kernel/tracing
echo 65536 >buffer_size_kb
for option in nohash-ptr nocontext-info sym-offset; do echo $option >trace_options; done
for event in kfree kmem_cache_free mm_page_free; do echo 1 >events/kmem/$event/enable; done
for event in kmalloc kmem_cache_alloc mm_page_alloc; do
    echo stacktrace >events/kmem/$event/trigger; echo 1 >events/kmem/$event/enable
done
echo 0 >tracing_on; echo >trace"""
TRACING = "write /sys/kernel/tracing/tracing_on"
READ = """cd /sys/kernel/tracing; grep -qx 'overrun: 0' per_cpu/cpu0/stats; c++filt -p <trace"""


def _owner(stack: list[tuple[str, str]]) -> str | None:
    """The driver's function that asked for it, itself or through mlx5_core."""
    for function, module in stack:
        if module not in ("", "mlx5_core"):
            return function if module in DRIVERS else None
    return None


def _events(trace: str) -> Iterator[tuple[re.Match[str], list[tuple[str, str]]]]:
    """The kernel records a trigger's stack just before its event."""
    stack: list[tuple[str, str]] = []
    for line in trace.splitlines():
        if frame := FRAME.match(line):
            stack.append((frame[1], frame[2] or ""))
            continue
        if event := EVENT.match(line):
            yield event, stack
        stack = []


def held(trace: str) -> dict[str, float]:
    """Bytes that were never freed, by the driver's function."""
    live: dict[str, tuple[str, int]] = {}
    for event, stack in _events(trace):
        live.pop(event["where"], None)
        is_slab = event["order"] and any(COUNTED_AS_OBJECTS.match(name) for name, _ in stack)
        if "alloc" in event["kind"] and not is_slab and (owner := _owner(stack)):
            live[event["where"]] = owner, int(event["size"] or 4096 << int(event["order"]))
    totals: dict[str, float] = {}
    for owner, size in live.values():
        totals[owner] = totals.get(owner, 0) + size
    return totals


def compare() -> Iterator[Comparison]:
    series = {}
    for name, options in CONTENDERS.items():
        with contender.start(replace(options, cpus=1)) as guest:
            guest.timed_until_quiet(UNBIND)
            guest.sh(START)
            guest.timed_until_quiet(f"{TRACING} 1 , {BIND} , {ADD}")
            guest.actor.do(f"{TRACING} 0")
            profile = held(guest.sh(READ))
        series[name] = Series([sum(profile.values())], profile=profile)
    yield Comparison("Kernel memory that the driver itself allocates", 2, "B", series)
