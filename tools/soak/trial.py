# SPDX-License-Identifier: GPL-2.0
"""A scenario is a row of the table, and a trial is one fault or one round of it."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from .rigs import Rig
from .session import Session

T = TypeVar("T")


@dataclass(frozen=True)
class Trial:
    label: str
    run: Callable[[Session], None]  # returns if the driver survived


@dataclass
class Budget:
    """How many of a scenario's trials to run. The same seed picks the same ones."""

    most: int | None
    random: random.Random
    deadline: float  # on the monotonic clock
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


@dataclass(frozen=True)
class Scenario:
    title: str
    plan: Callable[[Session, Budget], Sequence[Trial]]
    rig: Rig
    is_slow: bool = False  # even one trial takes minutes
