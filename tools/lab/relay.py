# SPDX-License-Identifier: GPL-2.0
"""Moves one command's bytes between the guest and the caller, each at its reader's pace."""

from .channel import Job, Kind
from .streams import Streams

TICK_SECONDS = 0.02


class Relay:
    def __init__(self, job: Job, streams: Streams) -> None:
        self.status: int | None = None
        self._job = job
        self._streams = streams
        self._wants_input = True
        self._size = streams.terminal_size()
        self._stream, self._unwritten = Kind.OUTPUT, b""

    def step(self) -> bool:
        """Returns whether any output moved. It never waits for long."""
        streams = self._streams
        if self._wants_input and (data := streams.read()) is not None:
            self._wants_input = False
            self._job.send(Kind.INPUT, data)
        if (size := streams.terminal_size()) != self._size:
            self._size = size
            self._job.send(Kind.RESIZE, size.encode())
        if not self._unwritten and not self._receive():
            return False
        descriptor = streams.output if self._stream == Kind.OUTPUT else streams.errors
        try:
            self._unwritten = streams.write(descriptor, self._unwritten, TICK_SECONDS)
        except ConnectionError:
            self._unwritten = b""
            self._job.send(Kind.CLOSE, b"%d" % self._stream)
        return not self._unwritten

    def _receive(self) -> bool:
        if not (frame := self._job.receive(TICK_SECONDS)):
            return False
        kind, payload = frame
        if kind == Kind.EXIT:
            self.status = int(payload)
        elif kind == Kind.CONSUMED:
            self._wants_input = True
        else:
            self._stream, self._unwritten = kind, payload
        return True
