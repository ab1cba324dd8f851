# SPDX-License-Identifier: GPL-2.0
"""A guest whose work is timed, and whose firmware commands are counted."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lab import cluster
from lab.guest import Guest
from lab.options import Options
from lab.report import LabError
from lab.workbench import Workbench, scratch_directory
from soak import actor as actors
from soak.actor import Actor

QUIET_SECONDS = 2.5  # mlx5_ib's mkey cache sleeps for up to a second between bursts
PAIR = Path(__file__).resolve().parents[1] / "testing/guest/pair.sh"


@dataclass(frozen=True)
class Cost:
    value: float
    commands: float | None = None


class Contender:
    def __init__(self, guest: Guest, actor: Actor) -> None:
        self.guest, self.actor = guest, actor

    def sh(self, script: str) -> str:
        return self.guest.script(script.partition("\n")[0], script)

    def commands(self) -> int:
        requests = [{"action": "stats", "device": each.name} for each in self.guest.adapters]
        return sum(self.guest.emulator.ask(each)["reply"]["commands"] for each in requests)

    def timed(self, steps: str, times: int = 1) -> Cost:
        """Of one pass through the steps, which commas part. The guest keeps the time."""
        before = self.commands()
        outcome = self.actor.attempt(f"repeat {times} {steps}")
        if outcome.error:
            raise LabError(f"{steps} failed: {outcome.text}")
        return Cost(outcome.seconds / times, (self.commands() - before) / times)

    def wait_until_quiet(self) -> float:
        """Returns for how long commands went on."""
        started = latest = time.monotonic()
        count = self.commands()
        while time.monotonic() - latest < QUIET_SECONDS:
            time.sleep(0.02)
            if (now := self.commands()) != count:
                count, latest = now, time.monotonic()
        return latest - started

    def timed_until_quiet(self, step: str) -> Cost:
        before = self.commands()
        seconds = self.timed(step).value + self.wait_until_quiet()
        return Cost(seconds, self.commands() - before)

    def perftest(self, command: str, column: int) -> float:
        """Between the two adapters. Returns a figure of the result's row."""
        rows = map(str.split, self.sh(f"sh {PAIR} {command} -F").splitlines())
        return float(next(row for row in rows if len(row) > 4 and row[0].isdecimal())[column])


@contextlib.contextmanager
def start(options: Options) -> Iterator[Contender]:
    options = replace(options, is_parallel=True)
    with scratch_directory() as directory:
        with cluster.one_guest(Workbench(directory, options)) as guest, actors.start(
            guest
        ) as actor:
            contender = Contender(guest, actor)
            contender.wait_until_quiet()
            yield contender
            guest.judge()
