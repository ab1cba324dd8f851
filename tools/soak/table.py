# SPDX-License-Identifier: GPL-2.0
"""The manual's table. A run rewrites the cells that it measured, and leaves the others."""

import re

from lab import cache

from .tally import Tally

PAGE = cache.PROJECT / "docs/survival.md"
HEAD = "| Scenario | Planar survived | `mlx5_ib` survived |\n|---|---|---|\n"
DRIVERS = ("planar", "stock")


def update(titles: list[str], tallies: list[Tally]) -> None:
    before, _, rest = PAGE.read_text().partition(HEAD)
    rows, _, after = rest.partition("\n\n")
    cells = {
        (title, driver): cell
        for title, *values in re.findall(r"^\| (.*) \| (.*) \| (.*) \|$", rows, re.MULTILINE)
        for driver, cell in zip(DRIVERS, values)
    }
    cells |= {(tally.title, tally.driver): str(tally) for tally in tallies}
    lines = [
        f"| {title} | {' | '.join(cells.get((title, each), 'not run') for each in DRIVERS)} |\n"
        for title in titles
    ]
    PAGE.write_text(f"{before}{HEAD}{''.join(lines)}\n{after}")
