# SPDX-License-Identifier: GPL-2.0
"""How the time and memory of an e-switch's ports grow with its VFs, under each driver."""

import statistics
from collections.abc import Iterator

from lab import options
from lab.options import Options
from lab.provision import NO_MKEYS_IN_ADVANCE
from lab.report import LabError
from lab.workbench import scratch_directory

from . import contender
from .results import Comparison, growth, of_values
from .works import ENABLE_VFS, MODE, NOT_THE_KERNELS

DRIVERS = {"Planar": "planar", "mlx5_ib": "stock"}
FEW, SOME, MANY = 7, 35, 70


def _costs(driver: str, vfs: int, rounds: int) -> tuple[list[float], list[float]]:
    seconds: list[float] = []
    memory: list[float] = []
    with scratch_directory() as directory:
        hardware = directory / "sriov.toml"
        hardware.write_text(
            options.hardware("sriov").read_text().replace("vfs = 4", f"vfs = {vfs}")
        )
        with contender.start(Options(hardware, driver, append=(NO_MKEYS_IN_ADVANCE,))) as guest:
            guest.sh(ENABLE_VFS % vfs)
            for _ in range(rounds):
                free = int(guest.sh(NOT_THE_KERNELS))
                seconds.append(guest.timed(f"{MODE} switchdev").value)
                memory.append(4096 * (free - int(guest.sh(NOT_THE_KERNELS))))
                if int(guest.sh("rdma link | grep -c 'mlx5_0/.* netdev'")) != vfs + 1:
                    raise LabError(f"not all of {vfs} VFs have a port with a netdev")
                guest.actor.do(f"{MODE} legacy")
    return seconds, memory


def compare(rounds: int) -> Iterator[Comparison]:
    for name, driver in DRIVERS.items():
        seconds, memory = {}, {}
        for vfs in (FEW, SOME, MANY):
            seconds[vfs], memory[vfs] = _costs(driver, vfs, rounds)
        del seconds[SOME]
        yield growth(f"To switchdev, under {name}", "s", seconds, "VFs")
        # The change also frees some of the uplink's memory, so only differences mean anything.
        base = statistics.median(memory.pop(FEW))
        each = {
            f"{vfs} VFs": [(taken - base) / (vfs - FEW) for taken in memory[vfs]]
            for vfs in (MANY, SOME)
        }
        yield of_values(f"Kernel memory for each further VF, under {name}", 1 / 1.2, "B", each)
