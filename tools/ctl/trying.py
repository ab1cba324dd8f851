# SPDX-License-Identifier: GPL-2.0
"""`try`: an adapter is ours for one command, however that ends."""

from __future__ import annotations

import contextlib
import signal
import subprocess
import time
from collections.abc import Iterator

from . import records, switching
from .adapters import Adapter
from .system import Failure, say

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
GRACE_SECONDS = 10
CANNOT_RUN, NOT_FOUND = 126, 127


@contextlib.contextmanager
def signals_noted() -> Iterator[list[int]]:
    """They no longer stop us, since a switch that is cut short leaves the adapter unusable."""
    heard: list[int] = []
    usual = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    for number, handler in usual.items():
        if (number, handler) != (signal.SIGHUP, signal.SIG_IGN):  # nohup
            signal.signal(number, lambda number, _: heard.append(number))
    try:
        yield heard
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def borrowed(adapter: Adapter, force: bool) -> Iterator[list[int]]:
    """Gives the signals that have come."""
    with signals_noted() as heard, records.owning(adapter):
        before = switching.switch(adapter, "planar", force)
        try:
            yield heard
        finally:
            switching.put_back(adapter, before)
            say(f"{adapter} is as it was")


def _has_ended(child: subprocess.Popen[bytes], seconds: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None


def _supervise(command: list[str], heard: list[int]) -> int:
    try:
        child = subprocess.Popen(command)
    except OSError as error:
        say(f"{command[0]}: {error.strerror}")
        return NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN
    while not _has_ended(child, 0.2) and not heard:
        continue
    # A terminal has sent the command its signal too, and a second one would cut its clean-up short.
    if not _has_ended(child, 1):
        child.send_signal(heard[0])
    if not _has_ended(child, GRACE_SECONDS):
        child.kill()
        _has_ended(child, GRACE_SECONDS)
    status = child.returncode or 0
    return status if status >= 0 else 128 - status


def _require_ours(adapter: Adapter) -> None:
    """After a reload, mlx5_ib has the adapter for a moment until it is moved back."""
    deadline = time.monotonic() + GRACE_SECONDS
    while adapter.driver == "stock":
        if time.monotonic() > deadline:
            raise Failure(f"mlx5_ib got {adapter} meanwhile, so the command did not test Planar")
        time.sleep(0.2)


def run(adapter: Adapter, command: list[str], force: bool) -> int:
    with borrowed(adapter, force) as heard:
        status = 0 if heard else _supervise(command, heard)
        _require_ours(adapter)
        return 128 + heard[0] if heard else status
