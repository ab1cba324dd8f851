# SPDX-License-Identifier: GPL-2.0
"""A firmware command fails while a bond forms. mlx5_core does that in a worker of its own."""

import functools

from . import rigs
from .session import Session
from .trial import Budget, Scenario, Trial

# mlx5_core's own, then some that a driver sends to leave a function and to take the bond.
OPCODES = ("CREATE_LAG", "DESTROY_QP", "DEALLOC_PD", "CREATE_VPORT_LAG", "ALLOC_PD", "CREATE_QP")
ENSLAVE = """modprobe bonding max_bonds=0; ip link add bond0 type bond mode active-backup miimon 100
ip link set bond0 up; ip link set eth0 down master bond0; ip link set eth1 down"""
DISSOLVE = "dissolve; usual_names"
DEAD = "the bond's device is there, but dead"


def _works(session: Session) -> bool:
    """The device shows in sysfs before it has its umad node."""
    return not session.actor.attempt("register mlx5_bond_0").error


def _form(opcode: str, session: Session) -> None:
    if session.rehearsed != OPCODES:
        session.sh(f"bond active-backup eth0 eth1; {DISSOLVE}")
        session.rehearsed = OPCODES
    with session.leaving_no_object():
        session.sh(ENSLAVE)
        session.simctl("fail", opcode)
        session.sh("ip link set eth1 master bond0")
        session.until(f"no {opcode} came", lambda: session.simctl("stats")["struck"])
        session.site = opcode
        session.sh("sleep 2")
        session.until(DEAD, lambda: not session.has("mlx5_bond_0") or _works(session))
        session.sh(f"{DISSOLVE}; bond active-backup eth0 eth1")
        session.until(DEAD, lambda: _works(session))
        session.sh(DISSOLVE)


def _plan(_: Session, budget: Budget) -> list[Trial]:
    return budget.pick([Trial(opcode, functools.partial(_form, opcode)) for opcode in OPCODES])


SCENARIOS = [Scenario("Form a bond: a command fails", _plan, rigs.ETHERNET)]
