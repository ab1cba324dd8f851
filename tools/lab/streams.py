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

    def write(self, descriptor: int | None, data: bytes, seconds: float) -> bytes:
        """Returns what is left when the reader has taken nothing for so long."""
        if descriptor is None:
            self.captured += data
            return b""
        # The descriptor is also the caller's, so it must stay blocking. This much never blocks.
        while data and select.select([], [descriptor], [], seconds)[1]:
            data = data[os.write(descriptor, data[: select.PIPE_BUF]) :]
        return data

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


def fill_closed() -> None:
    """Otherwise the next file or socket that the lab opens would be taken for a standard stream."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def standard_input() -> int | None:
    """A job in the background would be stopped if it read its terminal."""
    with contextlib.suppress(OSError):  # not a terminal, or not the one that controls us
        if os.tcgetpgrp(0) != os.getpgrp():
            return None
    return 0
