# SPDX-License-Identifier: GPL-2.0
"""An e-switch changes its mode, or its number of VFs, through a fault or against an unload."""

import functools
import random
import re

from . import rigs
from .actor import NotSurvived, Outcome, Step
from .rigs import ADAPTER
from .session import Session
from .sweeps import Commands
from .trial import Budget, NotInjected, Scenario, Trial

FUNCTION = f"/sys/bus/pci/devices/{ADAPTER}"
OTHER_MODE = {"legacy": "switchdev", "switchdev": "legacy"}
UPLINK_PORT = 6
USE = ("open mlx5_0", "make pd cq", "close")
ROUNDS = 10
# Either step takes about this long on the debug kernel, so each can fall anywhere in the other.
SPREAD_SECONDS = 2


def _mode(mode: str) -> str:
    return f"run devlink dev eswitch set pci/{ADAPTER} mode {mode}"


def _vfs(count: int) -> str:
    return f"write {FUNCTION}/sriov_numvfs {count}"


def _wrong_ports(session: Session, mode: str, vfs: int = 0) -> str:
    wanted = [*range(2, 2 + vfs), UPLINK_PORT] if mode == "switchdev" else [1]
    ports = [int(port) for port in re.findall(r"mlx5_0/(\d+) .* netdev ", session.sh("rdma link"))]
    if ports == wanted:
        return ""
    return f"in {mode} mode the ports with a netdev are {ports}, not {wanted}"


def _check(session: Session, mode: str, vfs: int = 0) -> None:
    """The device has the netdevs that it should, and it works."""
    if complaint := _wrong_ports(session, mode, vfs):
        raise NotSurvived(complaint)
    session.actor.do(*USE)


def _rehearse(session: Session) -> dict[str, int]:
    """Returns how many commands each change takes."""
    counts = {}
    for mode in OTHER_MODE.values():
        _, counts[mode] = Commands().count(session, _mode(mode))
        _check(session, mode)
    session.rehearsed = FUNCTION
    return counts


def _warm_up(session: Session) -> None:
    """A leaked flow table keeps the one that it points to, which leaks in the next change.

    So the rehearsal is repeated after a failure, or the next trial would get the blame.
    """
    if session.rehearsed != FUNCTION:
        _rehearse(session)


def _strike(session: Session, mode: str, nth: int) -> Outcome:
    """A netdev that cannot leave switchdev mode points at freed memory, so the trial ends there."""
    since = len(session.guest.console.lines)
    outcome = Commands().strike(session, _mode(mode), nth)
    session.guest.sync_console()
    log = "\n".join(session.guest.console.lines[since:])
    if mode == "legacy" and "new profile init failed" in log:
        _check(session, mode)
        raise NotSurvived("the uplink went back to a representor's profile")
    return outcome


def _fail(mode: str, nth: int, session: Session) -> None:
    """mlx5_core may report success without a device, so the next attempt is a whole new change."""
    _warm_up(session)
    with session.leaving_no_object():
        # After any failure but a leak, nothing says which mode the adapter is in.
        session.is_spent = True
        if mode == "legacy":
            session.actor.do(_mode("switchdev"))
        if _strike(session, mode, nth).error or _wrong_ports(session, mode):
            session.actor.do(_mode(OTHER_MODE[mode]), _mode(mode))
            _check(session, mode)
        else:
            session.actor.do(*USE)
        if mode == "switchdev":
            session.actor.do(_mode("legacy"))
            _check(session, "legacy")
        session.is_spent = False
    if not session.site:
        raise NotInjected


def _plan_faults(mode: str, session: Session, budget: Budget) -> list[Trial]:
    """The first change after a boot has fewer commands than the others."""
    _rehearse(session)
    trials = [
        Trial(f"command {nth} of the change to {mode}", functools.partial(_fail, mode, nth))
        for nth in range(1, _rehearse(session)[mode] + 1)
    ]
    return budget.pick_faults([trials], list)


def _race(chance: random.Random, session: Session, step: str) -> None:
    """The step meets an unload, or the load after it."""
    rival = chance.choice((session.unload, session.load))
    if rival == session.load:
        session.actor.do(f"run {session.unload}")
    steps = (step, f"run {rival}")
    session.actor.begin(*(Step(words, chance.uniform(0, SPREAD_SECONDS)) for words in steps))
    for outcome in [session.actor.outcome() for _ in steps]:
        if outcome.error:
            raise NotSurvived(outcome.text)
    if rival == session.unload:
        session.actor.do(f"run {session.load}")
    session.aimed_at = ""
    session.until(
        "the function has no device",
        lambda: not session.actor.attempt(f"expect {FUNCTION}/infiniband/*").error,
    )
    session.sh("usual_names")


def _mode_with_unload(seed: int, session: Session) -> None:
    chance = random.Random(seed)
    for mode in ("switchdev", "legacy"):
        _race(chance, session, _mode(mode))
        _check(session, mode)


def _vfs_with_unload(seed: int, session: Session) -> None:
    chance = random.Random(seed)
    session.actor.do(_mode("switchdev"))
    for count in (2, 0):
        _race(chance, session, _vfs(count))
        _check(session, "switchdev", count)
    session.actor.do(_mode("legacy"))
    _check(session, "legacy")


def _play(what: str, seed: int, session: Session) -> None:
    _warm_up(session)
    with session.leaving_no_object():
        session.is_spent = True
        RACES[what](seed, session)
        session.is_spent = False


def _plan_race(what: str, _: Session, budget: Budget) -> list[Trial]:
    seeds = [budget.random.getrandbits(32) for _ in range(budget.count(ROUNDS))]
    return [Trial(f"round {seed}", functools.partial(_play, what, seed)) for seed in seeds]


RACES = {"a change of mode": _mode_with_unload, "sriov_numvfs": _vfs_with_unload}
SCENARIOS = [
    *(
        Scenario(
            f"Change to {mode} mode: each command fails",
            functools.partial(_plan_faults, mode),
            rigs.ESWITCH_ON_ONE_CPU,
        )
        for mode in OTHER_MODE.values()
    ),
    *(
        Scenario(f"Race: {what} with unload", functools.partial(_plan_race, what), rigs.ESWITCH)
        for what in RACES
    ),
]
