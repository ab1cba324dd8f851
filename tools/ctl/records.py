# SPDX-License-Identifier: GPL-2.0
"""How an adapter was before planarctl changed it. docs/hosts.md has the format."""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import json
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import adapters, choice, layout
from .adapters import DRIVERS, Adapter
from .choice import Choice
from .layout import Layout
from .system import STATE, Failure, replace_file

FORMAT = 1
MOST_BYTES = 16 << 20


@dataclass(frozen=True)
class Member:
    address: str
    choice: Choice


@dataclass(frozen=True)
class Record:
    driver: str  # empty if none held the adapter
    members: list[Member]  # the adapter, and those that are bonded with it
    layout: Layout


def take(adapter: Adapter) -> Record:
    members = [Member(each.address, choice.present(each)) for each in adapter.with_bonded]
    return Record(adapter.driver or "", members, layout.present(adapter))


def path_of(adapter: Adapter) -> Path:
    return STATE / f"{adapter.address}.json"


def save(adapter: Adapter, record: Record) -> None:
    content = {"format": FORMAT, **dataclasses.asdict(record)}
    replace_file(path_of(adapter), json.dumps(content, indent=1) + "\n")


def _optional(kind: type) -> set[str]:
    """The fields that a record may lack, since they have a default."""
    return {
        each.name
        for each in dataclasses.fields(kind)
        if (each.default, each.default_factory) != (dataclasses.MISSING, dataclasses.MISSING)
    }


def _convert(value: Any, kind: Any, where: str) -> Any:
    """Makes a `kind` of what JSON gave, or raises ValueError."""
    if dataclasses.is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        hints = list(typing.get_type_hints(kind).items())
        absent = _optional(kind) - set(value)
        hints = [(name, hint) for name, hint in hints if name not in absent]
        return kind(**{name: _convert(value.get(name), hint, name) for name, hint in hints})
    if typing.get_origin(kind) is list and isinstance(value, list):
        return [_convert(each, typing.get_args(kind)[0], where) for each in value]
    if type(value) is not kind:
        raise ValueError(f"{where} is missing, or of the wrong kind")
    return value


def parse(data: bytes) -> Record:
    if len(data) > MOST_BYTES:
        raise ValueError(f"it is larger than {MOST_BYTES >> 20} MiB")
    content = json.loads(data)
    found = content.get("format") if isinstance(content, dict) else None
    if found != FORMAT:
        raise ValueError(f"its format is {found!r}, and this planarctl reads format {FORMAT}")
    record: Record = _convert(content, Record, "the record")
    if record.driver not in ("", *DRIVERS):
        raise ValueError(f"there is no driver {record.driver}")
    for member in record.members:
        if adapters.canonical(member.address) != member.address:
            raise ValueError(f"{member.address} is not a PCI address")
    return record


def load(adapter: Adapter) -> Record:
    try:
        with open(path_of(adapter), "rb") as file:
            return parse(file.read(MOST_BYTES + 1))
    except (ValueError, RecursionError) as error:
        raise Failure(f"cannot use {path_of(adapter)}: {error}") from None


def waiting() -> list[Adapter]:
    return [Adapter(path.stem) for path in sorted(STATE.glob("[!.]*.json"))]


@contextlib.contextmanager
def _locked(name: str, flags: int) -> Iterator[None]:
    STATE.mkdir(exist_ok=True)
    with open(STATE / f"{name}.lock", "wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | flags)
        yield


@contextlib.contextmanager
def owning(adapter: Adapter) -> Iterator[None]:
    """The kernel drops the lock if we are killed, and the record then shows what is left to do."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(_locked(adapter.address, fcntl.LOCK_NB))
        except BlockingIOError:
            raise Failure(f"another planarctl is at work on {adapter}") from None
        yield


def changing_drivers() -> contextlib.AbstractContextManager[None]:
    """All adapters share the modules and their parameter. Take this after `owning`."""
    return _locked("drivers", 0)
