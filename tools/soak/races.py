# SPDX-License-Identifier: GPL-2.0
"""Steps that run at once, each after a seeded delay, while a process opens the devices."""

import errno
import functools
import random
import time
from collections.abc import Callable

from . import rigs
from .actor import NotSurvived, Outcome, Step
from .session import ADD, ASK_EVERY_PLANE, BIND, DELETE, SYSFS, UNBIND, Session
from .trial import Budget, Scenario, Trial

# The longest delay is drawn from these, so that some rounds start together and some far apart.
SPREADS = (0.002, 0.02, 0.2)
HOLD = "hold mlx5_0 smi1"
Round = Callable[[random.Random, Session], None]


def _race(
    chance: random.Random,
    session: Session,
    *steps: str,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[Outcome]:
    spread = chance.choice(SPREADS)
    session.actor.begin(*(Step(words, chance.uniform(0, spread)) for words in steps))
    time.sleep(chance.uniform(0, spread))
    meanwhile()
    return [session.actor.outcome() for _ in steps]


def _allow(outcome: Outcome, *errors: int) -> None:
    if outcome.error not in (0, *errors):
        raise NotSurvived(outcome.text)


def _add_with_add(chance: random.Random, session: Session) -> None:
    first, second, _ = _race(chance, session, ADD, "add mlx5_0 smi2", HOLD)
    for outcome in (first, second):
        _allow(outcome, errno.EEXIST, *([errno.EOPNOTSUPP] if session.driver == "stock" else []))
    if bool(first.error) == bool(second.error):
        raise NotSurvived("both failed" if first.error else "both succeeded")
    winner = "smi2" if first.error else "smi1"
    session.actor.do(f"ask {winner} {chance.randint(1, 2)}", f"delete {winner}", "release")


def _with_unbind(step: str, chance: random.Random, session: Session) -> None:
    if step == DELETE:
        session.actor.do(ADD)
    raced, unbound, _ = _race(chance, session, step, UNBIND, HOLD)
    _allow(raced, errno.ENODEV, errno.EINVAL)  # the latter is ib_core's word for an unknown index
    _allow(unbound)
    if session.has("smi1") or session.has("mlx5_0"):
        raise NotSurvived("a device outlived the unbind")
    session.actor.do(BIND, "release")


def _events_with_delete(chance: random.Random, session: Session) -> None:
    def flap() -> None:
        for state in ("down", "up"):
            session.simctl("link", state)

    session.actor.do(ADD)
    if chance.random() < 0.5:
        _allow(_race(chance, session, DELETE, HOLD, meanwhile=flap)[0])
    else:
        lid = chance.randint(1, 255)
        for outcome in _race(chance, session, DELETE, f"reassign {lid}", HOLD):
            _allow(outcome)
        session.actor.do(f"expect {SYSFS}/mlx5_0/ports/1/lid {lid:#x}")
    session.actor.do("release")


def _failover_with_unload(chance: random.Random, session: Session) -> None:
    choice = "/sys/class/net/bond0/bonding/active_slave"
    idle = "eth0" if session.actor.attempt(f"expect {choice} eth0").error else "eth1"
    spread = chance.choice(SPREADS)
    steps = (f"run {session.unload}", f"write {choice} {idle}", "hold mlx5_bond_0")
    # mlx5_core follows a failover at once, and rmmod takes a while to start.
    session.actor.begin(*(Step(words, chance.uniform(0, spread + 0.2)) for words in steps))
    for _ in steps:
        _allow(session.actor.outcome())
    session.aimed_at = ""
    session.actor.do("release", f"run {session.load}", "register mlx5_bond_0")


def _play(play: Round, seed: int, session: Session) -> None:
    if session.rehearsed != play:  # the first user has the driver make a QP of its own
        session.actor.do(f"hold {session.rig.device}", "release")
        session.rehearsed = play
    with session.leaving_no_object():
        play(random.Random(seed), session)


def _plan(play: Round, rounds: int, session: Session, budget: Budget) -> list[Trial]:
    if session.rig == rigs.INFINIBAND:
        session.actor.do(ADD, ASK_EVERY_PLANE, DELETE)
    seeds = [budget.random.getrandbits(32) for _ in range(budget.count(rounds))]
    return [Trial(f"round {seed}", functools.partial(_play, play, seed)) for seed in seeds]


RACES: list[tuple[str, Round, int, rigs.Rig]] = [
    ("add with add", _add_with_add, 500, rigs.INFINIBAND),
    ("add with unbind", functools.partial(_with_unbind, ADD), 500, rigs.INFINIBAND),
    ("delete with unbind", functools.partial(_with_unbind, DELETE), 500, rigs.INFINIBAND),
    ("link and SM events with delete", _events_with_delete, 500, rigs.INFINIBAND),
    ("failover with unload", _failover_with_unload, 50, rigs.BONDED),
]
SCENARIOS = [
    Scenario(f"Race: {title}", functools.partial(_plan, play, rounds), rig)
    for title, play, rounds, rig in RACES
]
