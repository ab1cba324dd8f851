# SPDX-License-Identifier: GPL-2.0
"""`status`: what each adapter is, and who drives it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from . import records
from .adapters import Adapter
from .system import read

ERROR_COUNTERS = (
    "symbol_error",
    "link_error_recovery",
    "link_downed",
    "port_rcv_errors",
    "port_rcv_remote_physical_errors",
    "port_rcv_switch_relay_errors",
    "port_xmit_discards",
    "port_xmit_constraint_errors",
    "port_rcv_constraint_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "VL15_dropped",
)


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


def _plane(port: Path) -> dict[str, Any]:
    counts = {name: read(port / "counters" / name) for name in ERROR_COUNTERS}
    return {
        "name": f"{port.parents[1].name}/{port.name}",
        "link": read(port / "planar/link") or None,
        "errors": {name: int(text) if text.isdigit() else None for name, text in counts.items()},
    }


def describe(adapter: Adapter) -> dict[str, Any]:
    """None stands for what the present driver does not tell."""
    device, children = adapter.device, adapter.sub_devices
    offers = [port / "planar/qp_types" for port in device.ports] if device else []
    types = [word for file in offers for word in read(file).split()]
    return {
        "address": adapter.address,
        "name": device.name if device else None,
        "driver": adapter.driver,
        "firmware": read(device.path / "fw_ver") if device else None,
        "link_layer": read(device.path / "ports/1/link_layer") if device else None,
        "planes": _planes(adapter),
        "sub_devices": [each.name for each in children],
        "plane_ports": [_plane(port) for each in children for port in each.ports],
        "qp_types": list(dict.fromkeys(types)) if adapter.driver == "planar" else None,
        "has_record": records.path_of(adapter).exists(),
    }


def _cell(value: object) -> str:
    if isinstance(value, list):
        return " ".join(value) or "-"
    return "?" if value is None else str(value)


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _plane_lines(adapters: list[dict[str, Any]]) -> list[str]:
    rows, notes = [], []
    for each in adapters:
        for plane in each["plane_ports"]:
            errors = [f"{name}={_cell(n)}" for name, n in plane["errors"].items() if n != 0]
            rows.append([plane["name"], _cell(plane["link"]), _cell(errors)])
        if each["plane_ports"] and each["driver"] == "stock":
            notes.append(
                f"{each['name']}: mlx5_ib tells no plane's link, "
                "and in Linux 6.12 it shows the whole port's errors on each plane"
            )
        if not each["plane_ports"] and each["name"] and each["planes"] != 0:
            notes.append(f"{each['name']}: to see its planes, run planarctl smi")
    return (["", *_aligned([["PLANE", "LINK", "ERRORS"], *rows])] if rows else []) + notes


def table(adapters: list[dict[str, Any]]) -> str:
    keys = ("name", "address", "driver", "firmware", "planes", "sub_devices", "qp_types")
    rows = [[key.upper().replace("_", "-") for key in keys]]
    for each in adapters:
        shown = {**each, "name": each["name"] or "-", "driver": each["driver"] or "none"}
        rows.append([_cell(shown[key]) for key in keys])
    lines = _aligned(rows) + _plane_lines(adapters)
    lines += [
        f"{each['name'] or each['address']} is being tried, or waits for planarctl restore"
        for each in adapters
        if each["has_record"]
    ]
    return "\n".join(lines)
