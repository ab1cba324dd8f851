# SPDX-License-Identifier: GPL-2.0
"""The Debian root: the lab's tools on the host, and the file system of every guest."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import cache, namespaces, processes, relocated
from .report import LabError, say
from .sandbox import Sandbox

HOST_PACKAGES = {"mmdebstrap": "mmdebstrap", "bwrap": "bubblewrap"}
READY_MODULES = (cache.DATA / "ready-modules.sh").read_text()
CUSTOMIZE = (cache.DATA / "customize-root.sh").read_text() + READY_MODULES
ROOT_SPACE = 6 * cache.GIB
IMAGE_SPACE = 2 * cache.GIB
HOST_ONLY = (
    r"^boot/",
    r"^usr/lib/llvm-",
    r"^usr/lib/x86_64-linux-gnu/lib(LLVM|clang)",
    r"^usr/share/(locale|qemu|cmake-[0-9.]*)$",
)


@dataclass(frozen=True)
class Root:
    entry: Path

    @property
    def path(self) -> Path:
        return self.entry / "root"

    @property
    def sandbox(self) -> Sandbox:
        return Sandbox(self.path)

    @property
    def _disk(self) -> str:
        return f"disk-{cache.key(self.entry.name, HOST_ONLY)}"

    def remove(self) -> None:
        """A guest that is running has its disk open, and needs nothing else."""
        cache.remove(cache.directory() / self._disk)
        cache.remove(self.entry)

    def image(self, tools: Sandbox) -> Path:
        """The root as a disk, which a guest reads far faster than a shared directory."""

        def make(entry: Path) -> None:
            excluded = [f"--exclude-regex={pattern}" for pattern in HOST_ONLY]
            argv = ["mkfs.erofs", "--quiet", "--all-root", "-x-1", *excluded]
            command = tools.command([*argv, entry / "erofs", self.path], writable=[entry])
            processes.run("making the guest's disk", command)

        return cache.entry(self._disk, make, IMAGE_SPACE) / "erofs"


def _require_host_tool(program: str) -> None:
    if shutil.which(program):
        return
    wanted = {program, "bwrap"} if namespaces.are_permitted() else {program} - {"bwrap"}
    missing = [
        name for tool, name in HOST_PACKAGES.items() if tool in wanted and not shutil.which(tool)
    ]
    if not missing:
        return
    names = " and ".join(missing)
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not all(shutil.which(tool) for tool in ("apt-get", *sudo)):
        raise LabError(f"install {names}, then try again")
    say(f"installing {names} on this machine")
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
    with cache.lock("host-packages"):
        for step in (["update", "-qq"], ["install", "-qq", "--yes", *missing]):
            # Stays on the user's terminal, where sudo may ask for a password.
            if subprocess.run([*apt, *step], stdout=sys.stderr, check=False).returncode:
                raise LabError(f"installing {names} failed")


def listed_packages(name: str) -> list[str]:
    lines = (cache.DATA / name).read_text().splitlines()
    return [word for line in lines for word in line.partition("#")[0].split()]


def _packages() -> list[str]:
    return sorted(listed_packages("guest-packages.txt") + listed_packages("packages.txt"))


def _bootstrap(entry: Path) -> None:
    _require_host_tool("mmdebstrap")
    say(f"making a Debian root in {cache.directory()} (once; a few minutes)")
    archive = entry / "root.tar"
    mirror = os.environ.get("PLANAR_MIRROR")
    is_denied = not namespaces.are_permitted()
    # In a namespace, its mounts vanish with it, however it ends.
    mode = (
        ["--mode=root", "--skip=chroot/mount"]
        if is_denied and os.geteuid() == 0
        else ["--mode=unshare"]
    )
    argv = [
        "mmdebstrap",
        *mode,
        "--variant=apt",
        "--verbose",
        f"--include={','.join(_packages())}",
        '--customize-hook=printf %s "$PLANAR_CUSTOMIZE" >"$1/tmp/customize"',
        '--customize-hook=chroot "$1" sh /tmp/customize',
        "trixie",
        str(archive),
        *([mirror] if mirror else []),
    ]
    env = os.environ | {"INITRD": "No", "PLANAR_CUSTOMIZE": CUSTOMIZE}
    if os.geteuid() == 0:  # another user's mapped root could not enter a private home
        env["TMPDIR"] = str(entry)
    try:
        processes.run("making the Debian root", argv, env=env)
    except LabError as error:
        if is_denied and os.geteuid() != 0:
            raise LabError(
                "setting up needs namespaces or root; prepare where you have either"
            ) from error
        raise
    (entry / "root").mkdir()
    unpack = ["tar", "--extract", "--no-same-owner", "--exclude=./dev/*", "--file", str(archive)]
    processes.run("unpacking the Debian root", unpack, cwd=entry / "root")
    archive.unlink()
    relocated.make_links_relative(entry / "root")


def prepare() -> Root:
    if os.uname().machine != "x86_64":
        raise LabError(f"the lab needs an x86-64 host, and this is {os.uname().machine}")
    name = f"root-{cache.key(_packages(), CUSTOMIZE)}"
    root = Root(cache.entry(name, _bootstrap, ROOT_SPACE))
    _require_host_tool("bwrap")
    return root
