# SPDX-License-Identifier: GPL-2.0
"""Frames on the serial port to the guest's agent. See tools/guest/channel.h."""

import contextlib
import enum
import itertools
import os
import queue
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterable, Iterator

HEADER = struct.Struct("<III")  # job, kind, size
Kind = enum.IntEnum(
    "Kind",
    "HELLO START INPUT SIGNAL WRITE_FILE RESIZE SIMCTL OUTPUT ERRORS EXIT CONSUMED CLOSE",
    start=0,
)
CONFIRM_BYTES = 64 << 10  # less than the agent sends unconfirmed
Simctl = Callable[[list[str]], tuple[int, str]]


def words(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


class Job:
    def __init__(self, channel: "Channel", number: int) -> None:
        self._channel = channel
        self._number = number
        self._frames: queue.Queue[tuple[Kind, bytes]] = queue.Queue()
        self._unconfirmed = 0
        self.has_exited = False  # its last frames may not have been received yet

    def send(self, kind: Kind, payload: bytes = b"") -> None:
        self._channel.send(self._number, kind, payload)

    def deliver(self, kind: Kind, payload: bytes) -> None:
        self.has_exited |= kind == Kind.EXIT
        self._frames.put((kind, payload))

    def receive(self, seconds: float) -> tuple[Kind, bytes] | None:
        """The command is held up while too much of its output waits here."""
        try:
            kind, payload = self._frames.get(timeout=seconds)
        except queue.Empty:
            return None
        if kind in (Kind.OUTPUT, Kind.ERRORS):
            self._unconfirmed += len(payload)
        if self._unconfirmed >= CONFIRM_BYTES:
            self.send(Kind.CONSUMED, b"%d" % self._unconfirmed)
            self._unconfirmed = 0
        return kind, payload


class Channel:
    def __init__(self, connection: socket.socket, simctl: Simctl) -> None:
        self.greeted = threading.Event()
        self.last_heard = time.monotonic()
        self._connection = connection
        self._simctl = simctl
        self._numbers = itertools.count(1)
        self._jobs: dict[int, Job] = {}
        # A guest that has stopped reading must not block whoever is waiting for it.
        self._outbox: queue.Queue[bytes] = queue.Queue()
        for work in (self._read, self._write):
            threading.Thread(target=work, daemon=True).start()

    def send(self, job: int, kind: Kind, payload: bytes) -> None:
        self._outbox.put(HEADER.pack(job, kind, len(payload)) + payload)

    @contextlib.contextmanager
    def job(self) -> Iterator[Job]:
        number = next(self._numbers)
        self._jobs[number] = Job(self, number)
        try:
            yield self._jobs[number]
        finally:
            del self._jobs[number]

    def ping(self) -> None:
        self.send(0, Kind.WRITE_FILE, words(["/dev/null", ""]))

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            while frame := self._outbox.get():
                self._connection.sendall(frame)

    def _read(self) -> None:
        with contextlib.suppress(Exception), self._connection.makefile("rb") as stream:
            while header := stream.read(HEADER.size):
                number, kind, size = HEADER.unpack(header)
                self._dispatch(number, Kind(kind), stream.read(size))
        self._outbox.put(b"")

    def _dispatch(self, number: int, kind: Kind, payload: bytes) -> None:
        self.last_heard = time.monotonic()
        if kind == Kind.HELLO:
            self.greeted.set()
        elif kind == Kind.SIMCTL:
            status, text = self._simctl(payload.decode(errors="replace").split("\0")[1:-1])
            self.send(number, kind, bytes([status]) + text.encode())
        elif job := self._jobs.get(number):
            job.deliver(kind, payload)
