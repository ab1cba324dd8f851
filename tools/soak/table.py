# SPDX-License-Identifier: GPL-2.0
"""The manual's table. A run rewrites the cells that it measured, and leaves the others."""

import re

from lab import cache

from .tally import Tally, side_by_side

PAGE = cache.PROJECT / "docs/survival.md"
HEAD = (
    "| Scenario | Same trials: Planar | Same trials: `mlx5_ib` | Every trial: Planar |\n"
    "|---|---|---|---|\n"
)
DRIVERS = ("planar", "stock")
NOT_RUN = "not run"


def update(titles: list[str], tallies: list[Tally]) -> None:
    """The two cells of a comparison are only ever written together."""
    before, _, rest = PAGE.read_text().partition(HEAD)
    rows, _, after = rest.partition("\n\n")
    cells = {
        title: values
        for title, *values in re.findall(
            r"^\| (.*) \| (.*) \| (.*) \| (.*) \|$", rows, re.MULTILINE
        )
    }
    found = {(each.title, each.driver, each.is_compared): each for each in tallies}
    lines = []
    for title in titles:
        row = cells.get(title, [NOT_RUN] * 3)
        if all((title, driver, True) in found for driver in DRIVERS):
            row[:2] = side_by_side(*(found[title, driver, True] for driver in DRIVERS))
        if whole := found.get((title, "planar", False)):
            row[2] = str(whole)
        lines.append(f"| {title} | {' | '.join(row)} |\n")
    PAGE.write_text(f"{before}{HEAD}{''.join(lines)}\n{after}")
