# SPDX-License-Identifier: GPL-2.0
"""Child processes that never outlive the lab."""

import contextlib
import ctypes
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from . import cache, report
from .report import LabError, ToolFailed

Argv = Sequence[str | Path]

PR_SET_PDEATHSIG = 1
GRACE_SECONDS = 10
DETAIL_LINES = 40
ERROR = re.compile(r"\berror: |^ERROR: |^E: |^dpkg: error ")
DISK_FULL = "No space left on device"
_libc = ctypes.CDLL(None)


def _die_with_parent() -> None:
    _libc.prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def stop(child: "subprocess.Popen[bytes]") -> None:
    """Ends the child's whole process group, gently first so that it can clean up."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if child.poll() is not None:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)


@contextlib.contextmanager
def spawn(argv: Argv, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    options.setdefault("stdin", subprocess.DEVNULL)
    child = subprocess.Popen(argv, start_new_session=True, preexec_fn=_die_with_parent, **options)
    try:
        yield child
    finally:
        stop(child)
        for pipe in (child.stdin, child.stdout, child.stderr):
            if pipe:
                pipe.close()


class Progress:
    """A tool's latest line on a terminal; elsewhere, a sign of life twice a minute."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._terminal = os.isatty(report.descriptor())
        self._started = self._shown = time.monotonic()

    def update(self, line: str) -> None:
        now = time.monotonic()
        if now - self._shown < (0.5 if self._terminal else 30):
            return
        self._shown = now
        text = f"  {self._task}, {now - self._started:.0f} s: {line.strip()}"
        if self._terminal:
            width = os.get_terminal_size(report.descriptor()).columns or 80
            report.write(f"\r\033[K{text[:width - 1]}")
        else:
            report.show(text[:120])

    def clear(self) -> None:
        if self._terminal and self._shown != self._started:
            report.write("\r\033[K")


def run(task: str, argv: Argv, **options: Any) -> str:
    """Runs a tool to its end and returns what it printed. `task` reads like "building X"."""
    lines = []
    progress = Progress(task)
    with spawn(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options) as child:
        assert child.stdout
        try:
            for raw in child.stdout:
                lines.append(raw.decode(errors="replace"))
                progress.update(lines[-1])
        finally:
            progress.clear()
        status = child.wait()
    output = "".join(lines)
    if status == 0:
        return output
    if DISK_FULL in output:
        raise LabError(f"{task} failed: the disk is full")
    # A parallel build goes on for a while after its first error, which is the one that matters.
    errors = [index for index, line in enumerate(lines) if ERROR.search(line)]
    start = max(0, errors[0] - 10) if errors else -DETAIL_LINES
    detail = "".join(lines[start:][:DETAIL_LINES])
    if detail != output:
        log = cache.workspace("logs") / f"{cache.key(task, cache.PROJECT)}.log"
        log.write_text(output)
        detail += f"The whole output is in {log}\n"
    raise ToolFailed(f"{task} failed", detail)
