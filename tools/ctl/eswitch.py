# SPDX-License-Identifier: GPL-2.0
"""An adapter in switchdev mode.

Linux 6.12 tells mlx5_ib of representors only as they are made. So mlx5_ib gets its device back only
through legacy mode, and all representors are then made afresh.
"""

from __future__ import annotations

import re
from pathlib import Path

from .adapters import Adapter
from .system import NETDEVS, output_of, query_if_able, read, run

# It came with the change that loads representors for a late driver. scripts/probes.c asks the same.
LATE_LOADING = " mlx5_eswitch_register_vport_reps_nested"


def vport_of(netdev: str) -> int:
    """A VF's representor has its vport's number. Every other netdev has 0."""
    match = re.fullmatch(r"pf\d+vf(\d+)", read(NETDEVS / netdev / "phys_port_name"))
    return int(match[1]) + 1 if match else 0


def is_shared(adapter: Adapter) -> bool:
    """Whether two functions have one e-switch between them, through a bond or esw_multiport."""
    if not adapter.is_switchdev:
        return False
    uplinks = [name for name in adapter.netdevs if not vport_of(name)]
    multiport = output_of(
        "devlink", "dev", "param", "show", adapter.devlink, "name", "esw_multiport"
    )
    is_bonded = any((NETDEVS / name / "bonding_slave").exists() for name in uplinks)
    return is_bonded or "value true" in multiport


def stock_needs_cycle(adapter: Adapter) -> bool:
    return adapter.is_switchdev and LATE_LOADING not in read(Path("/proc/kallsyms"))


def cycle(adapter: Adapter) -> None:
    for mode in ("legacy", "switchdev"):
        run("devlink", "dev", "eswitch", "set", adapter.devlink, "mode", mode)


def representors_elsewhere(adapter: Adapter) -> set[str]:
    ports = dict(query_if_able("devlink", "port", "show")).get("port", {})
    return {
        f"the representor of {port} (in another namespace)"
        for port, facts in ports.items()
        if port.startswith(f"{adapter.devlink}/")
        and facts.get("flavour") == "pcivf"
        and facts.get("netdev") not in adapter.netdevs
    }
