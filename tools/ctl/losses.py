# SPDX-License-Identifier: GPL-2.0
"""What depends on the interfaces that a switch makes afresh, and cannot be restored."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from . import eswitch, interfaces
from .adapters import Adapter
from .system import NETDEVS, Failure, output_of, query, query_if_able, read, run

DEFAULT_QDISC = "0:"  # the handle of each one that nobody asked for


def _above(netdev: str) -> set[str]:
    """It, and all that is stacked on it."""
    upper = [link.name.removeprefix("upper_") for link in (NETDEVS / netdev).glob("upper_*")]
    return {netdev}.union(*map(_above, upper))


def _queueing(name: str) -> Iterator[str]:
    if any(
        each["handle"] != DEFAULT_QDISC
        for each in query_if_able("tc", "qdisc", "show", "dev", name)
    ):
        yield f"tc (on {name})"


def _attachments(name: str, keeps_master: bool) -> Iterator[str]:
    [link] = query("ip", "address", "show", "dev", name)
    for address in link.get("addr_info", []):
        if address.get("dynamic"):
            yield f"the lease of {address['local']} (on {name})"
    for neighbour in query("ip", "neighbour", "show", "dev", name, "nud", "permanent"):
        yield f"the permanent neighbour {neighbour['dst']} (on {name})"
    for upper in (NETDEVS / name).glob("upper_*"):
        user = upper.name.removeprefix("upper_")
        if not (keeps_master and user == link.get("master")):
            yield f"{user} (over {name})"


def _multipath_routes(names: set[str]) -> Iterator[str]:
    for family in ("-4", "-6"):
        for route in query_if_able("ip", family, "route", "show", "table", "all"):
            for hop in route.get("nexthops", []):
                if hop.get("dev") in names:
                    yield f"the multipath route to {route['dst']} (through {hop['dev']})"
    for hop in query_if_able("ip", "nexthop", "show"):
        if hop.get("dev") in names:
            yield f"the nexthop {hop['id']} (through {hop['dev']})"


def _conversations() -> Iterator[tuple[str, str, str]]:
    """The address here, the one there, and a name. An idle NFS mount has no connection."""
    # Through netlink, ss would load modules.
    ss = ("env", "PROC_ROOT=/proc", "ss", "--no-header", "--numeric", "--tcp", "--udp")
    for line in output_of(*ss, "state", "established").splitlines():
        ends = line.split()[-2:]
        near, far = (re.sub(r"[][]|::ffff:", "", end.rpartition(":")[0]) for end in ends)
        yield near, far, f"the connection to {ends[1]}"
    for line in read(Path("/proc/mounts")).splitlines():
        if server := re.search(r"[ ,]addr=([0-9a-fA-F.:]+)", line):
            yield "", server[1], f"the mount {line.split()[1]}"


def _connections(names: set[str]) -> Iterator[str]:
    conversations = list(_conversations())
    owners = {
        address["local"]: link["ifname"]
        for link in query("ip", "address", "show")
        for address in link.get("addr_info", [])
    }
    # A peer without a route fails its own line, and the batch with it.
    questions = "".join({f"route get {far}\n" for _, far, _ in conversations})
    answers = run("sh", "-c", "ip -force -oneline -batch - || true", text=questions)
    routes = dict(re.findall(r"^(\S+) .*?\bdev (\S+)", answers, re.MULTILINE))
    for near, far, user in conversations:
        for netdev in names & {owners.get(near), routes.get(far)}:
            yield f"{user} (through {netdev})"


def _other_namespaces() -> list[Path]:
    found = {}
    for path in (*Path("/run/netns").glob("*"), *Path("/proc").glob("[0-9]*/ns/net")):
        with contextlib.suppress(OSError):  # the process has ended
            found[path.stat().st_ino] = path
    found.pop(os.stat("/proc/self/ns/net").st_ino, None)
    return list(found.values())


def _ipoib_elsewhere(adapter: Adapter) -> Iterator[str]:
    """A child names no PCI function, but each hardware address ends in its port's GUID."""
    ports = device.ports if (device := adapter.device) else []
    guids = tuple(filter(None, (read(port / "gids/0").replace(":", "")[16:] for port in ports)))
    listing = ("ip", "-j", "link", "show", "type", "ipoib")
    for namespace in _other_namespaces():
        with contextlib.suppress(Failure):  # it has just gone
            for link in json.loads(run("nsenter", f"--net={namespace}", *listing)):
                if link.get("address", "").replace(":", "").endswith(guids):
                    yield f"{link['ifname']} (in another namespace)"


def find(adapter: Adapter) -> set[str]:
    ipoib = {each.name for each in interfaces.present(adapter) if each.mode}
    # The cycle comes on the way to mlx5_ib, whether that is now or on the way back.
    cycled = set(adapter.netdevs) if eswitch.stock_needs_cycle(adapter) else set()
    remade = ipoib | set(filter(eswitch.vport_of, cycled))
    found = {
        *_ipoib_elsewhere(adapter),
        *(eswitch.representors_elsewhere(adapter) if cycled else ()),
    }
    if interrupted := ipoib | cycled:
        found.update(*map(_queueing, interrupted), _multipath_routes(remade))
        found.update(*(_attachments(name, keeps_master=name in ipoib) for name in remade))
        found.update(_connections(set().union(*map(_above, interrupted))))
    return found
