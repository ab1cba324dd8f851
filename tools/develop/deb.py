# SPDX-License-Identifier: GPL-2.0
"""`make deb`: the two packages, built from a copy of the checkout and checked by lintian."""

import shutil
from pathlib import Path

from lab import cache, packages, processes
from lab import root as roots
from lab.report import show
from lab.workbench import scratch_directory

TOOLS = ("debhelper", "dh-dkms", "dh-python", "lintian")
NOT_SOURCE = shutil.ignore_patterns(".*", "dist", "*.o", "*.ko")
BUILD = ["dpkg-buildpackage", "--build=binary", "--no-sign", "--no-check-builddeps"]
LINTIAN = ["lintian", "--allow-root", "--display-info", "--fail-on", "error,warning,info"]


def build(into: Path) -> int:
    sandbox = packages.add(roots.prepare(), TOOLS).sandbox
    with scratch_directory() as directory:
        source = directory / "planar"
        shutil.copytree(cache.PROJECT, source, ignore=NOT_SOURCE)
        processes.run(
            "making the packages", sandbox.command(BUILD, writable=[directory], cwd=source)
        )
        made = sorted(directory.glob("*.deb"))
        if remarks := processes.run("lintian", sandbox.command([*LINTIAN, *made])):
            show(remarks)
        into.mkdir(parents=True, exist_ok=True)
        for package in made:
            print(shutil.copy(package, into))
    return 0
