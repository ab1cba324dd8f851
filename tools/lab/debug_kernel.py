# SPDX-License-Identifier: GPL-2.0
"""Builds the debug kernel from Debian's source: KUnit, KASAN, UBSAN, lockdep and kmemleak."""

import os
from pathlib import Path

from . import cache, processes
from .processes import Argv
from .report import say
from .root import Root

FRAGMENTS = [cache.DATA / "lab.config", cache.DATA / "debug.config"]
SPACE = 3 * cache.GIB

# It leaves the package in $1, and keeps apt's lists there, since the root is read-only.
DOWNLOAD = """
cd "$1"
apt="-o Dir::State::Lists=$PWD/apt -o Dir::Cache=$PWD/apt -o APT::Sandbox::User=root"
mkdir -p apt/partial
apt-get $apt update
apt-get $apt download "{package}"
"""
FETCH = f"""{DOWNLOAD.format(package="linux-source-6.12")}
dpkg-deb --fsys-tarfile ./*.deb | tar -xO ./usr/src/linux-source-6.12.tar.xz >linux.tar.xz
tar -xf linux.tar.xz --strip-components=2 --wildcards '*/scripts/checkpatch.pl' \
    '*/scripts/spelling.txt' '*/scripts/const_structs.checkpatch'
rm -r apt ./*.deb
"""

# What is left out is a third of the tree: register maps of graphics cards, and device trees.
BUILD = """
jobs=$1 archive=$2; shift 2
mkdir linux; cd linux
tar -xf "$archive" --no-same-owner --strip-components=1 \
    --exclude=drivers/gpu/drm/amd/include --exclude='arch/*/boot/dts'
make O=build tinyconfig
scripts/kconfig/merge_config.sh -m -O build build/.config "$@"
make O=build olddefconfig
make O=build -j"$jobs" bzImage modules
"""


def source(root: Root) -> Path:
    """Holds linux.tar.xz, and beside it checkpatch.pl."""

    def make(entry: Path) -> None:
        command = root.sandbox.online(["sh", "-ec", FETCH, "sh", entry], writable=[entry])
        processes.run("fetching Linux's source", command)

    return cache.entry("linux-source-6.12", make, cache.GIB)


def prepare(root: Root) -> Path:
    """Returns the kernel's build directory, which lies inside its source tree."""
    compiler = (root.path / "usr/bin/gcc").resolve().name
    name = f"debug-{cache.key([path.read_text() for path in FRAGMENTS], compiler)}"

    def make(entry: Path) -> None:
        say("building the debug kernel (once; about 20 minutes on two cores)")
        archive = source(root) / "linux.tar.xz"
        argv: Argv = ["sh", "-ec", BUILD, "sh", str(os.cpu_count()), archive, *FRAGMENTS]
        command = root.sandbox.command(argv, writable=[entry], cwd=entry)
        processes.run("building the debug kernel", command)

    return cache.entry(name, make, SPACE) / "linux/build"
