# SPDX-License-Identifier: GPL-2.0
"""A scenario is a row of the table, and a trial is one fault or one round of it."""

import functools
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from .rigs import Rig
from .session import Session

T = TypeVar("T")


class NotInjected(Exception):
    """The step was over before the fault was due, so the trial does not count."""


@dataclass(frozen=True)
class Trial:
    label: str
    run: Callable[[Session], None]  # returns if the driver survived


def _nothing(_: Session) -> None:
    raise NotInjected


@dataclass
class Budget:
    """How many of a scenario's trials to run. The same seed picks the same ones."""

    most: int | None
    random: random.Random
    deadline: float  # on the monotonic clock
    is_compared: bool = False  # the other driver runs the same trials
    left_some_out: bool = False

    def count(self, wanted: int) -> int:
        count = min(wanted, self.most or wanted)
        self.left_some_out |= count < wanted
        return count

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.random.sample(items, len(items))

    def pick(self, items: Sequence[T]) -> list[T]:
        chosen = self.random.sample(range(len(items)), self.count(len(items)))
        return [items[index] for index in sorted(chosen)]

    def pick_faults(self, steps: Sequence[T], trials_of: Callable[[T], list[Trial]]) -> list[Trial]:
        if self.is_compared:
            return self.by_position(steps, trials_of)
        return self.pick([trial for step in steps for trial in trials_of(step)])

    def by_position(self, steps: Sequence[T], trials_of: Callable[[T], list[Trial]]) -> list[Trial]:
        """The drivers send different commands and allocate differently. So the seed picks a step,
        and how far through it the fault comes, whatever that step consists of under this driver.
        """
        assert self.most
        listed = functools.cache(lambda index: trials_of(steps[index]))
        chosen = []
        for number in range(self.most):
            index, share = self.random.randrange(len(steps)), self.random.random()
            trials = listed(index) or [Trial("a step with nothing to fail", _nothing)]
            chosen.append(trials[int((number + share) / self.most * len(trials))])
        return chosen


@dataclass(frozen=True)
class Scenario:
    title: str
    plan: Callable[[Session, Budget], Sequence[Trial]]
    rig: Rig
    is_slow: bool = False  # even one trial takes minutes
