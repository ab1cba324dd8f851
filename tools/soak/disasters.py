# SPDX-License-Identifier: GPL-2.0
"""Firmware that dies or hangs, and a card that goes, with MADs and user traffic in flight."""

import errno
import functools
import time
from collections.abc import Callable

from . import rigs
from .actor import NotSurvived, Step
from .rigs import ADAPTER
from .session import ADD, ASK_EVERY_PLANE, DELETE, Session
from .trial import Budget, Scenario, Trial


def _works(session: Session) -> None:
    for device in ("mlx5_0", "mlx5_1"):
        session.wait_for(f"{device}/ports/1/state 4:")
    session.actor.do("move-bytes")


def _recoveries(session: Session) -> int:
    return sum("health recovery succeeded" in line for line in session.guest.console.lines)


def _crash(session: Session, after_fatal_event: Callable[[], object] = lambda: None) -> None:
    before = _recoveries(session)
    session.simctl("crash")
    after_fatal_event()
    session.until("mlx5_core did not recover", lambda: _recoveries(session) > before)


def _child_is_back(session: Session) -> None:
    """Only our driver adds it again."""
    if session.driver == "planar":
        session.wait_for("smi1")


def _crash_while_loaded(session: Session) -> None:
    _crash(session, lambda: session.actor.do("hear-fatal"))
    _child_is_back(session)


def _unload(session: Session) -> None:
    """opensm would lose its own port too."""
    session.sh(f"pkill -KILL opensm; {session.unload}")


def _load(session: Session) -> None:
    """An rmmod forgets the sub-device, unless a recovery took it first and so brings it back."""
    session.sh(session.load)
    if session.has("smi1"):
        session.actor.do(DELETE)
    session.sh("usual_names")
    session.start_manager()


def _crash_then_unload(session: Session) -> None:
    _crash(session, lambda: _unload(session))
    _load(session)
    session.actor.do("hear-fatal")


def _hang(session: Session) -> None:
    session.actor.do("open mlx5_0")
    session.simctl("fail", "CREATE_CQ", "--hang")
    session.actor.begin(Step("make cq"))
    session.until("no CREATE_CQ came", lambda: session.simctl("stats")["struck"])


def _hang_then_crash(session: Session) -> None:
    def woken() -> None:
        if not session.actor.outcome().error:
            raise NotSurvived("the command that hung succeeded")
        session.actor.do("hear-fatal", "close")

    _hang(session)
    _crash(session, woken)
    _child_is_back(session)


def _hang_for_good(session: Session) -> None:
    session.is_spent = True  # mlx5_core can no longer recover from a crash
    _hang(session)
    if errno.ETIMEDOUT not in (outcome := session.actor.outcome()).refusals:
        raise NotSurvived(f"not a time-out: {outcome.text}")
    session.actor.do("make cq", "close", "move-bytes")
    _unload(session)
    _load(session)


def _remove_card(session: Session) -> None:
    session.actor.do(f"write /sys/bus/pci/devices/{ADAPTER}/remove 1", "hear-fatal")
    session.actor.do("write /sys/bus/pci/rescan 1")
    session.sh(session.rig.setup)
    _child_is_back(session)


def _endure(disaster: Callable[[Session], None], delay: float, session: Session) -> None:
    _works(session)
    with session.leaving_no_object():
        session.actor.do(ADD, "traffic smi1")
        time.sleep(delay)
        disaster(session)
        session.actor.do("release")
        _works(session)
        if not session.has("smi1"):
            session.actor.do(ADD)
        session.actor.do(ASK_EVERY_PLANE, DELETE)


def _plan(
    disaster: Callable[[Session], None], rounds: int, _: Session, budget: Budget
) -> list[Trial]:
    delays = [budget.random.random() for _ in range(budget.count(rounds))]
    return [
        Trial(f"after {delay:.3f} s", functools.partial(_endure, disaster, delay))
        for delay in delays
    ]


DISASTERS = [
    ("Firmware crashes", _crash_while_loaded, 3),
    ("Firmware crashes, then rmmod", _crash_then_unload, 3),
    ("A command hangs, then firmware crashes", _hang_then_crash, 2),
    ("A command hangs for good, then rmmod", _hang_for_good, 1),
    ("The PCI function is removed", _remove_card, 3),
]
SCENARIOS = [
    Scenario(title, functools.partial(_plan, disaster, rounds), rigs.MANAGED)
    for title, disaster, rounds in DISASTERS
]
