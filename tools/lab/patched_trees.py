# SPDX-License-Identifier: GPL-2.0
"""The copy that a series is applied to: of Planar, or of as much of a kernel as it needs."""

import contextlib
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from . import builds, cache, in_tree, kernel_source, kernel_tree
from .builds import Workspace
from .kernels import Kernel
from .options import Options
from .patches import Patch
from .report import LabError, ToolFailed, printable
from .root import Root
from .workbench import Workbench

COMPILED = re.compile(r".*\.[chS]|Makefile|Kbuild")
ONLY_OURS = ("core", "shim", "hw", "kunit", "docs", "examples")
NOT_IN_THE_KERNEL = ("tools", "Documentation", "samples")
SPARSE_FINDING = re.compile(r"^(\S+?):\d+:\d+: ((?:warning|error): .*)", re.MULTILINE)


class SparseFailed(ToolFailed):
    """sparse gave up on sources that the compiler took."""


@dataclass(frozen=True)
class Tree:
    base: Path
    names: list[str]  # what is copied of it
    directories: list[str]  # a kernel's, which are built as modules
    is_ours: bool

    def copy_to(self, top: Path, also: Iterable[Path]) -> None:
        cache.remove(top)
        top.mkdir()
        for file in dict.fromkeys([*builds.source_files(self.names, self.base), *also]):
            if (self.base / file).is_file():
                (top / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.base / file, top / file)

    def options(self, given: Options, top: Path) -> Options:
        if self.is_ours:
            return replace(given, sources=top)
        return replace(given, module=(*given.module, *(top / each for each in self.directories)))

    @contextlib.contextmanager
    def _workspace(self, bench: Workbench, top: Path) -> Iterator[tuple[Kernel, Workspace]]:
        if self.is_ours:
            with builds.modules_workspace(bench.tools, bench.built_against, top) as space:
                yield bench.built_against, space
        else:
            with in_tree.workspace(bench.tools, bench.kernel, top, self.directories) as both:
                yield both

    def sparse(self, bench: Workbench, top: Path, files: Iterable[Path]) -> Counter[str] | None:
        """Of those that are C and were built, if any. A finding is the same on another line."""
        with self._workspace(bench, top) as (kernel, space):
            objects = [
                each.with_suffix(".o")
                for each in files
                if each.suffix == ".c" and (top / each).exists()
            ]
            if not (targets := [str(each) for each in objects if (space.path / each).exists()]):
                return None
            command = builds.kbuild(kernel, space, "--keep-going", "C=2", *targets)
            done = subprocess.run(
                command, capture_output=True, text=True, errors="replace", check=False
            )
            text = done.stderr.replace(f"{space.path}/", "")
        if done.returncode:
            raise SparseFailed("running sparse failed", text)
        return Counter(printable(f"{file}: {what}") for file, what in SPARSE_FINDING.findall(text))


def _is_only_the_kernels(file: Path) -> bool:
    """Linux has `include` and `tools` too, but other directories in them."""
    depth = 2 if file.parts[0] in ("include", "tools") else 1
    return not (cache.PROJECT / Path(*file.parent.parts[:depth])).is_dir()


def _directories(base: Path, kernel: Kernel, patch: Patch) -> Iterator[str]:
    """Those whose modules the patch changes."""
    modular = in_tree.module_directories(kernel)
    for file in patch.files:
        if not COMPILED.fullmatch(file.name) or file.parts[0] in NOT_IN_THE_KERNEL:
            continue
        makers = (each for each in file.parents if (base / each / "Makefile").exists())
        owners = in_tree.owners(file) or [str(next(makers, "."))]
        if not modular.issuperset(owners):
            where = f"{printable(str(file))}, which is in no module of Linux {kernel.release}"
            raise LabError(
                f"{patch} changes {where}; apply it to a tree, and give that to --kernel"
            )
        yield from owners


def for_series(root: Root, options: Options, base: Path | None, patches: list[Patch]) -> Tree:
    if base:
        is_ours = in_tree.top_of(base) != base
        if is_ours and not (base / "include/planar").is_dir():
            raise LabError(f"{base} is the top of neither a kernel's tree nor Planar's")
    else:
        files = [file for patch in patches for file in patch.files]
        is_ours = not any(map(_is_only_the_kernels, files)) or any(
            file.parts[0] in ONLY_OURS for file in files
        )
    if is_ours:
        names = [*builds.MODULE_SOURCES, *builds.TOOL_SOURCES]
        return Tree(base or cache.PROJECT, names, [], True)
    kernel = kernel_tree.resolve(root, options.kernel, options.arch)
    if not base:
        base = kernel.source if "/" in options.kernel else kernel_source.unpacked(root, options)[0]
    named = sorted({each for patch in patches for each in _directories(base, kernel, patch)})
    directories = named or [in_tree.MLX5_IB]
    # A header in which the base already differs brings in its owners.
    possible = [*directories, in_tree.MLX5_IB, in_tree.IB_CORE, in_tree.MLX5_CORE]
    names = ["Kbuild", "Makefile", *in_tree.sources(base, possible)]
    return Tree(base, names, directories, False)
