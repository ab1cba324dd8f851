# SPDX-License-Identifier: GPL-2.0
"""Directories of a kernel's source, built as modules for the guest's kernel, which has them too."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from . import builds, cache
from .builds import Workspace
from .kernels import Kernel
from .report import LabError
from .root import Root

MLX5_IB = "drivers/infiniband/hw/mlx5"
IB_CORE = "drivers/infiniband/core"
MLX5_CORE = "drivers/net/ethernet/mellanox/mlx5/core"
# These headers come from the tree. No symbol version shows that a module was built of other headers
# than the one that it calls, so a change to one rebuilds the modules that own its structures.
HEADERS = {
    "include/linux/mlx5": (MLX5_CORE, MLX5_IB),
    "include/rdma": (IB_CORE, MLX5_IB),
    "include/uapi/rdma": (IB_CORE, MLX5_IB),
}
# These describe only what firmware or processes see.
NOT_SHARED = re.compile(r"mlx5_ifc\w*\.h|mlx5[-_](abi|user\w*)\.h")
OUTWARD_INCLUDE = re.compile(rb'^#include "(\.\./[^"]*)"', re.MULTILINE)


def top_of(directory: Path) -> Path | None:
    """The kernel tree that it lies in, if any."""
    signs = ("Kbuild", "Makefile", "include/rdma")
    places = (directory, *directory.parents)
    return next((each for each in places if all((each / sign).exists() for sign in signs)), None)


def module_places(kernel: Kernel) -> list[Path]:
    """Of each module, beneath /lib/modules/RELEASE."""
    lines = (kernel.modules / "modules.dep").read_text().splitlines()
    return [Path(line.partition(":")[0]) for line in lines]


def module_directories(kernel: Kernel) -> set[str]:
    return {str(Path(*place.parent.parts[1:])) for place in module_places(kernel)}


def owners(header: Path) -> tuple[str, ...]:
    """The directories to build when this header of the tree has changed."""
    if str(header.parent) not in HEADERS:
        return ()
    return (MLX5_IB,) if NOT_SHARED.fullmatch(header.name) else HEADERS[str(header.parent)]


def _changed_headers(top: Path, kernel: Kernel) -> Iterator[Path]:
    for file in builds.source_files(HEADERS, top):
        original = kernel.source / file
        if original.exists() and original.read_bytes() != (top / file).read_bytes():
            yield file


def sources(top: Path, directories: Iterable[str]) -> list[str]:
    """With the headers, and with files that the directories include from their neighbours."""
    names = [*directories]
    for file in builds.source_files(directories, top):
        for name in OUTWARD_INCLUDE.findall((top / file).read_bytes()):
            names.append(os.path.normpath(file.parent / os.fsdecode(name)))
    return [name for name in dict.fromkeys([*names, *HEADERS]) if not name.startswith("..")]


def _check(top: Path, directories: list[str], kernel: Kernel) -> None:
    if kernel.vendor:
        raise LabError("--module cannot replace a module of --ofa-dir; rebuild that stack")
    makefile = (top / "Makefile").read_text(errors="replace")
    series = ".".join(re.findall(r"^(?:VERSION|PATCHLEVEL) = (\d+)", makefile, re.MULTILINE))
    if not re.match(rf"{re.escape(series)}\b", kernel.release):
        remedy = "give --kernel, or get its tree with: planar-lab source DIR"
        raise LabError(f"{top} is Linux {series}, and the guest has {kernel.release}; {remedy}")
    if absent := sorted(set(directories) - module_directories(kernel)):
        raise LabError(f"Linux {kernel.release} has no module from {top / absent[0]}")


@contextlib.contextmanager
def workspace(
    root: Root, kernel: Kernel, top: Path, named: list[str]
) -> Iterator[tuple[Kernel, Workspace]]:
    """Also gives the kernel as these modules see it, with the tree's headers before its own."""
    _check(top, named, kernel)
    implied = [each for header in _changed_headers(top, kernel) for each in owners(header)]
    wanted = {*named, *implied}
    # Kbuild descends by itself.
    directories = sorted(each for each in wanted if not wanted & set(map(str, Path(each).parents)))
    inputs = (root.entry.name, kernel.build, kernel.make_variables)
    with builds.workspace("in-tree", inputs, sources(top, directories), top, _owner(top)) as space:
        space.put(Path("Kbuild"), "".join(f"obj-m += {each}/\n" for each in directories).encode())
        headers = space.path / "include"
        variables = (
            f"NOSTDINC_FLAGS=-nostdinc -I{headers} -I{headers}/uapi",
            f"rdma_headers={headers}",
        )
        yield replace(kernel, make_variables=(*kernel.make_variables, *variables)), space


def _owner(top: Path) -> Path:
    """A series patches a copy in the cache, whose build is kept for the checkout's next series."""
    return cache.PROJECT if top.is_relative_to(cache.directory()) else top
