# SPDX-License-Identifier: GPL-2.0
"""`use` and `restore`: moves one adapter between the drivers, with all that was set up on it."""

from __future__ import annotations

import time

from . import check, choice, eswitch, holders, layout, modules, records
from .adapters import DRIVERS, NO_FUNCTION, Adapter
from .choice import Choice
from .records import Member, Record
from .system import Failure, say, settle

DEVICE_SECONDS = 30


def _await_representors(adapter: Adapter, driver: str) -> None:
    """In switchdev mode a bind succeeds even if no device comes of it."""
    if driver == "stock" and not adapter.device and eswitch.stock_needs_cycle(adapter):
        say(f"taking {adapter} through legacy mode, as mlx5_ib needs under this kernel")
        eswitch.cycle(adapter)
    deadline = time.monotonic() + DEVICE_SECONDS
    while not adapter.device:
        if time.monotonic() > deadline:
            raise Failure(f"{DRIVERS[driver]} made no device of {adapter}; dmesg may say why")
        time.sleep(0.1)


def _become(adapter: Adapter, wanted: Record) -> list[str]:
    """Returns what could not be set up again."""
    settle()  # a rule of ours may be moving the function just now
    with records.changing_drivers():
        try:
            if wanted.driver:
                modules.load(wanted.driver)
            for member in wanted.members:
                if modules.is_loaded("planar") or not member.choice.is_selected:
                    choice.make(Adapter(member.address), member.choice)
            if (adapter.driver or "") != wanted.driver:
                adapter.bind(wanted.driver)
            if adapter.is_switchdev and wanted.driver and wanted.layout.name:
                _await_representors(adapter, wanted.driver)
        finally:
            if not choice.is_planar_wanted():
                modules.unload_ours()
    return layout.apply(adapter, wanted.layout)


def put_back(adapter: Adapter, record: Record) -> None:
    """The record stays until all of it has been restored."""
    try:
        problems = _become(adapter, record)
    except Failure as failure:
        problems = [str(failure)]
    if problems:
        raise Failure(
            f"{adapter} is not yet as it was: {'; '.join(problems)}. Mend that and run planarctl"
            f" restore, or remove {records.path_of(adapter)} to leave it so"
        )
    records.path_of(adapter).unlink()


def _admit(adapter: Adapter, driver: str, force: bool) -> None:
    if records.path_of(adapter).exists():
        raise Failure(f"an earlier planarctl did not finish with {adapter}: run planarctl restore")
    if not adapter.function:
        raise Failure(NO_FUNCTION.format(adapter))
    if adapter.driver not in (None, *DRIVERS):
        raise Failure(f"{adapter} is held by {adapter.driver}, which planarctl does not know")
    if driver == "planar" and (obstacle := next(check.modes(adapter), None)):
        raise Failure(f"{obstacle.what}: {obstacle.remedy}")
    if driver == "planar" and not modules.is_loaded(driver):
        modules.locate()
    if adapter.driver not in (None, driver) and (users := ", ".join(holders.find(adapter))):
        if not force:
            raise Failure(f"{adapter} is in use by {users}; --force takes it from them")
        say(f"taking {adapter} from {users}")


def switch(adapter: Adapter, driver: str, force: bool) -> Record:
    """Returns how things were, and leaves that on record. The caller must be `owning` it."""
    _admit(adapter, driver, force)
    before = records.take(adapter)
    records.save(adapter, before)
    members = [Member(each.address, Choice.of_driver(driver)) for each in before.members]
    try:
        kept = before.layout if driver == before.driver else before.layout.for_another_driver()
        problems = _become(adapter, Record(driver, members, kept))
    except Failure as failure:
        say(f"putting {adapter} back")
        try:
            put_back(adapter, before)
        except Failure as second:
            say(str(second))
        raise failure
    for problem in problems:
        say(f"warning: {problem}")
    return before


def use(adapter: Adapter, driver: str, force: bool) -> None:
    with records.owning(adapter):
        switch(adapter, driver, force)
        records.path_of(adapter).unlink()
    say(f"{adapter} ({adapter.address}) uses {driver}")


def restore(adapter: Adapter) -> None:
    with records.owning(adapter):
        if not records.path_of(adapter).exists():
            say(f"{adapter} has nothing to restore")
            return
        put_back(adapter, records.load(adapter))
    say(f"{adapter} is as it was")
