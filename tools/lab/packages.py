# SPDX-License-Identifier: GPL-2.0
"""--package: a root with more packages, which shares the plain one's files."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import cache, namespaces, processes, relocated
from .processes import Argv
from .report import LabError, say
from .root import Root
from .sandbox import ENVIRONMENT, NAME_SERVICE, OWN_DIRECTORIES, proxies

FILES = Path("/var/cache/apt/archives")  # which `apt-get clean` empties

# dpkg replaces files under /usr and never writes into them, so links to those are safe.
COPY = """mkdir "$2"; cp -al "$1/usr" "$2/"
find "$1" -mindepth 1 -maxdepth 1 ! -name usr -exec cp -a -t "$2" {} +"""
# In a user's namespace a real chown fails with EINVAL, which fakeroot would pass on.
PREAMBLE = """
export DEBIAN_FRONTEND=noninteractive INITRD=No FAKEROOTDONTTRYCHOWN=1
"""
# Some packages' scripts drop fakeroot with their environment, and still ask to be root.
AS_ROOT = ("--unshare-user", "--uid", "0", "--gid", "0", "--setenv", "as_root", "fakeroot")
INSTALL = """
apt-get -o APT::Sandbox::User=root update
for name; do
    [ -z "${name##/*}" ] || apt-cache pkgnames "$name" | grep -qxF "$name" ||
        { echo "unknown package $name"; exit 1; }
done
$as_root apt-get -o APT::Sandbox::User=root install --yes --no-install-recommends "$@"
apt-get clean
"""
CHROOT = """root=$1; shift
cp -a /dev/null /dev/urandom "$root/dev/"
cp "$root/etc/hosts" "$root/tmp/hosts"
cp --remove-destination -L {names} "$root/etc/"
chroot "$root" "$@"
mv "$root/tmp/hosts" "$root/etc/hosts"; rm "$root/dev/null" "$root/dev/urandom"
""".format(
    names=" ".join(NAME_SERVICE)
)


def _changing(root: Root, argv: Argv) -> Argv:
    """A command that may write anywhere in the root."""
    if namespaces.has_bubblewrap():
        writable: list[str | Path] = []
        for name in (*OWN_DIRECTORIES, "opt", "boot", "home", "srv"):
            writable += ["--bind", root.path / name, f"/{name}"]
        return root.sandbox.online(argv, options=[*writable, *(AS_ROOT if os.geteuid() else ())])
    if os.geteuid() != 0:
        raise LabError("adding packages needs namespaces or root; prepare where you have either")
    variables = [f"{name}={value}" for name, value in (ENVIRONMENT | proxies()).items()]
    return ["env", "-i", *variables, "sh", "-ec", CHROOT, "sh", root.path, *argv]


def extend(base: Root, root: Root, script: str, wanted: list[str]) -> None:
    """Makes `root` of `base` by a script. A file among its arguments is copied in for it."""
    processes.run("copying the root", ["sh", "-ec", COPY, "sh", base.path, root.path])
    arguments = []
    for index, each in enumerate(wanted):
        arguments.append(str(FILES / f"{index}.deb") if "/" in each else each)
        if "/" in each:
            shutil.copyfile(each, f"{root.path}{arguments[-1]}")
    command = _changing(root, ["sh", "-ec", PREAMBLE + script, "sh", *arguments])
    processes.run("installing packages", command)
    relocated.make_links_relative(root.path)


@contextlib.contextmanager
def naming_the_unknown() -> Iterator[None]:
    try:
        yield
    except LabError as error:
        _, found, name = error.detail.rpartition("unknown package ")
        raise LabError(f"Debian has no package {name.strip()}") if found else error


def _install(base: Root, root: Root, wanted: list[str]) -> None:
    say(f"adding {', '.join(Path(each).name for each in wanted)} to the guest's root (once)")
    with naming_the_unknown():
        extend(base, root, INSTALL, wanted)


def add(base: Root, packages: Iterable[str]) -> Root:
    """Each is the name of one of Debian's, or the absolute path of a file."""
    wanted = sorted(set(packages))
    if not wanted:
        return base
    family = f"root-{cache.key(base.entry.name, [Path(each).name for each in wanted])}"
    digests = [hashlib.sha256(Path(each).read_bytes()).digest() for each in wanted if "/" in each]
    name = f"{family}-{cache.key(digests)}" if digests else family

    def make(entry: Path) -> None:
        # Each rebuilt file would otherwise leave a root and a disk behind.
        for older in set(cache.directory().glob(f"{family}-{'?' * 12}")) - {entry}:
            with cache.lock(older.name):
                Root(older).remove()
        _install(base, Root(entry), wanted)

    return Root(cache.entry(name, make, cache.GIB))
