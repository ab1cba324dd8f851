# SPDX-License-Identifier: GPL-2.0
"""Runs trials in a guest for as long as it lasts, and boots the next."""

import contextlib
import re
import time
from collections.abc import Callable
from pathlib import Path

from lab import kunit
from lab.report import LabError, say, show

from . import session as sessions
from .actor import NotSurvived
from .rigs import Rig
from .session import Session
from .tally import Tally, Verdict
from .trial import Budget, NotInjected, Scenario, Trial

MOST_GUESTS_LOST = 2  # in one scenario
MOST_DRAWS = 10  # of a sample whose steps all end before their fault is due


class Runner:
    """Leaks are found only as a guest ends, so a tally is recorded no sooner."""

    def __init__(self, driver: str, coverage: Path | None, record: Callable[[Tally], None]) -> None:
        self.driver = driver
        self._coverage = coverage
        self._record = record
        self._unrecorded: list[Tally] = []
        self._lifetime = contextlib.ExitStack()
        self._session: Session | None = None
        self._verdicts: list[Verdict] = []  # of this guest

    @property
    def rig(self) -> Rig | None:
        return self._session.rig if self._session else None

    def _session_on(self, rig: Rig) -> Session:
        if not self._session or self._session.rig != rig:
            self.finish()
            self._session = self._lifetime.enter_context(
                sessions.start(rig, self.driver, self._coverage)
            )
        return self._session

    def _charge_leaks(self, session: Session) -> None:
        """Each goes to the trial whose thread made it, or else to the last.

        A listed fault may leak too, but it does not excuse what our own modules allocated.
        """
        report = session.guest.script("looking for leaks", kunit.SCAN)
        for leak in report.split("unreferenced object")[1:]:
            thread = re.search(r'comm "trial-(\d+)"', leak)
            verdict = self._verdicts[int(thread[1]) if thread else -1]
            module = re.search(r"/0x\w+ \[(\w+)\]", leak)
            is_ours = module and module[1].startswith("planar")
            if not verdict.failure or (verdict.excuse and is_ours):
                verdict.failure = f"memory leaked\n{leak}"
                self._announce(verdict)

    def finish(self, must_scan: bool = True) -> None:
        with self._lifetime:
            session, self._session = self._session, None
            try:
                if session and self._verdicts and must_scan:
                    self._charge_leaks(session)
            except LabError as error:
                last = self._verdicts[-1]
                if last.excuse:
                    last.failure = ""  # or the trials before it would pass without a scan
                last.failure += f"{error}\n{error.detail}"
            self._verdicts = []
        while self._unrecorded:
            self._record(self._unrecorded.pop(0))

    def _run(self, session: Session, trial: Trial, verdict: Verdict) -> None:
        """The site decides whether a failure is the driver's, so it is noted before any report."""
        try:
            trial.run(session)
        finally:
            verdict.label += f" at {session.site}" if session.site else ""

    def _attempt(self, session: Session, trial: Trial, tally: Tally) -> None:
        verdict = Verdict(trial.label)
        self._verdicts.append(verdict)
        tally.verdicts.append(verdict)
        session.site = session.figure = ""
        try:
            try:
                session.actor.do(f"name trial-{len(self._verdicts) - 1}")
                self._run(session, trial, verdict)
            except NotInjected:
                verdict.had_fault = False
            except NotSurvived as failure:
                verdict.failure = str(failure)
                session.guest.judge()
                session.restore()
            session.guest.judge()
            if session.is_spent:
                self.finish()
        except NotSurvived:
            self.finish()
        except LabError as error:
            verdict.failure = f"{verdict.failure}\n{error}\n{error.detail}".strip()
            self.finish(must_scan=bool(verdict.excuse))
        tally.figure += session.figure
        self._announce(verdict)

    def _announce(self, verdict: Verdict) -> None:
        is_news = verdict.failure and not verdict.excuse and not verdict.was_shown
        if self.driver == "planar" and is_news:
            verdict.was_shown = True
            show(verdict.story)

    def _draw(self, scenario: Scenario, budget: Budget, tally: Tally) -> None:
        trials: list[Trial] = []
        planning = Trial("planning", lambda session: trials.extend(scenario.plan(session, budget)))
        self._attempt(self._session_on(scenario.rig), planning, tally)
        tally.verdicts[-1].had_fault = False
        tally.is_sample = budget.left_some_out
        lost = 0
        for trial in trials:
            self._attempt(self._session_on(scenario.rig), trial, tally)
            lost += not self._session and not tally.verdicts[-1].excuse
            has_lost_enough = lost == MOST_GUESTS_LOST and not budget.is_compared
            if has_lost_enough or time.monotonic() > budget.deadline:
                tally.is_sample |= trial is not trials[-1]
                break

    def run(self, scenario: Scenario, budget: Budget) -> None:
        """A scenario that injects nothing has shown nothing, so it fails."""
        tally, started = Tally(scenario.title, self.driver, budget.is_compared), time.monotonic()
        for _ in range(1 if budget.is_compared else MOST_DRAWS):
            self._draw(scenario, budget, tally)
            if tally.counted or not tally.is_sample:
                break
        if not tally.counted:
            tally.verdicts.append(Verdict("every trial", "no fault was injected"))
        say(f"{self.driver}: {tally.title}: {tally} ({time.monotonic() - started:.0f} s)")
        self._unrecorded.append(tally)
