# SPDX-License-Identifier: GPL-2.0
"""A guest whose work is timed, and whose commands, doorbells and instructions are counted."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from lab import builds, cluster
from lab.guest import Guest
from lab.options import Options
from lab.report import LabError
from lab.workbench import Workbench, scratch_directory
from soak import actor as actors
from soak.actor import Actor
from testing.programs import COUNT

from . import instructions

QUIET_SECONDS = 2.5  # mlx5_ib's mkey cache sleeps for up to a second between bursts
PAIR = Path(__file__).resolve().parents[1] / "testing/guest/pair.sh"


@dataclass(frozen=True)
class Cost:
    value: float
    commands: float = 0
    doorbells: float = 0
    instructions: Mapping[int, float] = field(default_factory=dict)  # by address

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.value + other.value,
            self.commands + other.commands,
            self.doorbells + other.doorbells,
            Counter(self.instructions) + Counter(other.instructions),
        )

    def __truediv__(self, times: int) -> "Cost":
        shares = {address: count / times for address, count in self.instructions.items()}
        return Cost(self.value / times, self.commands / times, self.doorbells / times, shares)


class Totals(NamedTuple):
    commands: int
    doorbells: int


class Contender:
    def __init__(self, guest: Guest, actor: Actor) -> None:
        self.guest, self.actor = guest, actor
        self.is_counting = guest.bench.options.plugin is not None
        self._prepared: set[object] = set()

    def prepare(self, needs: Iterable[Callable[["Contender"], object]]) -> None:
        for need in needs:
            if need not in self._prepared:
                self._prepared.add(need)
                need(self)

    def sh(self, script: str) -> str:
        return self.guest.script(script.partition("\n")[0], script)

    def _totals(self) -> Totals:
        requests = [{"action": "stats", "device": each.name} for each in self.guest.adapters]
        stats = [self.guest.emulator.ask(each)["reply"] for each in requests]
        return Totals(*(sum(each[name] for each in stats) for name in Totals._fields))

    def _cost_since(self, before: Totals, seconds: float) -> Cost:
        commands, doorbells = (now - then for now, then in zip(self._totals(), before))
        counted = instructions.take(self.guest.bench.path) if self.is_counting else Counter()
        return Cost(seconds, commands, doorbells, counted)

    def _run(self, steps: str, times: int) -> float:
        outcome = self.actor.attempt(f"repeat {times} {steps}")
        if outcome.error:
            raise LabError(f"{steps} failed: {outcome.text}")
        return outcome.seconds

    def timed(self, steps: str, times: int = 1) -> Cost:
        """Of one pass through the steps, which commas part. The guest keeps the time."""
        before = self._totals()
        return self._cost_since(before, self._run(steps, times)) / times

    def wait_until_quiet(self) -> float:
        """Returns for how long commands went on."""
        started = latest = time.monotonic()
        count = self._totals().commands
        while time.monotonic() - latest < QUIET_SECONDS:
            time.sleep(0.02)
            if (now := self._totals().commands) != count:
                count, latest = now, time.monotonic()
        return latest - started

    def timed_until_quiet(self, step: str) -> Cost:
        before = self._totals()
        seconds = self._run(step, 1)
        if self.is_counting:
            self.actor.do("start-counting")
        seconds += self.wait_until_quiet()
        self.actor.do("stop-counting")
        return self._cost_since(before, seconds)

    def perftest(self, command: str, column: int) -> float:
        """Between the two adapters. Returns a figure of the result's row."""
        return perftest_figure(self.sh(f"sh {PAIR} {command} -F"), column)


def perftest_figure(output: str, column: int) -> float:
    rows = map(str.split, output.splitlines())
    return float(next(row for row in rows if len(row) > 4 and row[0].isdecimal())[column])


@contextlib.contextmanager
def start(options: Options, is_counting: bool = False) -> Iterator[Contender]:
    """A guest that counts instructions is too slow to be timed. It has one processor."""
    # Where a buffer lies decides how much of it is in huge pages.
    options = replace(options, append=(*options.append, "norandmaps"))
    if is_counting:
        options = replace(options, plugin=COUNT.name, cpus=1)
    with scratch_directory() as directory:
        bench = Workbench(directory, replace(options, is_parallel=not is_counting))
        if is_counting:
            builds.tools(bench.root, directory, [COUNT])
        with cluster.one_guest(bench) as guest, actors.start(guest) as actor:
            contender = Contender(guest, actor)
            contender.wait_until_quiet()
            yield contender
            guest.judge()
