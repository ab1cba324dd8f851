# SPDX-License-Identifier: GPL-2.0
"""The emulator's own speed, and how its time and memory grow."""

import ctypes
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from lab.options import MIB, Options
from lab.report import LabError
from lab.workbench import scratch_directory

from . import contender, fabrics
from .contender import Contender
from .results import Comparison, growth, of_values

COPIES, IDLE_SECONDS = 2000, 5


def _process(guest: Contender) -> Path:
    """It runs beneath bubblewrap."""
    path = Path(f"/proc/{guest.guest.emulator.process.pid}")
    while children := (path / "task" / path.name / "children").read_text().split():
        path = Path("/proc") / children[0]
    return path


def _seconds_used(guest: Contender, work: Callable[[], object]) -> float:
    def used() -> float:
        return int((_process(guest) / "schedstat").read_text().split()[0]) / 1e9

    before = used()
    work()
    return used() - before


def _memory(guest: Contender) -> float:
    """Its own, without the guest's."""
    match = re.search(r"RssAnon:\s*(\d+)", (_process(guest) / "status").read_text())
    assert match
    return int(match[1]) * 1024


def _copy_seconds() -> float:
    source, target = (ctypes.create_string_buffer(b"x" * MIB) for _ in range(2))
    started = time.monotonic()
    for _ in range(COPIES):
        ctypes.memmove(target, source, MIB)
    return (time.monotonic() - started) / COPIES


def _with_queues(guest: Contender, rounds: int) -> Iterator[Comparison]:
    seconds: dict[int, list[float]] = {1_000: [], 10_000: []}
    memory: dict[int, list[float]] = {}
    empty = _memory(guest)
    for count in seconds:
        for _ in range(rounds):
            guest.actor.do("open mlx5_0", "make pd cq")
            thousands = ["repeat 1000 make rc"] * (count // 1000)
            seconds[count].append(_seconds_used(guest, lambda: guest.actor.do(*thousands)))
            memory.setdefault(count, [_memory(guest) - empty])  # later rounds reuse the heap
            guest.actor.do("close")
    yield growth("Processor time, making QPs", "s", seconds, "QPs")
    yield growth("Memory for them", "B", memory, "QPs")


def _with_nodes(rounds: int) -> Iterator[Comparison]:
    seconds, memory = {}, {}
    for nodes in (600, 6_000):
        with scratch_directory() as directory:
            with contender.start(Options(topology=fabrics.tree(directory / "net", nodes))) as guest:

                def discover() -> None:
                    if int(guest.sh("ibnetdiscover -C mlx5_1 -l | wc -l")) < nodes:
                        raise LabError("ibnetdiscover did not find every node")

                seconds[nodes] = [_seconds_used(guest, discover) for _ in range(rounds)]
                memory[nodes] = [_memory(guest)]
    yield growth("Processor time, ibnetdiscover", "s", seconds, "nodes")
    yield growth("Memory", "B", memory, "nodes")


def compare(rounds: int) -> Iterator[Comparison]:
    with contender.start(Options(sm=True)) as guest:
        writes, copies = [], []
        for _ in range(rounds):
            writes.append(1 / guest.perftest(f"ib_write_bw -s {MIB} -n {COPIES}", 3))
            copies.append(_copy_seconds())
        yield of_values("Moving 1 MiB", 1 / 2, "s", {"RDMA write": writes, "memcpy": copies})
        guest.sh("pkill -KILL -x opensm")
        idle = [_seconds_used(guest, lambda: time.sleep(IDLE_SECONDS)) for _ in range(rounds)]
        yield of_values("Idling", 1000, "s", {"processor time": idle, "wall time": [IDLE_SECONDS]})
        yield from _with_queues(guest, rounds)
    yield from _with_nodes(rounds)
