# SPDX-License-Identifier: GPL-2.0
"""A kernel built from source: brought up to date, checked, and its modules made ready to load."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from . import cache, cross, debug_kernel, kernels, processes
from .arch import AMD64, ARM64, BY_NAME, Arch
from .kernels import Kernel
from .options import DEBIAN_KERNEL
from .report import LabError, say
from .root import Root
from .sandbox import Sandbox

FRAGMENT = cache.DATA / "lab.config"
ALWAYS_MODULES = ("CONFIG_MLX5_CORE", "CONFIG_MLX5_INFINIBAND")
X86_ONLY = re.compile(r"CONFIG_(ACPI|SERIAL_8250\w*)")
ARM64_ONLY = ("CONFIG_PCI_HOST_GENERIC", "CONFIG_SERIAL_AMBA_PL011_CONSOLE")
BUILTIN_LISTS = ("modules.order", "modules.builtin", "modules.builtin.modinfo")


def resolve(root: Root, name: str, arch: Arch = AMD64) -> Kernel:
    """`name` is what --kernel was given."""
    if DEBIAN_KERNEL.fullmatch(name):
        return kernels.debian(root, name, arch)
    tools = cross.tools_root(root, arch)
    if name == "debug":
        if not arch.is_native:
            raise LabError(f"the debug kernel is for amd64; with {arch.name}, name another")
        return _install_modules(root, _describe(root, debug_kernel.prepare(root), arch))
    kernel = _describe(tools, Path(name), arch)
    _check_config(kernel.config)
    with cache.lock(f"tree-{cache.key(name)}"):
        say(f"running make in {name}")
        targets = [f"-j{os.cpu_count()}", kernel.image.name, "modules"]
        processes.run(f"building {name}", kernel.make(targets, [kernel.build]))
    _check_config(kernel.config)  # another commit's Kconfig may have dropped an option
    return _install_modules(tools, kernel)


def missing_options(config: dict[str, str]) -> list[str]:
    needed = kernels.read_config(FRAGMENT)
    if ARM64.config_option in config:  # a device tree takes ACPI's place, and the UART is another
        needed = {each: value for each, value in needed.items() if not X86_ONLY.fullmatch(each)}
        needed |= dict.fromkeys(ARM64_ONLY, "y")
    return [
        f"{option}={wanted}"
        for option, wanted in needed.items()
        if config.get(option) not in (wanted, wanted if option in ALWAYS_MODULES else "y")
    ]


def _check_config(path: Path) -> None:
    if missing := missing_options(kernels.read_config(path)):
        raise LabError(f"{path} lacks {' '.join(missing)}; merge {FRAGMENT} into it")


def _describe(root: Root, build: Path, arch: Arch) -> Kernel:
    config = build / ".config"
    if not config.is_file():
        raise LabError(f"{build} has no .config; for an O= build, name the output directory")
    source = (build / "source").resolve() if (build / "source").is_symlink() else build
    if not (source / "Kbuild").is_file():
        raise LabError(f"{build} is not a kernel tree, or was never built with O=")
    options = kernels.read_config(config)
    if other := [
        each for each in BY_NAME.values() if each != arch and each.config_option in options
    ]:
        raise LabError(f"{build} is configured for {other[0].name}; give --arch {other[0].name}")
    return Kernel(
        release="",
        build=build,
        source=source,
        config=config,
        image=build / arch.image,
        modules=build,
        toolchain=_toolchain(root, build, options, arch),
        arch=arch,
        is_tree=True,
        make_variables=("LLVM=1",) if "CONFIG_LD_IS_LLD" in options else (),
    )


def _toolchain(root: Root, build: Path, options: dict[str, str], arch: Arch) -> Sandbox | None:
    """Another compiler than the tree's own would rebuild all of it, and again for its owner."""
    configured_with = options.get("CONFIG_CC_VERSION_TEXT", "").strip('"')
    compiler = "clang" if "CONFIG_CC_IS_CLANG" in options else "gcc"
    compiler = compiler if arch.is_native else f"{arch.triplet}-{compiler}"
    if build.is_relative_to(cache.directory()) or not shutil.which(compiler):
        return root.sandbox
    version = subprocess.run([compiler, "--version"], capture_output=True, text=True, check=False)
    return None if version.stdout.partition("\n")[0] == configured_with else root.sandbox


def _install_modules(root: Root, kernel: Kernel) -> Kernel:
    """Like `make modules_install`, but only for those that changed."""
    release = (kernel.build / "include/config/kernel.release").read_text().strip()
    name = f"installed-{cache.key(kernel.build)}"
    with cache.lock(name):
        base = cache.workspace(name)
        target = base / "lib/modules" / release
        for other in set(base.glob("lib/modules/*")) - {target}:
            cache.remove(other)
        order = (kernel.build / "modules.order").read_text().split()
        sources = {
            target
            / "kernel"
            / Path(line).with_suffix(".ko"): kernel.build
            / Path(line).with_suffix(".ko")
            for line in order
        }
        sources |= {target / file: kernel.build / file for file in BUILTIN_LISTS}
        for gone in set(target.rglob("*.ko")) - set(sources):
            gone.unlink()
        index = target / "modules.dep"
        for path, source in sources.items():
            if not path.exists() or path.stat().st_mtime_ns != source.stat().st_mtime_ns:
                index.unlink(missing_ok=True)
                _install(root, source, path)
        if not index.exists():
            depmod = root.sandbox.command(["depmod", "--basedir", base, release], writable=[base])
            processes.run("indexing the modules", depmod)
    return replace(kernel, release=release, modules=target)


def _install(root: Root, source: Path, path: Path) -> None:
    """Replaces the file and never rewrites it: running guests hold links to the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    fresh = path.with_suffix(".new")
    shutil.copyfile(source, fresh)
    if path.suffix == ".ko":
        strip = root.sandbox.command(["strip", "--strip-debug", fresh], writable=[path.parent])
        processes.run(f"installing {path.name}", strip)
    shutil.copystat(source, fresh)
    fresh.replace(path)
