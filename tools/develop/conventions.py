# SPDX-License-Identifier: GPL-2.0
"""The project's own lint: includes only go downwards, and no refusal is silent."""

import os
import re
from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter
from pathlib import Path

Rooms = Mapping[str, set[str]]

# A room may include itself, the rooms that are listed for it, and all that those may include.
# docs/architecture.md and docs/emulator.md show the same.
MODULES = {
    "include/planar": set(),
    "include/planar/internal": {"include/planar"},
    "core": {"include/planar/internal"},
    "shim": {"include/planar/internal"},
    "hw/mlx5/api": {"include/planar"},
    "hw/mlx5/fw": {"hw/mlx5/api"},
    "hw/mlx5/user": {"hw/mlx5/fw"},
    "hw/mlx5/port": {"hw/mlx5/fw"},
    "hw/mlx5/flow": {"hw/mlx5/user"},
    "hw/mlx5/mr": {"hw/mlx5/user"},
    "hw/mlx5/queue": {"hw/mlx5/mr"},
    "hw/mlx5/qp": {"hw/mlx5/queue", "hw/mlx5/port"},
    "hw/mlx5/umr": {"hw/mlx5/qp"},
    "hw/mlx5/odp": {"hw/mlx5/umr"},
    "hw/mlx5": {"hw/mlx5/odp", "hw/mlx5/flow"},
    "hw/mlx5/shim": {"hw/mlx5/api"},
    "kunit": {"include/planar"},
    "kunit/shim": {"kunit"},
    "kunit/fakes": {"kunit", "hw/mlx5"},
    "kunit/core": {"kunit/fakes", "core"},
    "kunit/mlx5": {"kunit/fakes"},
}
SIM = "tools/sim/src"
EMULATOR = {
    "base": "",
    "pci": "base",
    "vfio": "pci",
    "fabric": "base",
    "config": "fabric",
    "fw": "config pci",
    "port": "fw",
    "mr": "fw",
    "queue": "mr",
    "qp": "queue port",
    "nic": "queue port",
    "adapter": "qp nic",
    "lab": "adapter vfio",
    ".": "lab",
}
ROOMS: Rooms = MODULES | {
    os.path.normpath(f"{SIM}/{room}"): {f"{SIM}/{other}" for other in others.split()}
    for room, others in EMULATOR.items()
}
SEARCHED = ("include", SIM)

INCLUDE = re.compile(r'^#include ["<](.*)[">]', re.MULTILINE)
SILENT_REFUSAL = re.compile(r"(\breturn|[?:{]|[^=!]=)\s*Error::\w+")


def _reach(rooms: Rooms) -> Rooms:
    """Raises CycleError if two rooms may include each other."""
    reach: dict[str, set[str]] = {}
    for room in TopologicalSorter(rooms).static_order():
        reach[room] = {room}.union(*(reach[other] for other in rooms[room]))
    return reach


def _sources(project: Path, *directories: str) -> Iterator[tuple[Path, str]]:
    paths = {path for directory in directories for path in (project / directory).rglob("*")}
    for path in sorted(paths):
        if path.suffix in (".c", ".cpp", ".h", ".hpp"):
            yield path.relative_to(project), path.read_text()


def _place(file: Path, text: str, position: int) -> str:
    return f"{file}:{text.count(chr(10), 0, position) + 1}"


def wrong_includes(project: Path, rooms: Rooms = ROOMS) -> Iterator[str]:
    reach = _reach(rooms)
    for file, text in _sources(project, *rooms):
        room = str(file.parent)
        if room not in reach:
            yield f"{file}: {room}/ is no room; list it in tools/develop/conventions.py"
            continue
        for match in INCLUDE.finditer(text):
            names = (os.path.normpath(f"{start}/{match[1]}") for start in (room, *SEARCHED))
            found = next((name for name in names if (project / name).is_file()), None)
            if found and os.path.dirname(found) not in reach[room]:
                yield f"{_place(file, text, match.start())}: {room}/ may not include {found}"


def silent_refusals(project: Path) -> Iterator[str]:
    for file, text in _sources(project, "core", "hw/mlx5"):
        for match in SILENT_REFUSAL.finditer(text):
            yield f"{_place(file, text, match.end())}: say why, with REFUSE"
