# SPDX-License-Identifier: GPL-2.0
"""The emulator's own speed, and how its time and memory grow."""

import ctypes
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import cluster, options
from lab.guest import Guest
from lab.options import MIB, Options
from lab.report import LabError
from lab.workbench import Workbench, scratch_directory

from . import contender, fabrics
from .contender import PAIR, Contender, perftest_figure
from .results import Comparison, growth, of_values
from .works import SCRIPTS

COPIES, IDLE_SECONDS = 2000, 5
WRITE = f"ib_write_bw -F -s {MIB} -n {COPIES}"
VF_HARDWARE = SCRIPTS.with_name("sriov-infiniband.toml")


def _process(guest: Guest) -> Path:
    """It runs beneath bubblewrap."""
    path = Path(f"/proc/{guest.emulator.process.pid}")
    while children := (path / "task" / path.name / "children").read_text().split():
        path = Path("/proc") / children[0]
    return path


def _seconds_used(guest: Guest, work: Callable[[], object]) -> float:
    def used() -> float:
        return int((_process(guest) / "schedstat").read_text().split()[0]) / 1e9

    before = used()
    work()
    return used() - before


def _memory(guest: Guest) -> float:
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
    empty = _memory(guest.guest)
    for count in seconds:
        for _ in range(rounds):
            guest.actor.do("open mlx5_0", "make pd cq")
            thousands = ["repeat 1000 make rc"] * (count // 1000)
            seconds[count].append(_seconds_used(guest.guest, lambda: guest.actor.do(*thousands)))
            memory.setdefault(count, [_memory(guest.guest) - empty])  # later rounds reuse the heap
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

                seconds[nodes] = [_seconds_used(guest.guest, discover) for _ in range(rounds)]
                memory[nodes] = [_memory(guest.guest)]
    yield growth("Processor time, ibnetdiscover", "s", seconds, "nodes")
    yield growth("Memory", "B", memory, "nodes")


def _moving_and_idling(
    where: str, manager: Guest, write: Callable[[], str], rounds: int
) -> Iterator[Comparison]:
    """`write` returns what ib_write_bw printed. opensm runs in `manager`."""
    writes, copies = [], []
    for _ in range(rounds):
        writes.append(1 / perftest_figure(write(), 3))
        copies.append(_copy_seconds())
    yield of_values(f"Moving 1 MiB, {where}", 1 / 2, "s", {"RDMA write": writes, "memcpy": copies})
    manager.script("stopping opensm", "pkill -KILL -x opensm")
    idle = [_seconds_used(manager, lambda: time.sleep(IDLE_SECONDS)) for _ in range(rounds)]
    costs = {"processor time": idle, "wall time": [float(IDLE_SECONDS)]}
    yield of_values(f"Idling, {where}", 1000, "s", costs)


def _with_two_hosts(rounds: int) -> Iterator[Comparison]:
    def call(guest: Guest, script: str) -> str:
        return guest.script(script, f". {SCRIPTS}/two_hosts.sh; {script}")

    def write() -> str:
        with ThreadPoolExecutor() as pool:
            served = pool.submit(call, hosts.guest("b"), f"{WRITE} -d mlx5_0")
            output = call(hosts.guest("a"), f"retrying {WRITE} -d mlx5_0 10.0.0.2")
            served.result()
        return output

    pair = Options(options.hardware("xdr-pair"), sm=True)
    with scratch_directory() as directory, cluster.assembled(Workbench(directory, pair)) as hosts:
        hosts.boot_all()
        for guest in hosts.guests.values():
            call(guest, "join_network")
        yield from _moving_and_idling("with two hosts", hosts.guest("a"), write, rounds)
        hosts.judge()


def _with_vfs(rounds: int) -> Iterator[Comparison]:
    def call(script: str) -> str:
        return guest.sh(f". {SCRIPTS}/ethernet.sh; . {SCRIPTS}/sriov.sh; {script}")

    with contender.start(Options(VF_HARDWARE, sm=True)) as guest:
        call("modprobe ib_ipoib; vfs 2; assign 0; assign 1")
        script = f"between $(vf_device 0) $(vf_device 1) {WRITE} -x 0"
        yield from _moving_and_idling("with two VFs", guest.guest, lambda: call(script), rounds)


def compare(rounds: int) -> Iterator[Comparison]:
    with contender.start(Options(sm=True)) as guest:
        script = f"sh {PAIR} {WRITE}"
        yield from _moving_and_idling("in one host", guest.guest, lambda: guest.sh(script), rounds)
        yield from _with_queues(guest, rounds)
    yield from _with_two_hosts(rounds)
    yield from _with_vfs(rounds)
    yield from _with_nodes(rounds)
