# SPDX-License-Identifier: GPL-2.0
"""Chooses what to measure, and reports it."""

import argparse
import json
from pathlib import Path

from lab import cache
from lab.report import say
from lab.simctl import ordinal

from . import allocations, chart, drivers, editing, emulation, ports, results
from .works import STAGES

PARTS = (*STAGES, "allocations", "ports", "emulator", "editing")
MEASURES = ("times", "counts")
COUNTING_ROUNDS = 3  # counts hardly vary


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH=", allow_abbrev=False)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--measure", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--profile", action="store_true", help="list the costliest functions")
    parser.add_argument("--rounds", type=ordinal, default=15, metavar="N")
    parser.add_argument("--latency", type=ordinal, metavar="US", help="of each firmware command")
    parser.add_argument("--json", type=Path, default=cache.PROJECT / "bench.json", metavar="FILE")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="of the drivers' ratios")
    return parser.parse_args(argv)


def run(argv: list[str]) -> int:
    given = _parse(argv)
    found: dict[str, list[results.Comparison]] = {}

    def report(title: str, comparisons: list[results.Comparison]) -> None:
        found[title] = comparisons
        print(results.table(comparisons), flush=True)
        if given.profile:
            print(*map(results.profiles, comparisons), sep="", flush=True)
        content = {name: [each.as_json() for each in part] for name, part in found.items()}
        given.json.write_text(json.dumps(content, indent=1) + "\n")

    stages = [name for name in STAGES if name in given.only]
    if stages and "times" in given.measure:
        method = drivers.Method(given.rounds, given.latency or 0)
        report("drivers", list(drivers.compare(stages, method)))
        if given.chart:
            given.chart.write_text(chart.draw(found["drivers"]))
    if stages and "counts" in given.measure:
        method = drivers.Method(min(given.rounds, COUNTING_ROUNDS), is_counting=True)
        report("counts", list(drivers.compare(stages, method)))
    if "allocations" in given.only:
        report("allocations", list(allocations.compare()))
    if "ports" in given.only:
        report("ports", list(ports.compare(given.rounds)))
    if "emulator" in given.only:
        report("emulator", list(emulation.compare(given.rounds)))
    if "editing" in given.only:
        report("editing", editing.compare(given.rounds))
    say(f"{given.json} has the same as JSON")
    return 0
