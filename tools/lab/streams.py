# SPDX-License-Identifier: GPL-2.0
"""Where a guest command's input comes from, and where its output goes."""

import contextlib
import os
import select
from dataclasses import dataclass, field

CHUNK = 32 << 10


@dataclass
class Streams:
    """Descriptors on the host. Output without one is kept in `captured`."""

    input: int | None = None
    output: int | None = None
    errors: int | None = None
    terminal: bool = False
    captured: bytearray = field(default_factory=bytearray)

    def write(self, descriptor: int | None, data: bytes) -> None:
        if descriptor is None:
            self.captured += data
            return
        while data:
            select.select([], [descriptor], [])
            data = data[os.write(descriptor, data) :]

    def read(self) -> bytes | None:
        """None if nothing is waiting; empty at the end."""
        if self.input is None:
            return b""
        try:
            return os.read(self.input, CHUNK) if select.select([self.input], [], [], 0)[0] else None
        except OSError:
            return b""

    def terminal_size(self) -> str:
        if not self.terminal or self.output is None:
            return ""
        size = os.get_terminal_size(self.output)
        return f"{size.lines} {size.columns}"


def standard_input() -> int | None:
    """A job in the background would be stopped if it read its terminal."""
    try:
        os.fstat(0)
    except OSError:
        return None
    with contextlib.suppress(OSError):  # not a terminal, or not the one that controls us
        if os.tcgetpgrp(0) != os.getpgrp():
            return None
    return 0
