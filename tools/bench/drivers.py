# SPDX-License-Identifier: GPL-2.0
"""Planar beside mlx5_ib: a guest for each, which take turns."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lab import options
from lab.options import Options
from lab.provision import NO_MKEYS_IN_ADVANCE
from lab.report import say
from lab.workbench import scratch_directory

from . import contender, fabrics, instructions
from .contender import Contender, Cost
from .results import INSTRUCTIONS, Comparison, Series
from .works import STAGES, Stage, Work

CONTENDERS = {
    "Planar": Options(driver="planar"),
    "mlx5_ib": Options(driver="stock"),
    "mlx5_ib, prof_sel=1": Options(driver="stock", append=(NO_MKEYS_IN_ADVANCE,)),
}
FABRIC_NODES = 624
Guests = dict[str, Contender]


@dataclass(frozen=True)
class Method:
    rounds: int
    latency_us: int = 0  # of each firmware command
    is_counting: bool = False


def _hardware(directory: Path, name: str, latency_us: int) -> Path:
    table = "\n[[adapter]]\n"
    text = options.hardware(name).read_text()
    path = directory / f"{name}.toml"
    path.write_text(text.replace(table, f"{table}latency_us.default = {latency_us}\n"))
    return path


@contextlib.contextmanager
def _booted(name: str, method: Method) -> Iterator[Guests]:
    with scratch_directory() as directory, contextlib.ExitStack() as stack:
        hardware = _hardware(directory, name, method.latency_us)
        topology = fabrics.tree(directory / "net", FABRIC_NODES) if name == "xdr" else None
        yield {
            title: stack.enter_context(
                contender.start(
                    replace(each, hardware=hardware, topology=topology), method.is_counting
                )
            )
            for title, each in CONTENDERS.items()
        }


def _in_turns(stage: Stage, guests: Guests, rounds: int) -> dict[Work, dict[str, list[Cost]]]:
    found: dict[Work, dict[str, list[Cost]]] = {}
    order = list(guests)
    for _ in range(rounds):
        for name in order:
            for work, cost in stage.measure(guests[name]):
                found.setdefault(work, {each: [] for each in guests})[name].append(cost)
        order.append(order.pop(0))  # so that none always follows the same other
    return found


def _counts(costs: list[Cost], symbols: instructions.Symbols) -> Series:
    """The profile is that of the median round."""
    costs = sorted(costs, key=lambda cost: sum(cost.instructions.values()))
    return Series(
        [sum(cost.instructions.values()) for cost in costs],
        [cost.commands for cost in costs],
        [cost.doorbells for cost in costs],
        symbols.by_function(costs[len(costs) // 2].instructions),
    )


def _compare(stage: Stage, guests: Guests, method: Method) -> Iterator[Comparison]:
    found = _in_turns(stage, guests, method.rounds)
    if not method.is_counting:
        for work, costs in found.items():
            series = {name: Series([cost.value for cost in costs[name]]) for name in guests}
            yield Comparison(work.title, work.factor, work.unit, series)
        return
    symbols = {  # Each stage may have loaded modules of its own.
        name: instructions.Symbols(guest.sh(instructions.LIST_SYMBOLS))
        for name, guest in guests.items()
    }
    for work, costs in found.items():
        if work.unit == "s":
            series = {name: _counts(costs[name], symbols[name]) for name in guests}
            yield Comparison(work.title, 1, INSTRUCTIONS, series)


def compare(stages: list[str], method: Method) -> Iterator[Comparison]:
    for hardware, names in itertools.groupby(stages, lambda name: STAGES[name].hardware):
        with _booted(hardware, method) as guests:
            for name in names:
                for guest in guests.values():
                    guest.prepare(STAGES[name].needs)
                say(f"{'counting' if method.is_counting else 'timing'}: {name}")
                yield from _compare(STAGES[name], guests, method)
