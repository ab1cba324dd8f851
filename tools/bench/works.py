# SPDX-License-Identifier: GPL-2.0
"""The work on which the drivers are compared, in stages. Each leaves its guest as it found it."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lab import processes, provision
from soak.session import ADD, BIND, DELETE, UNBIND

from .contender import Contender, Cost

MIB = 1 << 20
MR_SIZES = {"4 KiB": (4096, 100), "1 MiB": (MIB, 50), "256 MiB": (256 * MIB, 3)}  # size, repeats
LOOP = Path(__file__).resolve().parents[1] / "testing/loop"
LOOP_SENDS = 5000
IPOIB = LOOP.with_name("guest") / "ipoib.sh"
# Pages that are free, on a processor's list or not, or that belong to processes and files.
NOT_THE_KERNELS = """sleep 1; echo 3 >/proc/sys/vm/drop_caches; echo 1 >/proc/sys/vm/stat_refresh
awk '/pages free/ { sum += $3 } /count:|nr_anon_pages|nr_file_pages/ { sum += $2 }
    END { print sum }' /proc/zoneinfo"""


@dataclass(frozen=True)
class Work:
    title: str
    factor: float = 1  # how many times as much mlx5_ib should cost
    unit: str = "s"


Costs = Iterator[tuple[Work, Cost]]


@dataclass(frozen=True)
class Stage:
    measure: Callable[[Contender], Costs]
    prepare: Callable[[Contender], object] = lambda _: None


def _binding(guest: Contender) -> Costs:
    yield Work("Unbind", 5), guest.timed_until_quiet(UNBIND)
    free = int(guest.sh(NOT_THE_KERNELS))
    yield Work("Bind until quiet", 5), guest.timed_until_quiet(BIND)
    guest.actor.do(ADD)
    used = 4096 * (free - int(guest.sh(NOT_THE_KERNELS)))
    yield Work("Kernel memory, with a sub-device", 2, "B"), Cost(used)
    guest.actor.do(DELETE, "open mlx5_0", "make pd")
    for name, (size, _) in MR_SIZES.items():
        yield Work(f"Register {name}, first"), guest.timed(f"reg-mr {size}")
    guest.actor.do("close")


def _managing(guest: Contender) -> Costs:
    yield Work("rdma dev add", 3), guest.timed("run rdma dev add smi1 type SMI parent mlx5_0")
    yield Work("ibstat", 1.5), guest.timed("run ibstat >/dev/null", 3)
    query = "run smpquery -C smi1 -P 3 -D nodedesc 0,3 >/dev/null"
    yield Work("One smpquery", 1.5), guest.timed(query, 3)
    asked = guest.timed("ask-often smi1 3 1000")
    yield Work("An SMP's round trip"), Cost(asked.value / 1000, (asked.commands or 0) / 1000)
    yield Work("rdma dev del", 3), guest.timed("run rdma dev del smi1")


def _creating(guest: Contender) -> Costs:
    guest.actor.do("open mlx5_0", "make pd cq")
    for name, (size, repeats) in MR_SIZES.items():
        guest.actor.do(f"reg-mr {size}", "destroy")
        yield Work(f"Register and free {name}, again"), guest.timed(
            f"reg-mr {size} , destroy", repeats
        )
    guest.actor.do("make rc", "destroy")
    yield Work("Create and destroy an RC QP"), guest.timed("make rc , destroy", 100)
    guest.actor.do("close")


def _sweeping(guest: Contender) -> Costs:
    guid = guest.guest.adapters[1].port_guid
    sweep = f"run opensm --once --guid {guid:#x} --log_file /tmp/sweep >/dev/null"
    yield Work("opensm's sweep"), guest.timed(sweep)
    guest.sh("grep -q 'SUBNET UP' /tmp/sweep; rm /tmp/sweep")


def _prepare_traffic(guest: Contender) -> None:
    bench = guest.guest.bench
    directory = shutil.copytree(LOOP, bench.path / LOOP.name)
    command = bench.kernel.make(["--silent", f"M={directory}", "modules"], [directory])
    processes.run("building the loop's module", command)
    # An earlier sweep may have left the ports active, so only the log tells when this one ends.
    provision.start_manager(guest.guest, "--sweep", "0", "-d2", "--log_file", "/tmp/manager")
    guest.sh("until grep -qs 'SUBNET UP' /tmp/manager; do sleep 1; done")
    guest.sh(f"insmod {provision.LAB_FILES / LOOP.name}/planar_loop.ko; sh {IPOIB}")


def _sending(guest: Contender) -> Costs:
    pings = guest.timed("run ping -q -f -c 1000 10.0.0.2 >/dev/null")
    yield Work("A ping over IPoIB"), Cost(pings.value / 1000)
    loop = guest.timed(f"write /sys/module/planar_loop/parameters/run {LOOP_SENDS}")
    yield Work("Kernel post and poll"), Cost(loop.value / LOOP_SENDS)
    mebibytes_a_second = guest.perftest("ib_write_bw -s 65536 -n 5000", 3)
    yield Work("ib_write_bw, a 64 KiB write"), Cost(65536 / MIB / mebibytes_a_second)
    yield Work("ib_send_lat"), Cost(guest.perftest("ib_send_lat -n 300", 4) / 1e6)


STAGES = {
    "binding": Stage(_binding, lambda guest: guest.actor.do(f"touch {256 * MIB}")),
    "managing": Stage(_managing),
    "creating": Stage(_creating, lambda guest: guest.actor.do(f"touch {256 * MIB}")),
    "sweeping": Stage(_sweeping),
    "sending": Stage(_sending, _prepare_traffic),
}
