# SPDX-License-Identifier: GPL-2.0
"""What an administrator has set up on an adapter, and a change of driver would lose."""

from __future__ import annotations

import itertools
import os
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from . import interfaces
from .adapters import Adapter, Device
from .interfaces import Interface, Words
from .system import Failure, query, query_if_able, read, run, settle, write

LONGEST_NEW_NAME = 15  # `rdma dev add` cuts a name off there, and a rename does not


@dataclass(frozen=True)
class Layout:
    name: str  # empty if no driver held the adapter
    description: str
    sub_devices: list[str]
    interfaces: list[Interface]
    counter_modes: list[Words] = field(default_factory=list)  # each as `rdma` takes it
    tuning: list[Words] = field(default_factory=list)  # likewise

    def for_another_driver(self) -> Layout:
        """The drivers differ in what can be tuned, and in the defaults."""
        return replace(self, tuning=[])


def sub_device_name(parent: str, taken: Container[str]) -> str:
    """Persistent names differ at their ends."""
    prefix = "smi_"
    numbered = (f"smi{number}" for number in itertools.count(1))
    wanted = prefix + parent[len(prefix) - LONGEST_NEW_NAME :]
    return next(name for name in itertools.chain([wanted], numbered) if name not in taken)


def _ports_of(device: Device, *words: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for port in device.ports:
        link = f"{device.name}/{port.name}"
        yield from ((link, each) for each in query_if_able("rdma", *words, "link", link))


def _counter_modes(device: Device) -> Iterator[Words]:
    for link, each in _ports_of(device, "statistic", "qp", "mode"):
        kinds = [word for word in ("type", "pid") if word in each.get("mode", "")]
        mode = [",".join(kinds), "on"] if kinds else ["off"]
        yield ["statistic", "qp", "set", "link", link, "auto", *mode]


def _tuning(device: Device) -> Iterator[Words]:
    for each in query("rdma", "-d", "dev", "show", device.name):
        if "adaptive-moderation" in each:
            state = "on" if each["adaptive-moderation"] in (True, "on") else "off"
            yield ["dev", "set", device.name, "adaptive-moderation", state]
    for link, each in _ports_of(device, "statistic", "mode"):
        if names := each.get("optional-counters"):
            yield ["statistic", "set", "link", link, "optional-counters", ",".join(names)]


def present(adapter: Adapter) -> Layout:
    device = adapter.device
    return Layout(
        name=device.name if device else "",
        description=read(device.path / "node_desc") if device else "",
        sub_devices=[each.name for each in adapter.sub_devices],
        interfaces=interfaces.present(adapter),
        counter_modes=list(_counter_modes(device)) if device else [],
        tuning=list(_tuning(device)) if device else [],
    )


def _device_steps(adapter: Adapter, device: Device, wanted: Layout) -> Iterator[Words]:
    if read(device.path / "node_desc") != wanted.description:
        write(device.path / "node_desc", wanted.description, "describing the node", end="")
    children = [each.name for each in adapter.sub_devices]
    for name in set(children) - set(wanted.sub_devices):
        yield ["dev", "del", name]
    if device.name != wanted.name:
        yield ["dev", "set", device.name, "name", wanted.name]
    for name in set(wanted.sub_devices) - set(children):
        first = name if len(name) <= LONGEST_NEW_NAME else f"smi{os.getpid()}"
        yield ["dev", "add", first, "type", "SMI", "parent", str(adapter)]
        if first != name:
            yield ["dev", "set", first, "name", name]
    device = adapter.device or device
    now = [*_counter_modes(device), *(_tuning(device) if wanted.tuning else [])]
    yield from (each for each in wanted.counter_modes + wanted.tuning if each not in now)


def _steps(adapter: Adapter, wanted: Layout) -> Iterator[Words]:
    if (device := adapter.device) and wanted.name:
        yield from (["rdma", *words] for words in _device_steps(adapter, device, wanted))
    yield from (["ip", *words] for words in interfaces.steps(adapter, wanted.interfaces))


def apply(adapter: Adapter, wanted: Layout) -> list[str]:
    """Touches only what differs. Does all that it can, and returns what it could not."""
    settle()
    problems = []
    try:
        for step in _steps(adapter, wanted):
            try:
                run(*step)
            except Failure as failure:
                problems.append(str(failure))
    except Failure as failure:
        problems.append(str(failure))
    return problems
