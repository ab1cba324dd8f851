# SPDX-License-Identifier: GPL-2.0
"""Chooses the scenarios, shares them among guests, and reports."""

import argparse
import math
import random
import re
import threading
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from lab.report import LabError, say
from lab.simctl import ordinal

from . import bonds, disasters, lies, races, sweeps, switchdev, table, users
from .rigs import INFINIBAND
from .runner import Runner
from .tally import Tally
from .trial import Budget, Scenario

PARTS = (sweeps, bonds, disasters, races, switchdev, lies, users)
SCENARIOS = [each for part in PARTS for each in part.SCENARIOS]
TITLES = [each.title for each in SCENARIOS]
# mlx5_ib sends hundreds of commands where we send one, and each of its crashes costs a boot.
STOCK_TRIALS = 20
QUICK_TRIALS = 1
COMPARED_TRIALS, COMPARED_SEED = 3, 1  # of the manual's comparison


class Job(NamedTuple):
    driver: str
    scenario: Scenario
    budget: Budget


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def is_quick(scenario: Scenario) -> bool:
    return scenario.rig == INFINIBAND and not scenario.is_slow


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make soak SOAK=", allow_abbrev=False)
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--driver", choices=table.DRIVERS, help="this one alone")
    part.add_argument("--compare", action="store_true", help="only the same trials under both")
    parser.add_argument("--only", type=_pattern, default="", metavar="REGEX", help="of scenarios")
    parser.add_argument("--trials", type=ordinal, metavar="N", help="at most, in each scenario")
    parser.add_argument("--minutes", type=ordinal, metavar="N", help="then no more trials start")
    parser.add_argument("--quick", action="store_true", help="one trial each, in one kind of guest")
    parser.add_argument("--record", action="store_true", help="even a sample goes into the manual")
    parser.add_argument("--seed", type=int, default=random.getrandbits(31), help="new each time")
    parser.add_argument("--guests", type=ordinal, default=2, metavar="N", help="at once")
    parser.add_argument("--coverage", type=Path, metavar="DIR")
    return parser.parse_args(argv)


def _budget(
    given: argparse.Namespace, driver: str, is_compared: bool, title: str, deadline: float
) -> Budget:
    if sample := given.trials or (QUICK_TRIALS if given.quick else None):
        most, seed = sample, given.seed
    elif is_compared:
        most, seed = COMPARED_TRIALS, COMPARED_SEED
    else:
        most, seed = STOCK_TRIALS if driver == "stock" else None, given.seed
    return Budget(most, random.Random(f"{seed} {title}"), deadline, is_compared)


def plan(given: argparse.Namespace, deadline: float = math.inf) -> list[Job]:
    """The scenarios of one rig stand together, so that they share a guest."""
    rigs = [each.rig for each in SCENARIOS]
    chosen = [
        each
        for each in sorted(SCENARIOS, key=lambda each: rigs.index(each.rig))
        if given.only.search(each.title) and (is_quick(each) or not given.quick)
    ]
    if not chosen:
        raise LabError(f"no scenario matches {given.only.pattern!r}")

    def jobs(driver: str, is_compared: bool, scenarios: list[Scenario]) -> list[Job]:
        return [
            Job(driver, each, _budget(given, driver, is_compared, each.title, deadline))
            for each in scenarios
        ]

    if given.driver:
        return jobs(given.driver, False, chosen)
    comparable = [each for each in chosen if not each.is_slow]
    compared = [job for driver in table.DRIVERS for job in jobs(driver, True, comparable)]
    if given.compare and not compared:
        raise LabError(f"what matches {given.only.pattern!r} is too slow to be compared")
    if given.compare:
        return compared
    # A sample that is compared has already run under our driver.
    alone = [each for each in chosen if each.is_slow or not (given.trials or given.quick)]
    return jobs("planar", False, alone) + compared


class Soak:
    def __init__(self, given: argparse.Namespace) -> None:
        self._given = given
        self._deadline = time.monotonic() + 60 * (given.minutes or math.inf)
        self._work = deque(plan(given, self._deadline))
        self._recording = threading.Lock()
        self.tallies: list[Tally] = []
        self.errors: list[BaseException] = []

    def _record(self, tally: Tally) -> None:
        given = self._given
        with self._recording:
            self.tallies.append(tally)
            if given.record or not (given.quick or given.trials or given.minutes or given.coverage):
                table.update(TITLES, self.tallies)

    def _next(self, index: int) -> Job | None:
        """Threads work from both ends, so that few boot the same rig."""
        if time.monotonic() > self._deadline:
            return None
        try:
            return self._work.pop() if index % 2 else self._work.popleft()
        except IndexError:
            return None

    def serve(self, index: int) -> None:
        """A guest dies with the thread that started it."""
        runner = Runner("planar", None, self._record)
        try:
            while not self.errors and (job := self._next(index)):
                driver = job.driver
                if driver != runner.driver or not runner.rig:
                    runner.finish()
                    coverage = self._given.coverage if driver == "planar" else None
                    runner = Runner(driver, coverage, self._record)
                runner.run(job.scenario, job.budget)
            runner.finish()
        except Exception as error:
            self.errors.append(error)
            runner.finish(must_scan=False)


def _report(tally: Tally) -> None:
    print(f"{tally.driver:6}  {tally.title}: {tally}{', compared' if tally.is_compared else ''}")
    for excuse, count in tally.excuses.items():
        print(f"        {count} beyond the driver: {excuse}")
    for verdict in tally.failures:
        print(f"        {verdict}", flush=True)


def run(argv: list[str]) -> int:
    given, started = parse(argv), time.monotonic()
    soak = Soak(given)
    say(f"soak: --seed {given.seed} picks these trials again")
    threads = [
        threading.Thread(target=soak.serve, args=(index,), daemon=True)
        for index in range(given.guests)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for tally in sorted(soak.tallies, key=lambda each: (each.driver, TITLES.index(each.title))):
        _report(tally)
    if soak.errors:
        raise soak.errors[0]
    failed = sum(len(each.failures) for each in soak.tallies if each.driver == "planar")
    say(f"soak: ours failed {failed} trials, in {(time.monotonic() - started) / 60:.0f} minutes")
    return 1 if failed else 0
