# SPDX-License-Identifier: GPL-2.0
"""How one driver fared in one scenario."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

with open(Path(__file__).with_name("beyond-the-driver.toml"), "rb") as file:
    BEYOND_THE_DRIVER = [
        re.compile(each["pattern"], re.DOTALL) for each in tomllib.load(file)["fault"]
    ]


@dataclass
class Verdict:
    label: str
    failure: str = ""
    had_fault: bool = True  # if not, it counts only by failing

    @property
    def story(self) -> str:
        return f"{self.label}: {self.failure}"

    def __str__(self) -> str:
        return self.story.partition("\n")[0]

    @property
    def is_excused(self) -> bool:
        return bool(self.failure) and any(each.search(self.story) for each in BEYOND_THE_DRIVER)


@dataclass
class Tally:
    title: str
    driver: str
    verdicts: list[Verdict] = field(default_factory=list)
    figure: str = ""
    is_sample: bool = False

    @property
    def failures(self) -> list[Verdict]:
        return [each for each in self.verdicts if each.failure and not each.is_excused]

    @property
    def counted(self) -> list[Verdict]:
        return [each for each in self.verdicts if each.had_fault or each.failure]

    def __str__(self) -> str:
        counted = self.counted
        excused = sum(each.is_excused for each in counted)
        survived = sum(not each.failure for each in counted)
        remarks = [f"{excused} listed below" if excused else "", self.figure]
        remarks.append("a sample" if self.is_sample else "")
        return f"{survived} of {len(counted)}" + "".join(f"; {each}" for each in remarks if each)
