# SPDX-License-Identifier: GPL-2.0
"""What was measured, and how it compares with its target."""

import statistics
from dataclasses import dataclass, field
from typing import Any

# Ten times the work may cost twelve times as much, since tables are trees.
LINEAR = 1 / 12
INSTRUCTIONS = "instructions"
PROFILE_ROWS = 25
SCALES = {
    "s": ((1, " s"), (1e-3, " ms"), (1e-6, " µs")),
    "B": ((1 << 20, " MiB"), (1 << 10, " KiB")),
    INSTRUCTIONS: ((1e6, " million"), (1e3, " thousand"), (1, "")),
}


@dataclass
class Series:
    """Costs, so that less is better."""

    values: list[float] = field(default_factory=list)
    commands: list[float] = field(default_factory=list)
    doorbells: list[float] = field(default_factory=list)
    profile: dict[str, float] = field(default_factory=dict)  # the cost by kernel function

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def quartiles(self) -> tuple[float, float]:
        """A guest's first round also has its code translated, so the extremes say little."""
        if len(self.values) == 1:
            return self.median, self.median
        low, _, high = statistics.quantiles(self.values, method="inclusive")
        return low, high

    def as_json(self) -> dict[str, Any]:
        return {
            "median": self.median,
            "quartiles": self.quartiles,
            "values": self.values,
            "commands": statistics.median(self.commands) if self.commands else None,
            "doorbells": statistics.median(self.doorbells) if self.doorbells else None,
            "profile": dict(self.largest()),
        }

    def largest(self) -> list[tuple[str, float]]:
        return sorted(self.profile.items(), key=lambda each: -each[1])

    def text(self, unit: str) -> str:
        scale, name = next(
            (each for each in SCALES[unit] if each[0] <= self.median), SCALES[unit][-1]
        )
        spread = (self.quartiles[1] - self.quartiles[0]) / 2 / (self.median or 1)
        counts = [each for each in (self.commands, self.doorbells) if each]
        rest = "".join(f"; {round(statistics.median(each), 1):g}" for each in counts)
        spread_text = f" ±{spread:.0%}" if len(self.values) > 1 else ""
        return f"{float(f'{self.median / scale:.3g}'):g}{name}{spread_text}{rest}"


@dataclass
class Comparison:
    """The first series is judged: each of the others must cost `factor` times as much, or more."""

    work: str
    factor: float
    unit: str = "s"
    series: dict[str, Series] = field(default_factory=dict)

    @property
    def ratios(self) -> dict[str, float]:
        (_, ours), *others = self.series.items()
        return {name: each.median / ours.median for name, each in others}

    def verdict(self, other: str) -> str:
        """Between equals, the medians' order is chance."""
        ours = next(iter(self.series.values()))
        if self.ratios[other] >= self.factor:
            return "met"
        is_close = self.series[other].quartiles[1] >= ours.quartiles[0] * self.factor
        return "within the spread" if is_close else "MISSED"

    def as_json(self) -> dict[str, Any]:
        return {
            "work": self.work,
            "unit": self.unit,
            "target": self.factor,
            "series": {name: each.as_json() for name, each in self.series.items()},
            "ratios": self.ratios,
            "verdicts": {name: self.verdict(name) for name in self.ratios},
        }


def of_values(work: str, factor: float, unit: str, values: dict[str, list[float]]) -> Comparison:
    return Comparison(work, factor, unit, {name: Series(each) for name, each in values.items()})


def growth(work: str, unit: str, costs: dict[int, list[float]], of: str) -> Comparison:
    named = {f"{size:,} {of}": costs[size] for size in sorted(costs, reverse=True)}
    return of_values(work, LINEAR, unit, named)


def profiles(comparison: Comparison) -> str:
    lines = []
    for name, series in comparison.series.items():
        lines += [f"{comparison.work}, under {name}:"] if series.profile else []
        for function, cost in series.largest()[:PROFILE_ROWS]:
            lines.append(f"{cost:14,.0f} {cost / sum(series.profile.values()):6.1%}  {function}")
    return "".join(f"{line}\n" for line in lines)


def table(comparisons: list[Comparison]) -> str:
    """In Markdown. The series get columns of their own if all rows have the same ones."""
    names = list(comparisons[0].series)
    is_uniform = all(list(each.series) == names for each in comparisons)
    rows = [["Work", *(names if is_uniform else ("Measured", "Against")), "Ratio", "At least"]]
    for each in comparisons:
        costs = [
            ("" if is_uniform else f"{name}: ") + series.text(each.unit)
            for name, series in each.series.items()
        ]
        ratios = [
            f"{ratio:.3g}" + ("" if each.verdict(name) == "met" else f" ({each.verdict(name)})")
            for name, ratio in each.ratios.items()
        ]
        rows.append([each.work, *costs, "; ".join(ratios), f"{each.factor:.3g}"])
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)
