# SPDX-License-Identifier: GPL-2.0
"""A kernel and a compiler that are older than the lab's, only for building."""

from dataclasses import replace
from pathlib import Path

from lab import cache, kernels, packages, processes
from lab.kernels import Kernel
from lab.root import Root


# Unpacked, not installed: they depend on a kernel image and compilers of their own.
FETCH = r"""
cd "$1"
mkdir -p apt/partial
sed -n "s/^\(deb .*\) trixie main.*/\1 $2 main/p" /etc/apt/sources.list >apt.list
apt="-o Dir::Etc::SourceList=$PWD/apt.list -o Dir::Etc::SourceParts=- -o APT::Sandbox::User=root
    -o Dir::State::Lists=$PWD/apt -o Dir::Cache=$PWD/apt
    -o Dir::State::status=/dev/null"
needs() {
    apt-cache $apt depends --important "$1" | grep -oE 'linux-(headers|kbuild)-[0-9][^:> ]*'
}
apt-get $apt update
headers=$(needs linux-headers-amd64 | head -n 1)
apt-get $apt download "$headers" $(needs "$headers" | grep -vxF "$headers" | sort -u)
for package in ./*.deb; do dpkg-deb --extract "$package" .; done
sed -i "s|/usr/src/|$PWD/usr/src/|" "usr/src/$headers/Makefile"
rm -r apt apt.list ./*.deb
"""


def _fetch(root: Root, suite: str) -> Kernel:
    def make(entry: Path) -> None:
        argv = ["sh", "-ec", FETCH, "sh", str(entry), suite]
        processes.run("fetching kernel headers", root.sandbox.online(argv, writable=[entry]))

    entry = cache.entry(f"headers-{suite}-amd64", make, cache.GIB)
    build = next(entry.glob("usr/src/linux-headers-*-amd64"))
    return replace(
        with_gxx_12(root),  # these headers ask for the compiler that built them
        release=build.name.removeprefix("linux-headers-"),
        build=build,
    )


def too_old(root: Root) -> Kernel:
    return _fetch(root, "bookworm")


def with_gxx_12(root: Root) -> Kernel:
    return replace(kernels.debian(packages.add(root, ["g++-12"])), make_variables=("CXX=g++-12",))
