# SPDX-License-Identifier: GPL-2.0
"""--package: a root with more of Debian's packages, which shares the plain one's files."""

from collections.abc import Iterable
from pathlib import Path

from . import cache, processes
from .report import LabError, say
from .root import Root
from .sandbox import OWN_DIRECTORIES

# dpkg replaces files under /usr and never writes into them, so links to those are safe.
COPY = """mkdir "$2"; cp -al "$1/usr" "$2/"
find "$1" -mindepth 1 -maxdepth 1 ! -name usr -exec cp -a -t "$2" {} +"""
INSTALL = """
export DEBIAN_FRONTEND=noninteractive INITRD=No
apt-get -o APT::Sandbox::User=root update
for name; do
    apt-cache pkgnames "$name" | grep -qxF "$name" || { echo "unknown package $name"; exit 1; }
done
fakeroot apt-get -o APT::Sandbox::User=root install --yes --no-install-recommends "$@"
apt-get clean
"""


def add(base: Root, names: Iterable[str]) -> Root:
    wanted = sorted(set(names))
    if not wanted:
        return base

    def make(staging: Path) -> None:
        say(f"adding {', '.join(wanted)} to the guest's root (once)")
        root = Root(staging)
        processes.run("copying the root", ["sh", "-ec", COPY, "sh", base.path, root.path])
        writable: list[str | Path] = []
        for name in (*OWN_DIRECTORIES, "opt", "boot"):
            writable += ["--bind", root.path / name, f"/{name}"]
        command = root.sandbox.online(["sh", "-ec", INSTALL, "sh", *wanted], options=writable)
        try:
            processes.run("installing packages", command)
        except LabError as error:
            _, found, name = error.detail.rpartition("unknown package ")
            raise LabError(f"Debian has no package {name.strip()}") if found else error

    return Root(cache.entry(f"root-{cache.key(base.entry.name, wanted)}", make, cache.GIB))
