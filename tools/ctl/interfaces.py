# SPDX-License-Identifier: GPL-2.0
"""An adapter's network interfaces. IPoIB's vanish with the RDMA driver, and come back blank."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import eswitch
from .adapters import Adapter
from .system import NETDEVS, Failure, output_of, query, read, write

Words = list[str]
SYSCTLS = Path("/proc/sys/net")
SYSCTL_GROUPS = ("ipv4/conf", "ipv4/neigh", "ipv6/conf", "ipv6/neigh")
# The kernel warns at a read of the first two, whose values also stand under other names.
NOT_SETTINGS = ("retrans_time", "base_reachable_time", "mc_forwarding")
SYSFS_SETTINGS = ("tx_queue_len", "ifalias", "umcast")
# Whoever made these makes them again.
DYNAMIC_ROUTES = ("kernel", "dhcp", "ra")
ROUTE_STATES = ("linkdown", "dead", "offload", "trap", "rt_offload", "rt_trap")
ADDRESS_FLAGS = ("nodad", "noprefixroute", "home", "mngtmpaddr")


@dataclass(frozen=True)
class Interface:
    port: int  # dev_port, or a representor's vport
    pkey: str  # of an IPoIB child; otherwise empty
    name: str
    mode: str  # IPoIB's
    mtu: int
    master: str
    is_up: bool
    addresses: list[Words]  # each as `ip address add` takes it
    routes: list[Words]
    index: int = field(default=0, compare=False)  # while that stays, it is the same interface
    settings: list[Words] = field(default_factory=list)  # a file's name, and its value
    other_names: Words = field(default_factory=list)

    @property
    def place(self) -> tuple[int, str]:
        return self.port, self.pkey


def _addresses(link: dict[str, Any]) -> Iterator[Words]:
    for each in link.get("addr_info", []):
        if not each.get("dynamic") and (each["family"], each["scope"]) != ("inet6", "link"):
            ends = [each[key] for key in ("local", "address") if key in each]
            words = f"{' peer '.join(ends)}/{each['prefixlen']}".split()
            words += ["scope", each["scope"]] if each["scope"] != "global" else []
            words += ["metric", str(each["metric"])] if "metric" in each else []
            words += ["broadcast", each["broadcast"]] if "broadcast" in each else []
            words += [flag for flag in ADDRESS_FLAGS if each.get(flag)]
            label = each.get("label", link["ifname"])
            yield words + (["label", label] if label != link["ifname"] else [])


def _routes(name: str) -> list[Words]:
    """ip takes a route as it prints it. Those that a gateway may need come first."""
    routes = []
    for family, everywhere in (("-4", "0.0.0.0/0"), ("-6", "::/0")):
        listing = output_of("ip", "-oneline", family, "route", "show", "table", "all", "dev", name)
        for words in map(str.split, listing.splitlines()):
            is_dynamic = dict(zip(words, words[1:])).get("proto") in DYNAMIC_ROUTES
            if not is_dynamic and not {"nexthop", "nhid"} & set(words):
                words[0] = everywhere if words[0] == "default" else words[0]
                routes.append([word for word in words if word not in ROUTE_STATES])
    return sorted(routes, key=lambda words: "via" in words)


def _setting_files(name: str) -> dict[str, Path]:
    files = {each: NETDEVS / name / each for each in SYSFS_SETTINGS}
    for group in SYSCTL_GROUPS:
        for file in sorted((SYSCTLS / group / name).glob("*")):
            if file.name not in NOT_SETTINGS:
                files[f"{group}/{file.name}"] = file
    return files


def _settings(name: str) -> list[Words]:
    return [[key, value] for key, file in _setting_files(name).items() if (value := read(file))]


def _apply_settings(wanted: Interface) -> None:
    files = _setting_files(wanted.name)
    for key, value in wanted.settings:
        if key in files and read(files[key]) != value:
            write(files[key], value, f"setting {key} of {wanted.name}")


def present(adapter: Adapter) -> list[Interface]:
    """Parents come before their children."""
    ports = {
        name: eswitch.vport_of(name) or int(read(adapter.path / "net" / name / "dev_port") or 0)
        for name in adapter.netdevs
    }
    found = []
    for link in query("ip", "-details", "address", "show"):
        kind = link.get("linkinfo", {})
        ipoib = kind.get("info_data", {}) if kind.get("info_kind") == "ipoib" else {}
        parent = link.get("link") if ipoib else None
        if (parent or link["ifname"]) in ports:
            found.append(
                Interface(
                    port=ports[parent or link["ifname"]],
                    pkey=ipoib.get("pkey", ipoib.get("key")) if parent else "",
                    name=link["ifname"],
                    mode=ipoib.get("mode", ""),
                    mtu=link["mtu"],
                    master=link.get("master", ""),
                    is_up="UP" in link["flags"],
                    addresses=list(_addresses(link)),
                    routes=_routes(link["ifname"]),
                    index=link["ifindex"],
                    settings=_settings(link["ifname"]),
                    other_names=link.get("altnames", []),
                )
            )
    return sorted(found, key=lambda each: each.place)


def _link_steps(now: Interface, wanted: Interface) -> Iterator[Words]:
    link = ["link", "set", "dev", wanted.name]
    needs_down = now.name != wanted.name or (wanted.master and now.master != wanted.master)
    if now.is_up and (needs_down or not wanted.is_up):
        yield ["link", "set", "dev", now.name, "down"]
    if now.name != wanted.name:
        yield ["link", "set", "dev", now.name, "name", wanted.name]
    if now.mode != wanted.mode:
        yield [*link, "type", "ipoib", "mode", wanted.mode]
    if now.mtu != wanted.mtu or now.mode != wanted.mode:
        yield [*link, "mtu", str(wanted.mtu)]
    for other in sorted(set(wanted.other_names) - set(now.other_names)):
        yield ["link", "property", "add", "dev", wanted.name, "altname", other]
    _apply_settings(wanted)
    if now.master != wanted.master:
        yield [*link, *(["master", wanted.master] if wanted.master else ["nomaster"])]
    if wanted.is_up and (needs_down or not now.is_up):
        yield [*link, "up"]


def _list_steps(kind: str, name: str, now: list[Words], wanted: list[Words]) -> Iterator[Words]:
    yield from (
        [kind, "delete", *each, "dev", name] for each in reversed(now) if each not in wanted
    )
    yield from ([kind, "replace", *each, "dev", name] for each in wanted if each not in now)


def steps(adapter: Adapter, wanted: list[Interface]) -> Iterator[Words]:
    """Arguments for `ip`. Run each before taking the next, which depends on its outcome.

    An interface that never went away is left alone, since others may have changed it meanwhile.
    """

    def find(place: tuple[int, str]) -> Interface | None:
        return next((each for each in present(adapter) if each.place == place), None)

    before = present(adapter)
    stayed = {each.index for each in before}
    for extra in before:
        if extra.pkey and extra.place not in [each.place for each in wanted]:
            yield ["link", "delete", "dev", extra.name]
    for each in wanted:
        if each in before or each.index in stayed:
            continue
        if each.pkey and not find(each.place) and (parent := find((each.port, ""))):
            child = ["name", each.name, "type", "ipoib", "pkey", each.pkey]
            yield ["link", "add", "link", parent.name, *child]
        if not (now := find(each.place)):
            raise Failure(f"the interface {each.name} did not come back")
        yield from _link_steps(now, each)
        now = find(each.place) or now
        yield from _list_steps("address", each.name, now.addresses, each.addresses)
        yield from _list_steps("route", each.name, _routes(each.name), each.routes)
