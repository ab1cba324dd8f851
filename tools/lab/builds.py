# SPDX-License-Identifier: GPL-2.0
"""Builds the modules and the lab's own programs in the cache, leaving the checkout untouched."""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from . import cache, cross, kernels, processes
from .arch import AMD64, Arch
from .kernels import Kernel
from .options import Options
from .processes import Argv
from .report import BuildFailed, LabError, ToolFailed, say, show
from .root import Root

MODULE_SOURCES = ("Kbuild", "include", "shim", "core", "hw", "kunit", "scripts")
TOOL_SOURCES = ("tools", "scripts/mlx5-ifc.sh")
SOURCE = re.compile(
    r"(?!.*\.mod\.c$)(Kbuild|Makefile|CMakeLists\.txt|[^.].*\.(c|cpp|h|hpp|sh|awk|mk))"
)
WITH_SYMBOLS = "symbols"  # beside the modules that a guest loads
SYMVERS = "Module.symvers"
CHECKOUT = "checkout"  # in a workspace, a link to its owner
VERSIONS_KEPT = 16  # of each program
JOBS = f"-j{os.cpu_count()}"


@dataclass(frozen=True)
class Program:
    """A target of tools/CMakeLists.txt."""

    output: str  # its path in CMake's build directory
    sources: tuple[str, ...]  # it is built again when one of these changes

    @property
    def name(self) -> str:
        return Path(self.output).name


SIM = Program(
    "sim/planar-sim", ("tools/sim/CMakeLists.txt", "tools/sim/src", "scripts/mlx5-ifc.sh")
)
AGENT = Program("planar-guest", ("tools/guest",))


def source_files(names: Iterable[str], top: Path = cache.PROJECT) -> list[Path]:
    paths = [top / name for name in names]
    files = [file for path in paths for file in (path, *path.rglob("*"))]
    chosen = [file for file in files if SOURCE.fullmatch(file.name) and file.is_file()]
    return sorted(
        file.relative_to(top) for file in chosen if "generated" not in file.relative_to(top).parts
    )


def _contents(names: Iterable[str], top: Path) -> list[tuple[Path, bytes]]:
    return [(file, (top / file).read_bytes()) for file in source_files(names, top)]


class Workspace:
    """A copy of some sources, in which a file is new exactly if its content changed.

    Neither an old date nor a build that was interrupted can then leave a stale result.
    """

    def __init__(self, path: Path, sources: Iterable[str], top: Path = cache.PROJECT) -> None:
        self.path, self._top = path, top
        files = source_files(sources, top)
        listing = path / "sources"
        known = listing.read_text().splitlines() if listing.exists() else []
        for gone in set(map(Path, known)) - set(files):
            self._outdate(path / gone).unlink(missing_ok=True)
        listing.write_text("".join(f"{file}\n" for file in files))
        for file in files:
            self.put(file, (top / file).read_bytes())

    def put(self, name: Path, content: bytes) -> None:
        file = self.path / name
        if not file.exists() or file.read_bytes() != content:
            file.parent.mkdir(parents=True, exist_ok=True)
            self._outdate(file).write_bytes(content)

    def _outdate(self, file: Path) -> Path:
        for stamp in self.path.glob("*.built"):
            stamp.unlink()
        return file

    def build(self, what: str, command: Argv, inputs: object = None) -> str:
        """Runs `command` unless it succeeded since the sources and `inputs` last changed."""
        stamp = self.path / f"{cache.key(what, inputs)}.built"
        if stamp.exists():
            return ""
        say(f"building {what}")
        try:
            output = processes.run(f"building {what}", command)
        except ToolFailed as error:
            raise BuildFailed(str(error), self.as_in_checkout(error.detail)) from None
        stamp.touch()
        return self.as_in_checkout(output)

    def as_in_checkout(self, text: str) -> str:
        return text.replace(f"{self.path}/", f"{self._top}/")


