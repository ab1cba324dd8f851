# SPDX-License-Identifier: GPL-2.0
"""Fails each firmware command of a step in turn, and each allocation."""

import errno
import functools
import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from . import allocations, rigs
from .actor import NotSurvived, Outcome
from .rigs import Rig
from .session import ADD, ASK_EVERY_PLANE, BIND, DELETE, UNBIND, Session
from .trial import Budget, NotInjected, Scenario, Trial

NEVER = 1_000_000


@dataclass(frozen=True)
class Case:
    before: Sequence[str]
    step: str
    after: Sequence[str]  # shows that the step worked, and undoes all


class Injector(Protocol):
    name: str
    true_error: int

    def count(self, session: Session, step: str) -> tuple[Outcome, int]:
        """Runs the step unharmed."""

    def strike(self, session: Session, step: str, nth: int) -> Outcome:
        """Also tells the session where."""


class Commands:
    name, true_error = "command", errno.EIO

    def count(self, session: Session, step: str) -> tuple[Outcome, int]:
        before = session.simctl("stats")["commands"]
        return session.actor.attempt(step), session.simctl("stats")["commands"] - before

    def strike(self, session: Session, step: str, nth: int, *options: str) -> Outcome:
        session.simctl("fail", "any", "--nth", nth, *options)
        outcome = session.actor.attempt(step)
        session.simctl("fail", "none")
        session.site = session.simctl("stats")["struck"] or ""
        return outcome


class Allocations:
    true_error = errno.ENOMEM

    def __init__(self, module: str) -> None:
        self.name, self._module = f"{module}'s allocation", module

    def _aim(self, session: Session) -> None:
        if session.aimed_at != self._module:
            allocations.aim(session.guest, self._module)
            session.aimed_at = self._module

    def count(self, session: Session, step: str) -> tuple[Outcome, int]:
        self._aim(session)
        outcome = session.actor.attempt(step, NEVER)
        return outcome, outcome.allocations

    def strike(self, session: Session, step: str, nth: int) -> Outcome:
        self._aim(session)
        since = len(session.guest.console.lines)
        outcome = session.actor.attempt(step, nth)
        session.guest.sync_console()
        if outcome.allocations == nth:
            session.site = allocations.site(session.guest.console.lines[since:]) or "somewhere"
        return outcome


def rehearse(session: Session, injector: Injector, case: Case) -> int:
    session.actor.do(*case.before)
    outcome, count = injector.count(session, case.step)
    if outcome.error:
        raise NotSurvived(f"with no fault at all, {case.step}: {outcome.text}")
    session.actor.do(*case.after)
    session.rehearsed = case
    return count


def _fail(injector: Injector, case: Case, nth: int, session: Session) -> None:
    if session.rehearsed != case:
        rehearse(session, injector, case)
    with session.leaving_no_object():
        session.actor.do(*case.before)
        outcome = injector.strike(session, case.step, nth)
        if outcome.error and injector.true_error not in outcome.refusals:
            raise NotSurvived(f"the error was '{os.strerror(outcome.error)}'")
        if outcome.error:
            session.actor.do(case.step)
        session.actor.do(*case.after)
    if not session.site:
        raise NotInjected


def _plan(kind: str, cases: list[Case], session: Session, budget: Budget) -> list[Trial]:
    injectors: Sequence[Injector] = (
        [Commands()]
        if kind == "command"
        else [Allocations(module) for module in allocations.MODULES[session.driver]]
    )

    def trials_of(case: Case) -> list[Trial]:
        return [
            Trial(
                f"{injector.name} {nth} of '{case.step}' after '{'; '.join(case.before)}'",
                functools.partial(_fail, injector, case, nth),
            )
            for injector in injectors
            for nth in range(1, rehearse(session, injector, case) + 1)
        ]

    def settled_trials_of(case: Case) -> list[Trial]:
        """The first pass also makes what a driver makes only once."""
        rehearse(session, Commands(), case)
        return trials_of(case)

    if budget.is_compared:
        return budget.by_position(cases, settled_trials_of)
    # Some steps send no command or allocate nothing, and must not use up a sample.
    planned = filter(None, map(trials_of, budget.shuffled(cases)))
    chosen = itertools.islice(planned, budget.count(len(cases)))
    return budget.pick([trial for trials in chosen for trial in trials])


