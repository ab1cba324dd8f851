# SPDX-License-Identifier: GPL-2.0
"""Planar beside mlx5_ib: a guest for each, which take turns."""

import contextlib
from pathlib import Path

from lab import options
from lab.options import Options
from lab.report import say
from lab.workbench import scratch_directory

from . import contender, fabrics
from .results import Comparison, Series
from .works import STAGES, Work

CONTENDERS = {
    "Planar": ("planar", ()),
    "mlx5_ib": ("stock", ()),
    "mlx5_ib, prof_sel=1": ("stock", ("mlx5_core.prof_sel=1",)),
}


def _hardware(directory: Path, latency_us: int) -> Path:
    table = "\n[[adapter]]\n"
    text = options.hardware("xdr").read_text()
    path = directory / "xdr.toml"
    path.write_text(text.replace(table, f"{table}latency_us.default = {latency_us}\n"))
    return path


def compare(stages: list[str], rounds: int, latency_us: int) -> list[Comparison]:
    found: dict[Work, Comparison] = {}
    with scratch_directory() as directory, contextlib.ExitStack() as stack:
        hardware, topology = _hardware(directory, latency_us), fabrics.sample(directory)
        say(f"the fabric is {topology.name}, and a command takes {latency_us} us more")
        guests = [
            (
                name,
                stack.enter_context(
                    contender.start(Options(hardware, driver, topology=topology, append=append))
                ),
            )
            for name, (driver, append) in CONTENDERS.items()
        ]
        for stage in stages:
            say(f"measuring: {stage}")
            for _, guest in guests:
                STAGES[stage].prepare(guest)
            for _ in range(rounds):
                for name, guest in guests:
                    for work, cost in STAGES[stage].measure(guest):
                        empty = {each: Series() for each in CONTENDERS}
                        fresh = Comparison(work.title, work.factor, work.unit, empty)
                        series = found.setdefault(work, fresh).series[name]
                        series.values.append(cost.value)
                        series.commands += [] if cost.commands is None else [cost.commands]
                guests.append(guests.pop(0))  # so that none always follows the same other
    return list(found.values())