def _forget_vanished_checkouts() -> None:
    for note in [each / CHECKOUT for each in cache.directory().iterdir()]:
        if note.is_symlink() and not note.exists():
            with cache.lock(note.parent.name):
                cache.remove(note.parent)


@contextlib.contextmanager
def workspace(
    kind: str, inputs: object, sources: Iterable[str], top: Path, owner: Path = cache.PROJECT
) -> Iterator[Workspace]:
    """Each checkout has its own, so two never rebuild each other's work or show its source.

    A patched copy borrows its checkout's, so that only what the patch changes is built.
    """
    name = f"{kind}-{cache.key(owner, inputs)}"
    if not (cache.directory() / name).exists():
        _forget_vanished_checkouts()
    with cache.lock(name):
        path = cache.workspace(name)
        if not (path / CHECKOUT).is_symlink():
            (path / CHECKOUT).symlink_to(owner)
        yield Workspace(path, sources, top)


def tools_workspace(
    root: Root, top: Path = cache.PROJECT
) -> contextlib.AbstractContextManager[Workspace]:
    return workspace("tools", root.entry.name, TOOL_SOURCES, top)


def modules_workspace(
    root: Root, kernel: Kernel, top: Path = cache.PROJECT
) -> contextlib.AbstractContextManager[Workspace]:
    inputs = (root.entry.name, kernel.build, kernel.make_variables, kernel.vendor)
    return workspace("modules", inputs, MODULE_SOURCES, top)


def _cross_compiling(root: Root, arch: Arch) -> list[str]:
    settings = {
        "SYSTEM_NAME": "Linux",
        "CXX_COMPILER": f"{arch.triplet}-g++",
        "SYSROOT": cross.guest_root(root, arch).path,
        "FIND_ROOT_PATH_MODE_PROGRAM": "NEVER",
    }
    return [f"-DCMAKE_{name}={value}" for name, value in settings.items()]


def _output_directory(root: Root, arch: Arch) -> str:
    return "out" if arch.is_native else f"out-{cross.guest_root(root, arch).entry.name}"


def build_tools(
    root: Root, space: Workspace, programs: Iterable[Program], arch: Arch = AMD64
) -> None:
    targets, out = [program.name for program in programs], _output_directory(root, arch)
    configure = ["cmake", "-G", "Ninja", "-S", "tools", "-B", out, "-DCMAKE_CXX_FLAGS=-O2"]
    configure += [f"-DMLX5_HEADERS={kernels.debian(root).mlx5_headers}"]
    configure += [] if arch.is_native else _cross_compiling(root, arch)
    build = ["ninja", "-C", out, JOBS, *targets]
    script = f"test -e {out}/build.ninja || {shlex.join(configure)}; {shlex.join(build)}"
    sandbox = cross.tools_root(root, arch).sandbox
    command = sandbox.command(["sh", "-ec", script], writable=[space.path], cwd=space.path)
    space.build(" and ".join(targets), command, (root.entry.name, out))


def _built(root: Root, program: Program, arch: Arch, top: Path) -> Path:
    """Few checkouts change these programs, so all that have the same sources share one build."""
    sources = ("tools/CMakeLists.txt", *program.sources)
    contents, out = _contents(sources, top), _output_directory(root, arch)

    def make(entry: Path) -> None:
        with tools_workspace(root, top) as space:
            if _contents(sources, space.path) != contents:
                raise LabError(f"the sources of {program.name} changed meanwhile; try again")
            build_tools(root, space, [program], arch)
            shutil.copy(space.path / out / program.output, entry)
        _forget_unused(program.name)

    entry = cache.entry(f"{program.name}-{cache.key(root.entry.name, out, contents)}", make)
    os.utime(entry)
    return entry / program.name


def _forget_unused(program: str) -> None:
    entries = cache.directory().glob(f"{program}-{'?' * 12}")
    for entry in sorted(entries, key=os.path.getmtime)[:-VERSIONS_KEPT]:
        cache.remove(entry)


