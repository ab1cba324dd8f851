# SPDX-License-Identifier: GPL-2.0
"""Kernel headers of another Debian suite or architecture, and the compilers that go with them."""

from dataclasses import replace
from pathlib import Path

from lab import cache, kernels, packages, processes
from lab.kernels import Kernel
from lab.root import Root

COMPILERS = ("g++-12", "g++-aarch64-linux-gnu")
ARM64 = ("ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-")

# Unpacked, not installed: they depend on a kernel image and compilers of their own.
FETCH = r"""
cd "$1"
mkdir -p apt/partial
sed -n "s/^\(deb .*\) trixie main.*/\1 $2 main/p" /etc/apt/sources.list >apt.list
apt="-o Dir::Etc::SourceList=$PWD/apt.list -o Dir::Etc::SourceParts=- -o APT::Sandbox::User=root
    -o Dir::State::Lists=$PWD/apt -o Dir::Cache=$PWD/apt -o APT::Architectures=amd64,$3
    -o Dir::State::status=/dev/null"
needs() {
    apt-cache $apt depends --important "$1" | grep -oE 'linux-(headers|kbuild)-[0-9][^:> ]*'
}
apt-get $apt update
headers=$(needs "linux-headers-$3:$3" | head -n 1)
apt-get $apt download "$headers:$3" $(needs "$headers:$3" | grep -vxF "$headers" | sort -u)
for package in ./*.deb; do dpkg-deb --extract "$package" .; done
sed -i "s|/usr/src/|$PWD/usr/src/|" "usr/src/$headers/Makefile"
rm -r apt apt.list ./*.deb
"""


def _fetch(root: Root, suite: str, architecture: str) -> Kernel:
    def make(entry: Path) -> None:
        argv = ["sh", "-ec", FETCH, "sh", str(entry), suite, architecture]
        processes.run("fetching kernel headers", root.sandbox.online(argv, writable=[entry]))

    entry = cache.entry(f"headers-{suite}-{architecture}", make, cache.GIB)
    build = next(entry.glob(f"usr/src/linux-headers-*-{architecture}"))
    return replace(
        kernels.debian(packages.add(root, COMPILERS)),
        release=build.name.removeprefix("linux-headers-"),
        build=build,
    )


def arm64(root: Root) -> Kernel:
    """Only for building against, like the others."""
    return replace(_fetch(root, "trixie", "arm64"), make_variables=ARM64)


def too_old(root: Root) -> Kernel:
    return _fetch(root, "bookworm", "amd64")


def with_gxx_12(root: Root) -> Kernel:
    return replace(kernels.debian(packages.add(root, COMPILERS)), make_variables=("CXX=g++-12",))
