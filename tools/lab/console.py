# SPDX-License-Identifier: GPL-2.0
"""The guest kernel's log, and the reports of faults in it."""

import contextlib
import re
import socket
import threading
from pathlib import Path

PREFIX = re.compile(r"^(<\d+>)?(\[ *\d+\.\d+\] ?)?(\[ *[TC]\d+\] ?)?")
FAULT = re.compile(
    r"WARNING: |BUG: |kernel BUG at |Oops|UBSAN: |Kernel panic|general protection fault"
    r"|Unable to handle kernel |Internal error: |SError Interrupt"
    r"|INFO: (task .* blocked for|trying to register non-static key)|rcu: INFO: .*stall"
    r"|watchdog: BUG|kmemleak: \d+ new suspected|DMA-API: .*device driver"
)
CONTEXT_LINES = 2
MAX_REPORT_LINES = 160


def message(line: str) -> str:
    return PREFIX.sub("", line)


def _from_kernel(line: str) -> bool:
    """What programs write to /dev/kmsg has a facility above the kernel's."""
    level = re.match(r"<(\d+)>", line)
    return not level or int(level[1]) < 8


def first_report(lines: list[str]) -> list[str]:
    for index, line in enumerate(lines):
        if _from_kernel(line) and FAULT.match(message(line)):
            start = max(0, index - CONTEXT_LINES)
            return [
                message(each) for each in lines[start:][:MAX_REPORT_LINES] if _from_kernel(each)
            ]
    return []


class Console:
    def __init__(self, connection: socket.socket, path: Path) -> None:
        self.lines: list[str] = []
        self._judged = 0
        self.is_closed = False
        self._grew = threading.Condition()
        threading.Thread(target=self._read, args=(connection, path), daemon=True).start()

    def _read(self, connection: socket.socket, path: Path) -> None:
        with contextlib.suppress(OSError, ValueError), connection.makefile("rb") as stream:
            with open(path, "a", encoding="utf-8", buffering=1) as log:
                for raw in stream:
                    line = raw.decode(errors="replace").rstrip("\r\n")
                    with contextlib.suppress(OSError):  # a full disk must not hide a fault
                        print(line, file=log)
                    with self._grew:
                        self.lines.append(line)
                        self._grew.notify_all()
        with self._grew:
            self.is_closed = True
            self._grew.notify_all()

    def wait_for(self, text: str | None, since: int, seconds: float) -> bool:
        """Waits for a line that ends in `text`, or with None, for the log's end."""

        def found() -> bool:
            return text is not None and any(line.endswith(text) for line in self.lines[since:])

        with self._grew:
            self._grew.wait_for(lambda: self.is_closed or found(), seconds)
            return found()

    def take_report(self) -> list[str]:
        """The first fault since the last call, with all that followed it."""
        with self._grew:
            fresh, self._judged = self.lines[self._judged :], len(self.lines)
        return first_report(fresh)

    def tail(self, count: int = 20) -> str:
        return "\n".join(message(line) for line in self.lines[-count:])
