# SPDX-License-Identifier: GPL-2.0
"""Talks to planar-actor in a guest. tools/testing/actor has its steps."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

from lab import builds, provision
from lab.channel import Job, Kind
from lab.guest import Guest
from lab.report import LabError
from testing.programs import ACTOR

HANG_SECONDS = 90  # longer than mlx5_core waits for a command


class NotSurvived(Exception):
    """The kernel had no complaint, but the driver did wrong."""


@dataclass(frozen=True)
class Step:
    words: str
    delay: float = 0
    failing_allocation: int = 0


@dataclass(frozen=True)
class Outcome:
    seconds: float
    allocations: int
    error: int
    refusals: list[int]  # every error number that the kernel gave on the way
    text: str


class Actor:
    def __init__(self, guest: Guest, job: Job) -> None:
        self._guest = guest
        self._job = job
        self._unread = b""

    def begin(self, *steps: Step) -> None:
        """They run at once. Call `outcome` for each."""
        parts = (f"{step.delay * 1e6:.0f} {step.failing_allocation} {step.words}" for step in steps)
        self._job.send(Kind.INPUT, f"{'|'.join(parts)}\n".encode())

    def outcome(self) -> Outcome:
        deadline = time.monotonic() + HANG_SECONDS
        while b"\n" not in self._unread:
            if not (frame := self._job.receive(0.5)):
                self._guest.check_alive()
                if time.monotonic() > deadline:
                    raise self._guest.time_out(HANG_SECONDS)
                continue
            kind, payload = frame
            if kind == Kind.EXIT:
                self._guest.judge()
                raise LabError(f"the actor exited with status {int(payload)}")
            if kind == Kind.OUTPUT:
                self._unread += payload
        line, _, self._unread = self._unread.partition(b"\n")
        seconds, allocations, numbers, text = line.decode().split(" ", 3)
        errors = [int(number) for number in numbers.split(",")]
        return Outcome(float(seconds), int(allocations), errors[0], errors, text)

    def attempt(self, words: str, failing_allocation: int = 0) -> Outcome:
        self.begin(Step(words, 0, failing_allocation))
        return self.outcome()

    def do(self, *steps: str) -> None:
        for words in steps:
            if (outcome := self.attempt(words)).error:
                raise NotSurvived(f"{words}: {outcome.text}")


@contextlib.contextmanager
def start(guest: Guest) -> Iterator[Actor]:
    bench = guest.bench
    builds.tools(bench.root, bench.path, [ACTOR])
    script = 'echo $$ >/run/actor.pid; cp "$0" /run; exec /run/planar-actor'
    with guest.start(["sh", "-c", script, str(provision.LAB_FILES / ACTOR.name)]) as job:
        yield Actor(guest, job)
