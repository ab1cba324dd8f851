# SPDX-License-Identifier: GPL-2.0
"""What an administrator has set up on an adapter, and a change of driver would lose."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from . import interfaces
from .adapters import Adapter
from .interfaces import Interface, Words
from .system import Failure, read, run, settle, write


@dataclass(frozen=True)
class Layout:
    name: str  # empty if no driver held the adapter
    description: str
    sub_devices: list[str]
    interfaces: list[Interface]


def present(adapter: Adapter) -> Layout:
    device = adapter.device
    return Layout(
        name=device.name if device else "",
        description=read(device.path / "node_desc") if device else "",
        sub_devices=[each.name for each in adapter.sub_devices],
        interfaces=interfaces.present(adapter),
    )


def _steps(adapter: Adapter, wanted: Layout) -> Iterator[Words]:
    device = adapter.device
    if device and wanted.name:
        if read(device.path / "node_desc") != wanted.description:
            write(device.path / "node_desc", wanted.description, "describing the node", end="")
        children = [each.name for each in adapter.sub_devices]
        for name in set(children) - set(wanted.sub_devices):
            yield ["rdma", "dev", "del", name]
        if device.name != wanted.name:
            yield ["rdma", "dev", "set", device.name, "name", wanted.name]
        for name in set(wanted.sub_devices) - set(children):
            yield ["rdma", "dev", "add", name, "type", "SMI", "parent", str(adapter)]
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
