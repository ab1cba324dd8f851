# SPDX-License-Identifier: GPL-2.0
"""What tests need of Debian's source packages. Each is fetched once, into the cache."""

from pathlib import Path

from lab import cache, processes
from lab.root import Root

FETCH = """
cd "$1"
mkdir -p apt/partial apt/none
sed -n 's/^deb \\(.* trixie .*\\)/deb-src \\1/p' /etc/apt/sources.list >sources.list
apt="-o Dir::State::Lists=$PWD/apt -o Dir::Cache=$PWD/apt -o APT::Sandbox::User=root
     -o Dir::Etc::SourceParts=$PWD/apt/none -o Dir::Etc::SourceList=$PWD/sources.list"
apt-get $apt update
apt-get $apt source --download-only --tar-only "$2"
mv "$2"_*.orig.tar.?z source.tar
rm -rf apt sources.list "$2"_*
"""
LIBMLX5 = "tar -xf source.tar --no-same-owner --strip-components=2 --wildcards '*/providers/mlx5'"
LIBPCAP = """mkdir build; tar -xf source.tar --no-same-owner --strip-components=1 -C build
(cd build; ./configure --enable-rdma --disable-dbus CFLAGS=-O0; make shared)
cp build/libpcap.so.1.* libpcap.so.0.8; rm -r build"""


def _from_source(root: Root, name: str, package: str, script: str) -> Path:
    def make(entry: Path) -> None:
        argv: processes.Argv = [
            "sh",
            "-ec",
            f"{FETCH}{script}\nrm source.tar",
            "sh",
            entry,
            package,
        ]
        processes.run(
            f"fetching the source of {package}", root.sandbox.online(argv, writable=[entry])
        )

    return cache.entry(name, make)


def libmlx5_source(root: Root) -> Path:
    return _from_source(root, "libmlx5-source", "rdma-core", LIBMLX5)


def libpcap_with_rdma(root: Root) -> Path:
    """Debian builds its own without RDMA. This one has the name that its tcpdump looks for."""
    return _from_source(root, "libpcap-rdma", "libpcap", LIBPCAP) / "libpcap.so.0.8"
