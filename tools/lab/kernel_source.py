# SPDX-License-Identifier: GPL-2.0
"""`source`: what the guest's kernel was built from, with Debian's patches."""

import gzip
import os
import re
import tempfile
from pathlib import Path

from . import cache, debug_kernel, kernels, processes
from .options import DEBIAN_KERNEL, Options
from .processes import Argv
from .report import LabError, say
from .root import Root

SPACE = 2 * cache.GIB
FETCH = f"""{debug_kernel.DOWNLOAD.format(package="linux-source-$2=$3")}
mkdir linux
dpkg-deb --fsys-tarfile ./*.deb | tar -xO "./usr/src/linux-source-$2.tar.xz" |
    tar -xJ -C linux --no-same-owner --strip-components=1
rm -r apt ./*.deb
"""
UNPACK = 'mkdir "$1/linux"; tar -xf "$2" -C "$1/linux" --no-same-owner --strip-components=1'
# Each file counts as large, so git writes one pack and not 80,000 loose objects.
IMPORT = """
cp -a --reflink=auto "$1/." .
git init --quiet --initial-branch=main
git -c core.bigFileThreshold=1 -c core.compression=1 add --all --force
git -c user.name=planar-lab -c user.email=planar-lab@localhost -c gc.auto=0 commit --quiet -m "$2"
git tag base
"""


def _version(headers: Path) -> str:
    """Of the package that has these headers. Its changelog tells, also in a root without dpkg."""
    changelog = headers.parents[1] / "share/doc" / headers.name / "changelog.Debian.gz"
    with gzip.open(changelog, "rt", errors="replace") as file:
        return file.readline().partition("(")[2].partition(")")[0]


def unpacked(root: Root, options: Options) -> tuple[Path, str]:
    """The tree, which nobody may change, and what it is called."""
    if options.kernel == "debug":
        archive = debug_kernel.source(root) / "linux.tar.xz"

        def unpack(entry: Path) -> None:
            argv: Argv = ["sh", "-ec", UNPACK, "sh", entry, archive]
            processes.run("unpacking Linux", root.sandbox.command(argv, writable=[entry]))

        name = f"linux-debug-{cache.key(os.stat(archive).st_mtime_ns)}"
        return cache.entry(name, unpack, SPACE) / "linux", "Linux, as the debug kernel has it"
    if not DEBIAN_KERNEL.fullmatch(options.kernel):
        raise LabError(f"{options.kernel} is a tree of yours, and so is its own source")
    kernel = kernels.debian(root, options.kernel, options.arch)
    version = _version(kernel.source)
    series = ".".join(re.findall(r"\d+", version)[:2])

    def fetch(entry: Path) -> None:
        say(f"fetching the source of Linux {version} (once)")
        argv: Argv = ["sh", "-ec", FETCH, "sh", entry, series, version]
        try:
            processes.run("fetching Linux's source", root.sandbox.online(argv, writable=[entry]))
        except LabError as error:
            if not re.search("was not found|Unable to locate|Can't find", error.detail):
                raise
            remedy = f"delete {cache.directory()} to get its newest kernel"
            raise LabError(f"Debian no longer has the source of {version}; {remedy}") from None

    return cache.entry(f"linux-{version}", fetch, SPACE) / "linux", f"Debian's Linux {version}"


def export(root: Root, options: Options, target: Path) -> int:
    """The tree is made beside its place, so that it is there whole or not at all."""
    target = target.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise LabError(f"{target} is in the way; name a new or empty directory")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
        tree, title = unpacked(root, options)
        fresh = Path(scratch) / "linux"
        fresh.mkdir()
        argv: Argv = ["sh", "-ec", IMPORT, "sh", tree, title]
        processes.run(
            "making the git tree", root.sandbox.command(argv, writable=[fresh], cwd=fresh)
        )
        if target.exists():  # it may be somebody's working directory
            for child in fresh.iterdir():
                child.rename(target / child.name)
        else:
            fresh.rename(target)
    say(f"{target} holds {title}, as the commit tagged base")
    return 0
