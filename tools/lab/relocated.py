# SPDX-License-Identifier: GPL-2.0
"""Runs a program of the Debian root without namespaces, from where it lies on the host."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from .processes import Argv
from .report import LabError

LIBRARIES = "usr/lib/x86_64-linux-gnu"
LOADER = f"{LIBRARIES}/ld-linux-x86-64.so.2"
FROM_THE_HOST = ("/dev", "/proc", "/sys", "/tmp", "/etc/resolv.conf", "/etc/hosts")


def program(root: Path, name: str | Path) -> list[str | Path]:
    return [root / LOADER, "--library-path", root / LIBRARIES, root / "usr/bin" / name]


def by_loader(root: Path, argv: Argv, cwd: Path, env: Mapping[str, str]) -> list[str | Path]:
    """With the root's libraries and the host's files. It can start no other program."""
    settings = {**env, "LD_LIBRARY_PATH": root / LIBRARIES}
    variables = [f"{name}={value}" for name, value in settings.items()]
    return [*program(root, "env"), "-i", "-C", cwd, *variables, *program(root, argv[0]), *argv[1:]]


def _fork(root: Path, path: Path) -> Path:
    """Where the way to `path` leaves the root's own directories. `mkdir -p` walks all of it."""
    missing = (each for each in reversed(path.parents) if not os.path.exists(f"{root}{each}"))
    return next(missing, path)


def by_fakechroot(
    root: Path, argv: Argv, visible: Iterable[Path], cwd: Path, env: Mapping[str, str]
) -> list[str | Path]:
    """A preloaded library bends every path into the root, but those that are `visible`."""
    paths = [*FROM_THE_HOST, *dict.fromkeys(str(_fork(root, path)) for path in visible)]
    if awkward := [path for path in paths if ":" in path]:
        raise LabError(f"without namespaces, the lab cannot use a path with a colon: {awkward[0]}")
    # Its option for keeping argv[0] is left out, since it breaks every script.
    settings = {
        "LD_PRELOAD": str(root / LIBRARIES / "fakechroot/libfakechroot.so"),
        "FAKECHROOT_BASE": str(root),
        "FAKECHROOT_EXCLUDE_PATH": ":".join(paths),
        "FAKECHROOT_ELFLOADER": str(root / LOADER),
    }
    return by_loader(root, ["env", "-C", cwd, "--", *argv], root, {**env, **settings})


def make_links_relative(root: Path) -> None:
    """The kernel follows them, and would take an absolute one to the host's files."""
    for top in ("usr", "etc/alternatives"):
        for directory, directories, files in os.walk(root / top):
            for link in (Path(directory, name) for name in directories + files):
                target = os.readlink(link) if link.is_symlink() else ""
                if target.startswith(("/usr/", "/etc/", "/lib/", "/bin/", "/sbin/")):
                    link.unlink()
                    link.symlink_to(os.path.relpath(f"{root}{target}", directory))
