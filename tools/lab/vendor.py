# SPDX-License-Identifier: GPL-2.0
"""A vendor's RDMA stack, whose modules take the place of the kernel's."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from . import cache, kernels, processes
from .kernels import Kernel
from .processes import Argv
from .report import LabError
from .root import Root

NEEDED = ("ib_core", "ib_uverbs", "ib_umad", "mlx5_core")
SETTINGS = "configure.mk.kernel"


def modules(directory: Path) -> dict[str, Path]:
    """By Kbuild's list, since the stack's configure script leaves trial modules behind."""
    order = directory / "modules.order"
    lines = order.read_text(errors="replace").splitlines() if order.is_file() else []
    # The list names the place where the stack was built, from which it may have been moved.
    built_in = kernels.read_config(directory / SETTINGS).get("CWD", "") if lines else ""
    files = [(directory / line.removeprefix(f"{built_in}/")).with_suffix(".ko") for line in lines]
    return {file.stem: file for file in files if file.is_file()}


def stack(root: Root, kernel: Kernel, directory: Path) -> Kernel:
    """That kernel, with the stack installed as its packages would."""
    if not (directory / SETTINGS).is_file():
        raise LabError(f"{directory} is not a vendor's stack that was built: it lacks {SETTINGS}")
    if (release := kernels.read_config(directory / SETTINGS).get("KVERSION")) != kernel.release:
        raise LabError(f"{directory} was built for Linux {release}, not {kernel.release}")
    files = modules(directory)
    if missing := [name for name in NEEDED if name not in files]:
        raise LabError(f"{directory} has no {missing[0]}.ko; name the tree in which it was built")

    prefix = f"vendor-{cache.key(directory, kernel.modules)}"

    def make(entry: Path) -> None:
        for older in set(entry.parent.glob(f"{prefix}-{'?' * 12}")) - {entry}:
            cache.remove(older)  # running guests hold links of their own
        target = entry / "lib/modules" / kernel.release
        shutil.copytree(kernel.modules, target, symlinks=True)
        (target / "updates").mkdir(exist_ok=True)
        copies = [shutil.copy(file, target / "updates") for file in files.values()]
        strip: Argv = ["strip", "--strip-debug", *copies]
        depmod: Argv = ["depmod", "--basedir", entry, kernel.release]
        for argv in (strip, depmod):
            processes.run(f"installing {directory}", root.sandbox.command(argv, writable=[entry]))

    inputs = [*files.values(), *sorted(kernel.modules.rglob("*.ko")), kernel.image]
    key = cache.key([(file, os.stat(file).st_mtime_ns) for file in inputs])
    installed = cache.entry(f"{prefix}-{key}", make) / "lib/modules" / kernel.release
    return replace(kernel, modules=installed, vendor=directory)
