# SPDX-License-Identifier: GPL-2.0
"""`status`: what each adapter is, and who drives it."""

from __future__ import annotations

from typing import Any

from . import records
from .adapters import Adapter
from .system import read


def _planes(adapter: Adapter) -> int | None:
    """mlx5_ib tells the number only through a sub-device."""
    device, children = adapter.device, adapter.sub_devices
    if not device:
        return None
    if count := read(device.path / "ports/1/planar/planes"):
        return int(count)
    if children:
        return len(children[0].ports)
    return None if adapter.is_multi_plane else 0


def describe(adapter: Adapter) -> dict[str, Any]:
    """None stands for what the present driver does not tell."""
    device = adapter.device
    offers = [port / "planar/qp_types" for port in device.ports] if device else []
    types = [word for file in offers for word in read(file).split()]
    return {
        "address": adapter.address,
        "name": device.name if device else None,
        "driver": adapter.driver,
        "firmware": read(device.path / "fw_ver") if device else None,
        "link_layer": read(device.path / "ports/1/link_layer") if device else None,
        "planes": _planes(adapter),
        "sub_devices": [each.name for each in adapter.sub_devices],
        "qp_types": list(dict.fromkeys(types)) if adapter.driver == "planar" else None,
        "has_record": records.path_of(adapter).exists(),
    }


def table(adapters: list[dict[str, Any]]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, list):
            return " ".join(value) or "-"
        return "?" if value is None else str(value)

    keys = ("name", "address", "driver", "firmware", "planes", "sub_devices", "qp_types")
    rows = [[key.upper().replace("_", "-") for key in keys]]
    for each in adapters:
        shown = {**each, "name": each["name"] or "-", "driver": each["driver"] or "none"}
        rows.append([cell(shown[key]) for key in keys])
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += [
        f"{each['name'] or each['address']} is being tried, or waits for planarctl restore"
        for each in adapters
        if each["has_record"]
    ]
    return "\n".join(lines)
