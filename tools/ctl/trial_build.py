# SPDX-License-Identifier: GPL-2.0
"""Builds the modules in a temporary directory, only to see whether they build."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from pathlib import Path

from . import system
from .modules import CHECKOUT
from .system import Failure, read, say

SOURCES = ("include", "shim", "core", "hw", "scripts")
LEFT_BY_A_BUILD = shutil.ignore_patterns(".*", "*.o", "*.mod", "*.mod.c")
CAUSE = re.compile(r".*(Planar cannot be built|\berror\b|ERROR:).*")
BUILD_SECONDS = 3600


def _source() -> Path:
    """The checkout, or else what planar-dkms installed."""
    for path in (CHECKOUT, *sorted(Path("/usr/src").glob("planar-*"), reverse=True)):
        if (path / "Kbuild").exists():
            return path
    raise Failure("neither Planar's modules for this kernel nor their source is on this host")


def run(headers: Path) -> None:
    source = _source()
    say("building the modules in a temporary directory, to be sure")
    with tempfile.TemporaryDirectory(prefix="planarctl-") as name:
        copy = Path(name)
        shutil.copy(source / "Kbuild", copy)
        for each in SOURCES:
            shutil.copytree(source / each, copy / each, ignore=LEFT_BY_A_BUILD)
        make = ["make", "--silent", f"-j{os.cpu_count()}", "-C", headers, f"M={copy}", "modules"]
        make += [f"CXX={compiler}"] if (compiler := os.environ.get("CXX")) else []
        try:
            system.run("sh", "-c", '"$@" >"$0" 2>&1', copy / "log", *make, seconds=BUILD_SECONDS)
        except Failure as failure:
            log = read(copy / "log").replace(f"{copy}/", "")
            cause = found[0] if (found := CAUSE.search(log)) else log.rpartition("\n")[2]
            raise Failure(f"the modules do not build: {cause or failure}") from None
