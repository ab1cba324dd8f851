# SPDX-License-Identifier: GPL-2.0
"""One guest's private directory, with its own copy of everything that it boots and loads."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import backports, builds, cache, cross, initramfs, kernel_tree, kernels, packages
from . import root as roots
from . import given_modules, in_tree, vendor
from .options import Options
from .report import LabError, say

READ_AT_BOOT = {"kernel", "initramfs", "the list of replaced modules"}


@contextlib.contextmanager
def scratch_directory() -> Iterator[Path]:
    """Also removes those of labs that were killed outright: nobody holds their lock."""
    with contextlib.ExitStack() as stack:
        with cache.lock("running", quiet=True):
            parent = cache.workspace("running")
            for other in parent.iterdir():
                with contextlib.suppress(OSError), _held(other):
                    cache.remove(other)
            path = Path(tempfile.mkdtemp(dir=parent))
            stack.enter_context(_held(path))
        stack.callback(cache.remove, path)
        yield path


@contextlib.contextmanager
def _held(directory: Path) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


class Workbench:
    def __init__(self, path: Path, options: Options) -> None:
        self.path = path
        self.options = options
        self.shares = options.shares()
        self.modules = path / "modules"
        self.kernel_modules = path / "kernel-modules"
        self.given = path / "given-modules"  # those of --module
        self.replaced: dict[str, Path] = {}  # the kernel's own have these places
        self.added: list[str] = []
        self.partitions = path / "partitions.conf"
        if options.partitions is not None:
            self.partitions.write_text(options.partitions, encoding="utf-8")
        self.root = roots.prepare()
        self.kernel = self._kernel()
        self.built_against = self.kernel  # as our modules see it
        if options.iommu and "CONFIG_INTEL_IOMMU" not in kernels.read_config(self.kernel.config):
            raise LabError("--iommu needs an amd64 kernel with CONFIG_INTEL_IOMMU")
        self.tools = cross.tools_root(self.root, options.arch)  # they understand the guest's code
        builds.tools(self.root, path, [builds.SIM], top=options.sources)
        builds.tools(self.root, path, [builds.AGENT], options.arch, options.sources)
        self.disk = self._guest_root().image(self.root.sandbox)
        self._stock()

    def _kernel(self) -> kernels.Kernel:
        options = self.options
        kernel = kernel_tree.resolve(self.root, options.kernel, options.arch)
        if not options.ofa_dir:
            return kernel
        return vendor.stack(cross.tools_root(self.root, options.arch), kernel, options.ofa_dir)

    def _guest_root(self) -> roots.Root:
        options = self.options
        if not options.arch.is_native:
            return cross.guest_root(self.root, options.arch, options.package)
        return packages.add(backports.root_for(self.root, options.kernel), options.package)

    @property
    def has_our_modules(self) -> bool:
        """Nothing of ours is built against a user's tree unless it is to be loaded."""
        options = self.options
        if options.driver in ("planar", "kunit") or given_modules.outside_a_kernel(options.module):
            return True
        return "/" not in options.kernel and not options.module

    def _build_our_modules(self, kernel: kernels.Kernel, beneath: list[Path]) -> None:
        try:
            self.built_against = builds.with_gcov(kernel) if self.options.coverage else kernel
            builds.modules(self.tools, self.built_against, self.modules, self.options, beneath)
        except LabError as error:
            if self.options.driver != "stock" or self.options.module:
                raise
            say(f"warning: {error}, so planarctl cannot switch to them")

    def _build_modules(self) -> None:
        options = self.options
        kernel, beneath = given_modules.build_in_tree(
            self.tools, self.kernel, options.module, self.given
        )
        if self.has_our_modules:
            self._build_our_modules(kernel, beneath)
        built = list(beneath)
        for each in given_modules.outside_a_kernel(options.module):
            built += given_modules.build_outside(
                self.tools, kernel, each, self.modules, options.sources, self.given
            )
        if names := [initramfs.module_name(file) for file in built]:
            places = {
                initramfs.module_name(each): each for each in in_tree.module_places(self.kernel)
            }
            self.replaced = {name: places[name] for name in names if name in places}
            self.added = [name for name in names if name not in places]

    def _link_kernel_modules(self) -> None:
        self.kernel_modules.mkdir(exist_ok=True)
        for old in self.kernel_modules.iterdir():  # the guest has the directory itself mounted
            cache.remove(old)
        shutil.copytree(
            self.kernel.modules,
            self.kernel_modules,
            symlinks=True,
            copy_function=os.link,
            dirs_exist_ok=True,
        )
        for name, place in self.replaced.items():
            (self.kernel_modules / place).unlink()
            os.link(self.given / f"{name}.ko", self.kernel_modules / place)

    def _stock(self, boot_files: bool = True) -> None:
        self._build_modules()
        if self.kernel.brings_modules:
            self._link_kernel_modules()
        if boot_files:
            shutil.copyfile(self.kernel.image, self.path / "kernel")
            (self.path / "initramfs").write_bytes(
                initramfs.build(self.path / "planar-guest", self.kernel.modules)
            )

    def _fingerprints(self) -> dict[str, bytes]:
        files = list(self.modules.glob("*.ko")) if self.options.driver == "planar" else []
        files += self.modules.glob("planar_core.ko") if self.added else []
        files += self.given.glob("*.ko")
        if self.kernel.brings_modules:
            files += self.kernel_modules.rglob("*.ko")
            files += [self.path / "kernel", self.path / "initramfs"]
        return {
            initramfs.module_name(file): hashlib.sha1(file.read_bytes()).digest() for file in files
        }

    def rebuild(self) -> set[str]:
        """Returns which modules changed, and those of READ_AT_BOOT."""
        before, replaced = self._fingerprints(), set(self.replaced)
        self.kernel = self._kernel()
        self._stock(boot_files=self.kernel.is_tree)
        changed = {
            name for name, value in self._fingerprints().items() if before.get(name) != value
        }
        return changed | (
            {"the list of replaced modules"} if set(self.replaced) != replaced else set()
        )

    def symbol_file(self, module: str | None) -> Path | None:
        """The best file that there is for a module, or for the kernel itself."""
        if module is None:
            candidates = [self.kernel.build / "vmlinux"] if self.kernel.is_tree else []
        elif module in (*self.replaced, *self.added):
            candidates = [self.given / builds.WITH_SYMBOLS / f"{module}.ko"]
        elif self.kernel.vendor and module in (theirs := vendor.modules(self.kernel.vendor)):
            candidates = [theirs[module]]
        else:
            candidates = [self.modules / builds.WITH_SYMBOLS / f"{module}.ko"]
            for path in initramfs.with_dependencies(self.kernel.modules, [module])[-1:]:
                if self.kernel.is_tree:
                    path = self.kernel.build / path.relative_to(self.kernel.modules / "kernel")
                candidates.append(path)
        return next((path for path in candidates if path.suffix != ".xz" and path.exists()), None)
