# SPDX-License-Identifier: GPL-2.0
"""--module: builds the user's directories in the cache, and leaves them untouched."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from . import builds, in_tree
from .builds import Workspace
from .kernels import Kernel
from .report import LabError, show
from .root import Root


def dependencies(module: Path) -> list[str]:
    found = re.search(rb"\0depends=([\w,-]*)\0", module.read_bytes())
    return re.findall(r"\w+", found[1].decode().replace("-", "_")) if found else []


def outside_a_kernel(directories: Iterable[Path]) -> list[Path]:
    return [each for each in directories if not in_tree.top_of(each)]


def _hand_out(root: Root, space: Workspace, into: Path) -> list[Path]:
    order = space.path / "modules.order"
    lines = order.read_text().splitlines() if order.exists() else []
    modules = [(space.path / line).with_suffix(".ko") for line in lines]
    for module in modules:
        builds.hand_out(root, module, into)
    return modules


def build_in_tree(
    root: Root, kernel: Kernel, directories: Iterable[Path], into: Path
) -> tuple[Kernel, list[Path]]:
    """Returns the kernel against which other modules must now be built, and the new modules."""
    tops = {each: top for each in directories if (top := in_tree.top_of(each))}
    if not tops:
        return kernel, []
    top, *others = dict.fromkeys(tops.values())
    if others:
        raise LabError(f"--module names directories of two kernels: {top} and {others[0]}")
    names = [str(each.relative_to(top)) for each in tops]
    with in_tree.workspace(root, kernel, top, names) as (patched, space):
        what = ", ".join(names)
        if warnings := builds.build_modules(patched, space, what=what):
            show(warnings)
        symbols = f"MORE_SYMBOLS={space.path / builds.SYMVERS}"
        patched = replace(patched, make_variables=(*patched.make_variables, symbols))
        return patched, _hand_out(root, space, into)


def build_outside(
    root: Root, kernel: Kernel, directory: Path, ours: Path, sources: Path, into: Path
) -> list[Path]:
    """`ours` holds Planar's modules, which were built of `sources`."""
    inputs = (root.entry.name, kernel.build, kernel.make_variables, kernel.vendor)
    with builds.workspace("module", inputs, ["."], directory, directory) as space:
        # It gets what `make install` would give it, where Kbuild sees each change.
        installed = Path(".planar")
        for file in builds.source_files(["include", "scripts"], sources):
            space.put(installed / file, (sources / file).read_bytes())
        space.put(installed / builds.SYMVERS, (ours / builds.SYMVERS).read_bytes())
        variable, beneath = f"PLANAR={space.path / installed}", sorted(ours.glob("*.ko"))
        if warnings := builds.build_modules(
            kernel, space, variable, what=directory.name, beneath=beneath
        ):
            show(warnings)
        if not (modules := _hand_out(root, space, into)):
            raise LabError(f"{directory} builds no module")
        return modules
