# SPDX-License-Identifier: GPL-2.0
"""How one driver fared in one scenario."""

import re
import tomllib
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from lab import console

with open(Path(__file__).with_name("beyond-the-driver.toml"), "rb") as file:
    BEYOND_THE_DRIVER: dict[str, re.Pattern[str]] = {
        each["name"]: re.compile(each["pattern"], re.DOTALL) for each in tomllib.load(file)["fault"]
    }


@dataclass
class Verdict:
    label: str
    failure: str = ""
    had_fault: bool = True  # if not, it counts only by failing
    was_shown: bool = False

    @property
    def story(self) -> str:
        return f"{self.label}: {self.failure}"

    def __str__(self) -> str:
        """One line, which ends with the headline of the kernel's report if there is one."""
        first, *detail = self.story.splitlines()
        headlines = [console.message(line) for line in detail if console.FAULT.search(line)]
        return ": ".join([first, *headlines[:1]])

    @property
    def counts(self) -> bool:
        return self.had_fault or bool(self.failure)

    @property
    def excuse(self) -> str:
        """The listed fault that explains the failure, if any does."""
        names = (name for name, pattern in BEYOND_THE_DRIVER.items() if pattern.search(self.story))
        return next(names, "") if self.failure else ""


@dataclass
class Tally:
    title: str
    driver: str
    is_compared: bool = False
    verdicts: list[Verdict] = field(default_factory=list)
    figure: str = ""
    is_sample: bool = False

    @property
    def failures(self) -> list[Verdict]:
        return [each for each in self.verdicts if each.failure and not each.excuse]

    @property
    def excuses(self) -> Counter[str]:
        return Counter(each.excuse for each in self.verdicts if each.excuse)

    @property
    def counted(self) -> list[Verdict]:
        return [each for each in self.verdicts if each.counts]

    def __str__(self) -> str:
        counted, excused = self.counted, self.excuses.total()
        survived = sum(not each.failure for each in counted)
        remarks = [f"{excused} beyond the driver" if excused else "", self.figure]
        remarks.append("a sample" if self.is_sample and not self.is_compared else "")
        return f"{survived} of {len(counted)}" + "".join(f"; {each}" for each in remarks if each)


def side_by_side(*tallies: Tally) -> list[str]:
    """Each is left with the trials that counted for all. A tally's first verdict is of planning."""
    planned = [each for each in tallies if not each.verdicts[0].failure]
    rows = zip(*(each.verdicts[1:] for each in planned))
    shared = [index for index, row in enumerate(rows, 1) if all(each.counts for each in row)]
    return [
        (
            str(replace(each, verdicts=[each.verdicts[index] for index in shared]))
            if each in planned
            else "fails before any fault"
        )
        for each in tallies
    ]