def tools(
    root: Root,
    into: Path,
    programs: Iterable[Program],
    arch: Arch = AMD64,
    top: Path = cache.PROJECT,
) -> None:
    """Hands out copies, so that the next build cannot disturb a running guest."""
    for program in programs:
        (into / program.name).unlink(missing_ok=True)
        shutil.copy(_built(root, program, arch, top), into)


def kbuild(kernel: Kernel, space: Workspace, *arguments: str) -> Argv:
    """`arguments` are variables, and then targets."""
    # Without BTF, which pahole cannot make of C++, the modules keep their full debug information.
    variables = [
        f"M={space.path}",
        f"OFA_DIR={kernel.vendor or ''}",
        "CONFIG_DEBUG_INFO_BTF_MODULES=",
        "CONFIG_DEBUG_INFO=y",
        f"KCPPFLAGS=-fmacro-prefix-map={space.path}/=",
    ]
    if kernel.toolchain:
        variables.append(f"MAKEFILES={cache.PROJECT}/scripts/remember-options.mk")
    return kernel.make(["--silent", JOBS, *variables, *arguments], [space.path])


def build_modules(
    kernel: Kernel,
    space: Workspace,
    *variables: str,
    what: str = "the modules",
    beneath: Iterable[Path] = (),
) -> str:
    """Returns the warnings. `beneath` are other modules, against whose symbols these are built."""
    # A header that we use cannot change without the kernel or one of its modules being rebuilt.
    built = [kernel.image, *kernel.modules.rglob("*.ko")] if kernel.brings_modules else []
    dates = sorted(file.stat().st_mtime_ns for file in (*built, *beneath))
    command = kbuild(kernel, space, *variables, "modules")
    return space.build(f"{what} for {kernel.release}", command, (dates, variables))


def _stripped(root: Root, module: Path) -> Path:
    """Without KVM, a guest takes longer to read the debug information than to load the rest."""
    lean, fresh = module.with_suffix(".lean"), module.with_suffix(".fresh")
    if not lean.exists() or lean.stat().st_mtime_ns != module.stat().st_mtime_ns:
        argv: Argv = ["objcopy", "--strip-debug", "-w", "--strip-unneeded-symbol=__pfx_*"]
        command = root.sandbox.command([*argv, module, fresh], writable=[module.parent])
        processes.run(f"stripping {module.name}", command)
        shutil.copystat(module, fresh)
        fresh.replace(lean)
    return lean


def with_gcov(kernel: Kernel) -> Kernel:
    if "CONFIG_GCOV_KERNEL" not in kernels.read_config(kernel.config):
        raise LabError("--coverage needs a kernel with CONFIG_GCOV_KERNEL, such as --kernel debug")
    return replace(kernel, make_variables=(*kernel.make_variables, "GCOV_PROFILE=y"))


def hand_out(root: Root, module: Path, into: Path) -> None:
    """Copies, so that the next build cannot disturb a running guest."""
    (into / WITH_SYMBOLS).mkdir(parents=True, exist_ok=True)
    name = module.name.replace("-", "_")
    for directory, source in {into: _stripped(root, module), into / WITH_SYMBOLS: module}.items():
        (directory / name).unlink(missing_ok=True)
        shutil.copy2(source, directory / name)


def modules(
    root: Root, kernel: Kernel, into: Path, options: Options, beneath: Iterable[Path] = ()
) -> None:
    with_kunit = options.driver == "kunit"
    with modules_workspace(root, kernel, options.sources) as space:
        variables = ["PLANAR_KUNIT=y"] if with_kunit else []
        if warnings := build_modules(kernel, space, *variables, beneath=beneath):
            show(warnings)
        for name in ("core", "mlx5", "kunit") if with_kunit else ("core", "mlx5"):
            hand_out(root, space.path / f"planar_{name}.ko", into)
        shutil.copy(space.path / SYMVERS, into)
        for note in space.path.rglob("*.gcno") if options.coverage else []:
            directory = into / "notes" / note.parent.relative_to(space.path)
            directory.mkdir(parents=True, exist_ok=True)
            shutil.copy(note, directory)
