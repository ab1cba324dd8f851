# SPDX-License-Identifier: GPL-2.0
"""Keeps a program from the user's other files where namespaces are denied."""

import functools
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from . import relocated
from .processes import Argv
from .report import LabError

READING = ("execute", "read-file", "read-dir")
WRITING = (
    *("write-file", "remove-dir", "remove-file", "make-char", "make-dir", "make-reg"),
    *("make-sock", "make-fifo", "make-block", "make-sym"),
)
LATER = ("refer", "truncate")  # since Linux 5.19 and 6.2
OF_FILES = ("execute", "read-file", "write-file", "truncate")
SYSTEM = {Path("/proc"): False, Path("/sys"): False} | {
    Path("/dev", name): True
    for name in ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "kvm")
}


def _setpriv(root: Path, rights: tuple[str, ...], paths: Mapping[Path, bool]) -> list[str | Path]:
    argv = [*relocated.program(root, "setpriv"), "--landlock-access", f"fs:{','.join(rights)}"]
    for path, is_writable in ({root: False} | dict(paths)).items():
        given = [each for each in rights if is_writable or each in READING]
        given = [each for each in given if path.is_dir() or each in OF_FILES]
        if path.exists():
            argv += ["--landlock-rule", f"path-beneath:{','.join(given)}:{path}"]
    return [*argv, "--"]


@functools.cache
def _rights(root: Path) -> tuple[str, ...]:
    """Those that this kernel can withhold."""
    for count in range(len(LATER), -1, -1):
        rights = (*READING, *WRITING, *LATER[:count])
        argv = [*_setpriv(root, rights, {}), *relocated.program(root, "true")]
        if subprocess.run(argv, capture_output=True, check=False).returncode == 0:
            return rights
    return ()


def confine(root: Path, argv: Argv, paths: Mapping[Path, bool]) -> list[str | Path]:
    """`argv` can then open only the root and `paths`, which say whether it may write to them."""
    if rights := _rights(root):
        return [*_setpriv(root, rights, SYSTEM | dict(paths)), *argv]
    if os.environ.get("PLANAR_UNCONFINED") == "1":
        return list(argv)
    raise LabError(
        "this machine allows neither namespaces nor Landlock, so builds could reach all your "
        "files; allow either, or accept that with PLANAR_UNCONFINED=1"
    )
