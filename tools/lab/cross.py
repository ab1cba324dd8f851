# SPDX-License-Identifier: GPL-2.0
"""--arch arm64: a root whose programs build and run such a guest, and the guest's own root."""

from collections.abc import Iterable
from pathlib import Path

from . import cache, packages, processes, relocated
from .arch import Arch
from .report import LabError, say
from .root import Root, listed_packages

INSTALL_TOOLS = """
apt="$as_root apt-get -o APT::Sandbox::User=root"
$apt update
$apt install --yes --no-install-recommends g++-aarch64-linux-gnu binutils-multiarch gdb-multiarch
$apt install --yes --no-install-recommends --target-release trixie-backports qemu-system-arm
apt-get clean
"""
UNPACK = (cache.DATA / "unpack-arm64.sh").read_text()
# The lab builds its programs against these libraries, and planarctl looks for a compiler.
FOR_BUILDING = ("g++", "libgtest-dev")


def tools_root(base: Root, arch: Arch) -> Root:
    if arch.is_native:
        return base

    def make(entry: Path) -> None:
        say(f"adding a compiler and QEMU for {arch.name} (once)")
        packages.extend(base, Root(entry), INSTALL_TOOLS, [])

    name = f"root-{cache.key(base.entry.name, INSTALL_TOOLS)}-for-{arch.name}"
    return Root(cache.entry(name, make, cache.GIB))


def guest_root(base: Root, arch: Arch, more: Iterable[str] = ()) -> Root:
    """None of its programs runs on the host."""
    if files := [each for each in more if "/" in each]:
        raise LabError(f"an {arch.name} guest takes only Debian's packages, not {files[0]}")
    names = sorted({*listed_packages("guest-packages.txt"), *FOR_BUILDING, *more})

    def make(entry: Path) -> None:
        say(f"making an {arch.name} root (once; a few minutes)")
        argv = ["sh", "-c", UNPACK, "sh", str(entry), *names]
        with packages.naming_the_unknown():
            processes.run("unpacking the root", base.sandbox.online(argv, writable=[entry]))
        relocated.make_links_relative(Root(entry).path)

    name = f"root-{cache.key(base.entry.name, UNPACK, names)}-{arch.name}"
    return Root(cache.entry(name, make, 3 * cache.GIB))
