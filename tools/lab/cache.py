# SPDX-License-Identifier: GPL-2.0
"""The cache directory. An entry is either whole or absent, whoever else is using the cache."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from .report import LabError, say

PROJECT = Path(__file__).resolve().parents[2]
DATA = Path(__file__).resolve().parent / "data"
GIB = 1 << 30


def directory() -> Path:
    path = Path(os.environ.get("PLANAR_CACHE") or Path.home() / ".cache/planar").resolve()
    if any(character.isspace() or character in ":$#%'\"\\" for character in str(path)):
        raise LabError(f"the kernel's make cannot build under {path}: choose another PLANAR_CACHE")
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LabError(f"cannot use {path} as the cache: {error.strerror}") from error
    return path


def key(*inputs: object) -> str:
    """Names an entry after everything that it was made from."""
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]


@contextlib.contextmanager
def lock(name: str, quiet: bool = False) -> Iterator[None]:
    """The kernel drops the lock when its holder dies, so none is ever stale."""
    locks = directory() / "locks"
    locks.mkdir(exist_ok=True)
    with open(locks / name, "wb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not quiet:
                say(f"waiting for another lab that is working on {name}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def remove(path: Path) -> None:
    if path.exists():
        subprocess.run(["rm", "-rf", "--one-file-system", "--", path], check=False)


def _require_space(needed: int) -> None:
    free = shutil.disk_usage(directory()).free
    if free < needed:
        raise LabError(
            f"the disk is full: {directory()} has {free / GIB:.1f} GiB free and needs "
            f"{needed / GIB:.1f} GiB; free some, or set PLANAR_CACHE"
        )


def entry(name: str, make: Callable[[Path], None], space: int = 0) -> Path:
    """Returns the named directory, first having `make` fill it if it is not there.

    It is made in its place, since builds record their paths. A mark beside it disowns it meanwhile.
    """
    path, mark = directory() / name, directory() / f"{name}.partial"

    def is_whole() -> bool:
        return path.exists() and not mark.exists() and path.exists()  # a failure removes both

    if is_whole():
        return path
    with lock(name):
        if is_whole():
            return path
        remove(path)  # left by a lab that was killed outright
        _require_space(space)
        try:
            mark.touch()
            path.mkdir()
            make(path)
        except BaseException:
            remove(path)
            if not path.exists():
                mark.unlink(missing_ok=True)
            raise
        mark.unlink()
    return path


def workspace(name: str) -> Path:
    """A directory that an incremental build keeps up to date. Hold `lock(name)` to change it."""
    path = directory() / name
    path.mkdir(exist_ok=True)
    return path
