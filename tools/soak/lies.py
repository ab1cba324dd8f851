# SPDX-License-Identifier: GPL-2.0
"""Firmware that says what cannot be, or that never gives an object up."""

import functools
import re
from collections.abc import Callable

from . import rigs, sweeps
from .actor import NotSurvived, Outcome
from .session import ADD, ASK_EVERY_PLANE, DELETE, SYSFS, Session
from .sweeps import Case
from .trial import Budget, NotInjected, Scenario, Trial


def _bind_liar(index: int, session: Session) -> None:
    address = session.guest.adapters[index].pci_address
    with session.leaving_no_object(address):
        if session.actor.attempt(f"bind {address}").error:
            return
        if not session.actor.attempt(ADD).error:
            session.actor.do(ASK_EVERY_PLANE, DELETE)
        session.actor.do("register mlx5_0", f"unbind {address}")


def _plan_liars(session: Session, budget: Budget) -> list[Trial]:
    lies = re.findall(r"^(?:vport|capabilities)\.(.*)", session.rig.hardware.read_text(), re.M)
    return budget.pick(
        [Trial(lie, functools.partial(_bind_liar, index)) for index, lie in enumerate(lies)]
    )


def _send_strays(session: Session) -> None:
    with session.leaving_no_object():
        session.actor.do(ADD)
        session.simctl("stray")
        session.actor.do(ASK_EVERY_PLANE, DELETE)


def _cut_short(case: Case, nth: int, session: Session) -> None:
    """No driver can know what was cut off, so any outcome will do until the next bind."""
    with session.leaving_no_object():
        session.actor.do(*case.before)
        sweeps.Commands().strike(session, case.step, nth, "--short")
        session.restore()
        session.actor.do(ADD, ASK_EVERY_PLANE, DELETE)
    if not session.site:
        raise NotInjected


SHORT = [
    sweeps.binding("mlx5_0"),
    Case([ADD], "ask-self smi1 2", [DELETE]),
    *(
        Case([ADD], f"run cat {SYSFS}/{file} >/dev/null", [DELETE])
        for file in ("smi1/ports/2/rate", "smi1/ports/2/counters/symbol_error")
    ),
    Case([], f"run cat {SYSFS}/mlx5_0/ports/1/counters/port_xmit_data >/dev/null", []),
]


def _plan_short(session: Session, budget: Budget) -> list[Trial]:
    def trials_of(case: Case) -> list[Trial]:
        if not (replies := sweeps.rehearse(session, sweeps.Commands(), case)):
            raise NotSurvived(f"'{case.step}' has no reply to cut short")
        return [
            Trial(f"reply {nth} of '{case.step}'", functools.partial(_cut_short, case, nth))
            for nth in range(1, replies + 1)
        ]

    return budget.pick_faults(SHORT, trials_of)


def _refusing(opcode: str, step: str, session: Session) -> tuple[Outcome, bool]:
    """Also returns whether the step sent that command."""
    session.simctl("fail", opcode, "--times", 1000)
    outcome = session.actor.attempt(step)
    session.simctl("fail", "none")
    return outcome, bool(session.simctl("stats")["struck"])


def _keep(chain: str, opcode: str, session: Session) -> None:
    def pinned() -> str:
        return session.sh("grep VmPin /proc/$(cat /run/actor.pid)/status")

    session.actor.do("open mlx5_0", f"make {chain}")
    before = pinned()
    outcome, was_struck = _refusing(opcode, "destroy", session)
    if was_struck and pinned() != before:
        raise NotSurvived("memory that firmware can still write to was unpinned")
    if was_struck and not outcome.error:
        raise NotSurvived("an object that firmware keeps was called destroyed")
    if was_struck:
        session.actor.do("destroy")
    session.actor.do("close", "open mlx5_0", f"make {chain}", "close")
    if not was_struck:
        raise NotInjected


def _abandon(chain: str, opcode: str, session: Session) -> None:
    def is_empty() -> bool:
        return session.has("mlx5_0/quarantined_pages 0")

    is_ours = session.driver == "planar"
    session.rehearsed = None  # the reload makes the driver start afresh
    session.actor.do("open mlx5_0", f"make {chain}")
    if not _refusing(opcode, "abandon", session)[1]:
        raise NotInjected
    # An MW has no pages, and an MR's mkey is revoked before it is destroyed.
    if is_ours and opcode != "DESTROY_MKEY" and is_empty():
        raise NotSurvived("memory that firmware can still write to is not in quarantine")
    session.sh(f"devlink dev reload pci/{rigs.ADAPTER}")
    if is_ours and not is_empty():
        raise NotSurvived("the quarantine outlasted a reset")
    session.actor.do("open mlx5_0", f"make {chain}", "close")


KEPT = {
    "cq": "DESTROY_CQ",
    "pd mr": "DESTROY_MKEY",
    "pd mw": "DESTROY_MKEY",
    "pd srq": "DESTROY_RMP",
    "pd cq xrcd xrc-srq": "DESTROY_XRC_SRQ",
    "pd cq rc": "DESTROY_QP",
}


def _plan_kept(run: Callable[[str, str, Session], None], _: Session, budget: Budget) -> list[Trial]:
    return budget.pick(
        [
            Trial(f"{opcode} after '{chain}'", functools.partial(run, chain, opcode))
            for chain, opcode in KEPT.items()
        ]
    )


SCENARIOS = [
    Scenario(
        "Firmware never obeys a destroy", functools.partial(_plan_kept, _keep), rigs.INFINIBAND
    ),
    Scenario(
        "Firmware keeps an object of a closed context, then a reload",
        functools.partial(_plan_kept, _abandon),
        rigs.INFINIBAND,
    ),
    Scenario("Plane counts and sizes are out of range", _plan_liars, rigs.LIARS),
    Scenario("Each reply is cut short", _plan_short, rigs.INFINIBAND),
    Scenario(
        "Completions and events name unknown queues",
        lambda _, budget: [Trial("strays", _send_strays)] * budget.count(10),
        rigs.INFINIBAND,
    ),
]
