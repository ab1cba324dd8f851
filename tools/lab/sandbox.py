# SPDX-License-Identifier: GPL-2.0
"""Runs a program of the Debian root on the host, with chosen host directories in their places."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from . import cache, landlock, namespaces, relocated
from .processes import Argv

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
ENVIRONMENT = {"PATH": PATH, "LANG": "C.UTF-8", "HOME": "/root"}
PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")
NAME_SERVICE = ("/etc/resolv.conf", "/etc/hosts")
OWN_DIRECTORIES = ("usr", "etc", "var")
USR_LINKS = ("bin", "sbin", "lib", "lib64")


def hides_system(path: Path) -> bool:
    """Whether a host directory, mounted in its own place, would cover the root's programs."""
    top = path.parts[1:2]
    if path.parts[1:3] in (("var", "lib"), ("usr", "share")) and len(path.parts) > 3:
        return False  # one program's data, or a CI runner's home
    if top in (("usr",), ("var",), ("run",)):
        return len(path.parts) == 2 or path.parts[2] in (*USR_LINKS, "share", "include", "planar")
    return not top or top[0] in (*USR_LINKS, "etc", "proc", "sys") or path == Path("/dev")


def proxies() -> dict[str, str]:
    return {name: os.environ[name] for name in PROXY_VARIABLES if name in os.environ}


@dataclass(frozen=True)
class Sandbox:
    root: Path

    def command(
        self,
        argv: Argv,
        *,
        readable: Iterable[Path] = (),
        writable: Iterable[Path] = (),
        cwd: Path = Path("/"),
        env: Mapping[str, str] | None = None,
        options: Argv = (),
        reopened: Mapping[Path, bool] | None = None,
    ) -> list[str | Path]:
        """The project and the cache are always readable. `options` go to bubblewrap, if any.

        `reopened` are files that it reaches by way of /dev/fd, and whether it writes to them.
        """
        mounts = {path: "--ro-bind" for path in (cache.PROJECT, cache.directory(), *readable)}
        mounts |= {path: "--bind" for path in writable}
        variables = ENVIRONMENT | dict(env or {})
        if not namespaces.has_bubblewrap():
            scratch = cache.workspace("tmp")  # the host's /tmp holds the user's files too
            variables = {"TMPDIR": str(scratch)} | variables
            paths = {path: how == "--bind" for path, how in mounts.items()} | {scratch: True}
            paths |= {Path(name): False for name in NAME_SERVICE} | dict(reopened or {})
            moved = relocated.by_fakechroot(self.root, argv, mounts, cwd, variables)
            return landlock.confine(self.root, moved, paths)
        line: list[str | Path] = ["bwrap", "--die-with-parent", "--unshare-pid", "--clearenv"]
        for name in OWN_DIRECTORIES:
            line += ["--ro-bind", self.root / name, f"/{name}"]
        for name in USR_LINKS:
            line += ["--symlink", f"usr/{name}", f"/{name}"]
        line += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--dir", "/root"]
        line += ["--dir", "/run/lock"]  # adduser takes its lock there
        for path in sorted(mounts):
            if path.parts[1:2] in (("usr",), ("var",)) and len(path.parts) > 2:
                line += self._room_for(path, line)
            line += [mounts[path], path, path]
        for name, value in variables.items():
            line += ["--setenv", name, value]
        return [*line, *options, "--chdir", cwd, "--", *argv]

    def _room_for(self, path: Path, line: Argv) -> list[str | Path]:
        """A mount point cannot be made in a read-only directory, so that one is laid out anew."""
        parent = Path(*path.parts[: min(3, len(path.parts) - 1)])
        if ("--tmpfs", parent) in zip(line, line[1:]):
            return []
        arguments: list[str | Path] = ["--tmpfs", parent]
        for child in sorted((self.root / parent.relative_to("/")).glob("*")):
            if child.is_symlink():
                arguments += ["--symlink", os.readlink(child), parent / child.name]
            else:
                arguments += ["--ro-bind", child, parent / child.name]
        return arguments

    def online(self, argv: Argv, *, writable: Iterable[Path] = (), options: Argv = ()) -> Argv:
        """As `command`, but with the host's name service and proxies, for apt."""
        names = [word for name in NAME_SERVICE for word in ("--ro-bind-try", name, name)]
        return self.command(argv, writable=writable, env=proxies(), options=[*options, *names])