def _working(device: str) -> list[str]:
    return [f"register {device}", f"open {device}", "make pd cq ud", "close"]


def binding(device: str) -> Case:
    return Case([UNBIND], BIND, _working(device))


def _unbinding(device: str, *before: str) -> Case:
    return Case(before, UNBIND, [BIND, *_working(device)])


def _creating(*chains: str) -> list[Case]:
    """Of each chain of objects, the last is made under fire."""
    return [
        Case(["open mlx5_0", f"make {needed}"], f"make {kind}", ["close"])
        for needed, _, kind in (chain.rpartition(" ") for chain in chains)
    ]


def _first_use(chain: str) -> Case:
    (case,) = _creating(chain)
    return Case([UNBIND, BIND, *case.before], case.step, case.after)


def _destroying(*chains: str) -> list[Case]:
    makings = (["open mlx5_0", f"make {chain}"] for chain in chains)
    return [Case(making, "destroy", ["close", *making, "close"]) for making in makings]


OBJECTS = (
    *("pd", "cq", "xrcd", "pd mr", "pd large-mr", "pd mw", "pd srq", "pd cq xrcd xrc-srq"),
    *("pd cq rc", "pd cq uc", "pd cq ud", "pd cq xrc-ini", "xrcd xrc-tgt", "pd cq ud mcast"),
)
CHANGES = ("cq larger-cq", "pd mr moved-mr", "pd mr local-mr")
RAW_OBJECTS = ("pd cq raw", "pd cq raw flow")
DC_AND_MEMORY = (
    *("pd cq dci", "pd cq srq dct", "pd paged-mr", "pd implicit-mr", "pd implicit-mr pages"),
    *("pd dmabuf-mr", "dm", "pd dm dm-mr"),
)
PAGED_CHANGES = ("pd paged-mr moved-mr", "pd paged-mr local-mr")
OFFLOADS = (
    *("pd cq wq", "pd cq wq table", "pd cq wq table rss", "pd cq raw rate"),
    *("pd cq raw counters counted-flow", "pd cq raw sniffer"),
    *("matcher", "pd cq raw matcher matched-flow"),
)
ADDING = Case([], ADD, [ASK_EVERY_PLANE, DELETE])
# So that unbinding also takes the driver's own QP, and what XRC needs.
USED = ("open mlx5_0", "make pd cq large-mr xrc-ini", "close")

SWEEPS: list[tuple[str, Rig, list[Case]]] = [
    ("Bind", rigs.INFINIBAND, [binding("mlx5_0")]),
    ("Add a sub-device", rigs.INFINIBAND, [ADDING]),
    ("Delete a sub-device", rigs.INFINIBAND, [Case([ADD], DELETE, [])]),
    (
        "Open and close a context",
        rigs.INFINIBAND,
        [Case([], "open mlx5_0", ["make pd cq rc", "close"]), *_destroying("")],
    ),
    (
        "Create each verbs object",
        rigs.INFINIBAND,
        [*_creating(*OBJECTS, *CHANGES), *map(_first_use, ("pd large-mr", "xrcd xrc-tgt"))],
    ),
    ("Destroy each verbs object", rigs.INFINIBAND, _destroying(*OBJECTS)),
    ("Unbind", rigs.INFINIBAND, [_unbinding("mlx5_0", *USED, ADD)]),
    (
        "Create and destroy a raw QP and a flow",
        rigs.ETHERNET,
        [*_creating(*RAW_OBJECTS), *_destroying(*RAW_OBJECTS)],
    ),
    (
        "Create and destroy DC's QPs, paged regions, a dma-buf's and device memory",
        rigs.INFINIBAND,
        [*_creating(*DC_AND_MEMORY, *PAGED_CHANGES), *_destroying(*DC_AND_MEMORY)],
    ),
    (
        "Create and destroy RSS, a rate limit, and counted, sniffer and matched flows",
        rigs.ETHERNET,
        [*_creating(*OFFLOADS), *_destroying(*OFFLOADS)],
    ),
    ("Bind and unbind a bond", rigs.BONDED, [binding("mlx5_bond_0"), _unbinding("mlx5_bond_0")]),
]
SCENARIOS = [
    Scenario(f"{title}: each {kind} fails", functools.partial(_plan, kind, cases), rig)
    for title, rig, cases in SWEEPS
    for kind in ("command", "allocation")
]
