# SPDX-License-Identifier: GPL-2.0
"""Who would lose an adapter if its driver changed."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from . import losses
from .adapters import Adapter
from .system import NETDEVS, Failure, query, read

# Their queues come and go with the device. IPoIB's interfaces are set up again as they were.
OWN_USERS = {"ib_core", "mlx5_ib", "planar_core", "planar_mlx5", "ib_ipoib"}


def _open_devices(process: Path) -> set[str]:
    """By number, since a container may have the nodes under other names."""
    numbers = set()
    with contextlib.suppress(OSError):  # the process has ended
        for link in (process / "fd").iterdir():
            with contextlib.suppress(OSError):
                if "/infiniband/" in os.readlink(link):  # a dead mount would block the stat
                    number = link.stat().st_rdev
                    numbers.add(f"{os.major(number)}:{os.minor(number)}")
    return numbers


def _processes(adapter: Adapter) -> set[str]:
    nodes = {read(file) for file in adapter.path.glob("infiniband_*/*/dev")}
    return {
        f"{read(process / 'comm')} (process {process.name})"
        for process in Path("/proc").glob("[0-9]*")
        if nodes & _open_devices(process)
    }


def _owners_of_queues(adapter: Adapter) -> set[str]:
    names = {each.name for each in adapter.devices}
    owners = set()
    for kind in ("qp", "cm_id"):
        for each in query("rdma", "resource", "show", kind):
            owner = each.get("comm", "").strip("[]")
            if each.get("ifname") in names and owner not in OWN_USERS:
                place = f"process {each['pid']}" if "pid" in each else "in the kernel"
                owners.add(f"{owner} ({place})")
    return owners


def _beneath(netdev: str) -> set[str]:
    """It, and the members of its bond or the parent of its VLAN, however deep."""
    lower = [link.name.removeprefix("lower_") for link in (NETDEVS / netdev).glob("lower_*")]
    return {netdev}.union(*map(_beneath, lower))


def _default_routes(adapter: Adapter) -> set[str]:
    ours = {name for member in adapter.with_bonded for name in member.netdevs}
    routes = query("ip", "-4", "route", "show", "default")
    with contextlib.suppress(Failure):  # a kernel without IPv6
        routes += query("ip", "-6", "route", "show", "default")
    hops = [hop for route in routes for hop in route.get("nexthops", [route])]
    return {
        f"the default route (through {hop['dev']})"
        for hop in hops
        if "dev" in hop and ours & _beneath(hop["dev"])
    }


def find(adapter: Adapter) -> list[str]:
    users = _processes(adapter) | _owners_of_queues(adapter) | _default_routes(adapter)
    return sorted(users | losses.find(adapter))
