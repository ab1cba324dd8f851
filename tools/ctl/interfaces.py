# SPDX-License-Identifier: GPL-2.0
"""An adapter's network interfaces. IPoIB's vanish with the RDMA driver, and come back blank."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import eswitch
from .adapters import Adapter
from .system import Failure, output_of, query, read

Words = list[str]
ROUTE_WORDS = {"gateway": "via", "prefsrc": "src", "metric": "metric", "table": "table"}
# Whoever made these makes them again.
DYNAMIC_ROUTES = ("kernel", "dhcp", "ra")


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

    @property
    def place(self) -> tuple[int, str]:
        return self.port, self.pkey


def _addresses(link: dict[str, Any]) -> Iterator[Words]:
    for each in link.get("addr_info", []):
        if not each.get("dynamic") and (each["family"], each["scope"]) != ("inet6", "link"):
            words = [f"{each['local']}/{each['prefixlen']}"]
            words += ["broadcast", each["broadcast"]] if "broadcast" in each else []
            words += [flag for flag in ("nodad", "noprefixroute") if each.get(flag)]
            label = each.get("label", link["ifname"])
            yield words + (["label", label] if label != link["ifname"] else [])


def _routes(name: str) -> Iterator[Words]:
    for family in ("-4", "-6"):
        listing = output_of("ip", "-j", family, "route", "show", "table", "all", "dev", name)
        for each in json.loads(listing.strip() or "[]"):
            if each.get("protocol") not in DYNAMIC_ROUTES and "type" not in each:
                pairs = [(word, each[key]) for key, word in ROUTE_WORDS.items() if key in each]
                yield [each["dst"], *(str(part) for pair in pairs for part in pair)]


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
                    routes=list(_routes(link["ifname"])),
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
    """Arguments for `ip`. Run each before taking the next, which depends on its outcome."""

    def find(place: tuple[int, str]) -> Interface | None:
        return next((each for each in present(adapter) if each.place == place), None)

    before = present(adapter)
    for extra in before:
        if extra.pkey and extra.place not in [each.place for each in wanted]:
            yield ["link", "delete", "dev", extra.name]
    for each in wanted:
        if each in before:
            continue
        if each.pkey and not find(each.place) and (parent := find((each.port, ""))):
            child = ["name", each.name, "type", "ipoib", "pkey", each.pkey]
            yield ["link", "add", "link", parent.name, *child]
        if not (now := find(each.place)):
            raise Failure(f"the interface {each.name} did not come back")
        yield from _link_steps(now, each)
        now = find(each.place) or now
        yield from _list_steps("address", each.name, now.addresses, each.addresses)
        yield from _list_steps("route", each.name, list(_routes(each.name)), each.routes)
