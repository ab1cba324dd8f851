# SPDX-License-Identifier: GPL-2.0
"""Which driver gets an adapter when a reload or a bond makes its RDMA function afresh.

The kernel offers it to the driver that was loaded first. If that is ours, the parameter `devices`
decides. If it is mlx5_ib, a udev rule moves the function to ours, or without udev, keeper.py.
"""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import adapters, modules
from .adapters import DRIVERS, FUNCTIONS, Adapter, driver_path
from .system import SYSTEM_PATH, has_udev, output_of, read, replace_file, write

PARAMETER = Path("/sys/module/planar_mlx5/parameters/devices")
RULES = Path("/run/udev/rules.d")
# The event comes before the kernel's own probe, so mlx5_ib may get in between the two steps once.
# mlx5_ib must not be unbound in the middle of a change of mode, and devlink waits for its end.
RULE = """# planarctl use stock {address} removes this rule, and so does a reboot.
ACTION=="add", SUBSYSTEM=="auxiliary", DEVPATH=="*/{address}/mlx5_core.{function}.*", \\
  TEST=="{planar}", RUN+="/bin/sh -c 'PATH={path} devlink dev show {devlink}; \\
    for attempt in 1 2; do echo %k >{stock}/unbind; echo %k >{planar}/bind && exit; done; \\
    echo %k >/sys/bus/auxiliary/drivers_probe'"
"""


@dataclass(frozen=True)
class Choice:
    is_selected: bool  # by the parameter
    has_rule: bool

    @classmethod
    def of_driver(cls, driver: str) -> Choice:
        return cls(driver == "planar", driver == "planar")


def _selected() -> set[str]:
    if not modules.is_loaded("planar"):
        return set()
    if not (listed := read(PARAMETER)):
        return {each.address for each in adapters.everyone()}
    return {address for word in listed.split(",") if (address := adapters.canonical(word))}


def rule_file(adapter: Adapter) -> Path:
    return RULES / f"70-planarctl-{adapter.address}.rules"


def _rule_for(adapter: Adapter, function: str) -> str:
    paths = {name: driver_path(name, function) for name in DRIVERS}
    names = {"address": adapter.address, "devlink": adapter.devlink, "function": function}
    return RULE.format(path=SYSTEM_PATH, **names, **paths)


def _start_keeper(adapter: Adapter) -> None:
    subprocess.Popen(
        [sys.executable, "-B", "-m", "ctl.keeper", adapter.address],
        cwd="/",
        env={"PYTHONPATH": str(Path(__file__).resolve().parents[1])},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def present(adapter: Adapter) -> Choice:
    return Choice(adapter.address in _selected(), rule_file(adapter).exists())


def make(adapter: Adapter, choice: Choice) -> None:
    before = present(adapter)
    if choice.is_selected != before.is_selected:
        listed = ",".join(sorted(_selected() ^ {adapter.address}))
        write(PARAMETER, listed or "none", "setting planar_mlx5's devices")
    if choice.has_rule != before.has_rule:
        if choice.has_rule:
            replace_file(
                rule_file(adapter), "".join(_rule_for(adapter, each) for each in FUNCTIONS)
            )
        else:
            rule_file(adapter).unlink()
        if has_udev():
            output_of("udevadm", "control", "--reload")
        elif choice.has_rule and modules.is_loaded("stock"):
            _start_keeper(adapter)


def is_planar_wanted() -> bool:
    return bool(_selected()) or any(each.driver == "planar" for each in adapters.everyone())
