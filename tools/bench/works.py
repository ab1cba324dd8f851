# SPDX-License-Identifier: GPL-2.0
"""The work on which the drivers are compared, in stages. Each round leaves its guest as it was."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lab import processes, provision
from soak.rigs import ADAPTER
from soak.session import ADD, BIND, DELETE, UNBIND

from .contender import Contender, Cost

MIB = 1 << 20
MR_SIZES = {"4 KiB": (4096, 100), "1 MiB": (MIB, 50), "256 MiB": (256 * MIB, 3)}  # size, repeats
LOOP = Path(__file__).resolve().parents[1] / "testing/loop"
SCRIPTS = LOOP.with_name("guest")
LOOP_SENDS, PAGE_FAULTS = 5000, 200
MODE = f"run devlink dev eswitch set pci/{ADAPTER} mode"
# The VFs stay unbound, so that only their ports count.
ENABLE_VFS = (
    f"cd /sys/bus/pci/devices/{ADAPTER}; echo 0 >sriov_drivers_autoprobe; echo %d >sriov_numvfs"
)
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
    needs: Sequence[Callable[[Contender], object]] = ()  # Each is done once in a guest.
    hardware: str = "xdr"


def _binding(guest: Contender) -> Costs:
    unbinding = guest.timed_until_quiet(UNBIND)
    free = int(guest.sh(NOT_THE_KERNELS))
    binding = guest.timed_until_quiet(BIND)
    yield Work("Bind"), binding
    yield Work("Unbind"), unbinding
    yield Work("Bind and unbind together", 4), binding + unbinding
    guest.actor.do(ADD)
    used = 4096 * (free - int(guest.sh(NOT_THE_KERNELS)))
    yield Work("All kernel memory that a bind and a sub-device take", 1, "B"), Cost(used)
    guest.actor.do(DELETE, "open mlx5_0", "make pd")
    for name, (size, _) in MR_SIZES.items():
        yield Work(f"Register {name} for the first time"), guest.timed(f"reg-mr {size}")
    guest.actor.do("close")


def _managing(guest: Contender) -> Costs:
    yield Work("rdma dev add", 5), guest.timed("run rdma dev add smi1 type SMI parent mlx5_0")
    yield Work("ibstat", 5), guest.timed("run ibstat >/dev/null", 3)
    query = "run smpquery -C smi1 -P 3 -D nodedesc 0,3 >/dev/null"
    yield Work("One smpquery", 5), guest.timed(query, 3)
    yield Work("An SMP's round trip"), guest.timed("ask-often smi1 3 1000") / 1000
    index = json.loads(guest.sh("rdma -j dev show smi1"))[0]["ifindex"]
    yield Work("The netlink call of rdma dev del", 3), guest.timed(f"delete-index {index}")


def _again(guest: Contender, steps: str, times: int) -> Cost:
    guest.actor.do(*steps.split(" , "))
    return guest.timed(steps, times)


def _creating(guest: Contender) -> Costs:
    guest.actor.do("open mlx5_0", "make pd cq")
    for name, (size, repeats) in MR_SIZES.items():
        work = Work(f"Register and free {name} again", 1.2 if size > MIB else 1)
        yield work, _again(guest, f"reg-mr {size} , destroy", repeats)
    at_once = _again(guest, f"reg-mr-at-once 2 100 {MIB}", 1) / 200
    yield Work("Register and free 1 MiB in two threads at once", 1.2), at_once
    yield Work("Create and destroy an RC QP"), _again(guest, "make rc , destroy", 100)
    yield Work("Create and destroy a DC initiator"), _again(guest, "make dci , destroy", 100)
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
    guest.sh(f"insmod {provision.LAB_FILES / LOOP.name}/planar_loop.ko; sh {SCRIPTS}/ipoib.sh")


def _sending(guest: Contender) -> Costs:
    yield Work("A ping over IPoIB"), guest.timed(
        "run ping -q -f -c 1000 10.0.0.2 >/dev/null"
    ) / 1000
    loop = guest.timed(f"write /sys/module/planar_loop/parameters/run {LOOP_SENDS}")
    yield Work("Post and poll in the kernel"), loop / LOOP_SENDS
    guest.actor.do(f"begin-faults {PAGE_FAULTS + 1}")
    yield Work("A page fault's round trip"), _again(guest, "fault", PAGE_FAULTS)
    guest.actor.do("end-faults")
    if guest.is_counting:  # libmlx5 posts and polls without the kernel
        return
    mebibytes_a_second = guest.perftest("ib_write_bw -s 65536 -n 5000", 3)
    yield Work("ib_write_bw, a 64 KiB write"), Cost(65536 / MIB / mebibytes_a_second)
    yield Work("ib_send_lat"), Cost(guest.perftest("ib_send_lat -n 300", 4) / 1e6)


def _prepare_storage(guest: Contender) -> None:
    guest.sh(f"sh {SCRIPTS}/nvme.sh keep")


def _reading(guest: Contender) -> Costs:
    reads = "run dd if=/dev/nvme0n1 of=/dev/null bs=4K count=1000 iflag=direct status=none"
    yield Work("A read of 4 KiB by NVMe over RDMA"), guest.timed(reads) / 1000


def _switching(guest: Contender) -> Costs:
    yield Work("A change to switchdev mode, with 4 VFs"), guest.timed(f"{MODE} switchdev")
    guest.actor.do(f"{MODE} legacy")
    guest.wait_until_quiet()


def _touch_memory(guest: Contender) -> None:
    guest.actor.do(f"touch {256 * MIB}")


# "reading" takes IPoIB's far end out of its namespace, so it follows "sending".
STAGES = {
    "binding": Stage(_binding, [_touch_memory]),
    "managing": Stage(_managing),
    "creating": Stage(_creating, [_touch_memory]),
    "sweeping": Stage(_sweeping),
    "sending": Stage(_sending, [_prepare_traffic]),
    "reading": Stage(_reading, [_prepare_traffic, _prepare_storage]),
    "switching": Stage(_switching, [lambda guest: guest.sh(ENABLE_VFS % 4)], "sriov"),
}
