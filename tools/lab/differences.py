# SPDX-License-Identifier: GPL-2.0
"""Compares two traces: the fields of the commands that create and modify objects."""

import fnmatch
import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import page_lists
from .report import LabError
from .trace import adapter_of

CHANGES_STATE = re.compile(r"(CREATE|ALLOC|MODIFY|SET|ATTACH)_.*|.*2.*_QP|SQD_RTS_QP|MAD_IFC")
# Addresses, object numbers and random numbers, by their last name. Only whether one is given is
# compared.
OPAQUE = {
    "pas",
    "dbr_addr",
    "db_record_addr_l",
    "start_addr",
    "pd",
    "uar_page",
    "cqn",
    "cqn_snd",
    "cqn_rcv",
    "qpn",
    "remote_qpn",
    "xrcd",
    "srqn_rmpn_xrqn",
    "c_eqn_or_apu_element",
    "counter_set_id",
    "klm_pas_mtt",
    "next_send_psn",
    "next_rcv_psn",
    "udp_sport",
    "lag_tx_port_affinity",
    "transport_domain",
    "tis_num_0",
    "tisn",
    "tirn",
    "sqn",
    "rqn",
    "rqtn",
    "rq_num",
    "inline_rqn",
    "indirect_table",
    "table_id",
    "table_miss_id",
    "lag_master_next_table_id",
    "group_id",
    "destination",
    "rx_hash_toeplitz_key",
}
# Zero is as good a value for these as any other; a MAD is the caller's data.
IGNORED = {"db_record_addr_h", "mkey_7_0", "intr", "mad"}
# The netdev sends its address lists whenever it gets round to it.
IGNORED |= {"allowed_list_size", "current_uc_mac_address"}
QP_TYPES = {0: "RC", 1: "UC", 2: "UD", 3: "XRC", 7: "QP0", 8: "QP1", 12: "REG_UMR"}
# mlx5_ib fills its cache of keys in the background.
IN_ANY_ORDER = ("CREATE_MKEY free", "memory_key_mkey_entry.translations_octword_size")
NO_RQ = 3
DRIVERS_OWN_QUERY = 3  # Only a MAD that has no sender is exempt from both key checks.
WHOLE = "(command)"
MAX_VALUES_SHOWN = 12

Commands = dict[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class Difference:
    subject: str  # such as "INIT2RTR_QP QP0"
    field: str
    adapter: str
    before: str
    after: str


@dataclass(frozen=True)
class Accepted:
    subject: str
    field: str
    reason: str
    stock: str = "*"
    planar: str = "*"

    def covers(self, found: Difference) -> bool:
        pairs = zip(
            (found.subject, found.field, found.before, found.after),
            (self.subject, self.field, self.stock, self.planar),
        )
        return all(
            any(fnmatch.fnmatchcase(text, each) for each in pattern.split("|"))
            for text, pattern in pairs
        )


def read_accepted(path: Path) -> list[Accepted]:
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("difference", [])
        accepted = [Accepted(**entry) for entry in entries]
    except (ValueError, TypeError) as error:
        raise LabError(f"{path}: {error}") from None
    if not all(entry.reason.strip() for entry in accepted):
        raise LabError(f"{path}: every accepted difference needs its reason")
    return accepted


class _Subjects:
    """What each command of one adapter is about, so that like is compared with like."""

    def __init__(self) -> None:
        self._qp_types: dict[int, str] = {}
        self._kernel_uar: int | None = None
        self._user_cqs: set[int] = set()
        self._user_tables: set[int] = set()

    def of(self, line: dict[str, Any]) -> str | None:
        opcode, fields = line["opcode"], line["in"]
        if opcode == "ACCESS_REG":
            register = fields.get("register_id", 0)
            return None if fields.get("op_mod") else f"{opcode} write {register:#x}"
        if opcode == "MAD_IFC" and fields.get("op_mod") == DRIVERS_OWN_QUERY:
            return None
        if opcode == "DESTROY_CQ":
            self._user_cqs.discard(fields.get("cqn", 0))
        if opcode == "CREATE_FLOW_TABLE" and self._user_cqs:
            self._user_tables.add(line["out"].get("table_id", 0))
        if opcode == "DESTROY_FLOW_TABLE":
            self._user_tables.discard(fields.get("table_id", 0))
        # The netdev's entries follow its address lists.
        if opcode == "SET_FLOW_TABLE_ENTRY" and fields.get("table_id") not in self._user_tables:
            return None
        if not CHANGES_STATE.fullmatch(opcode):
            return None
        return f"{opcode} {self._kind(opcode, fields, line['out'])}".strip()

    def _kind(self, opcode: str, fields: dict[str, Any], reply: dict[str, Any]) -> str:
        if opcode == "CREATE_QP":
            service = fields.get("qpc.st", 0)
            kind = QP_TYPES.get(service, str(service))
            if kind == "UD" and fields.get("qpc.fre") and fields.get("qpc.rq_type") == NO_RQ:
                kind = "QP1 sender"
            self._qp_types[reply.get("qpn", 0)] = kind
            return kind
        if opcode.endswith("_QP"):
            return self._qp_types.get(fields.get("qpn", 0), "?")
        if opcode == "CREATE_CQ":  # the kernel's come first, and share one UAR
            uar = fields.get("cq_context.uar_page", 0)
            self._kernel_uar = self._kernel_uar or uar
            if uar == self._kernel_uar:
                return "kernel"
            self._user_cqs.add(reply.get("cqn", 0))
            return "user"
        if opcode == "CREATE_MKEY":
            if fields.get("memory_key_mkey_entry.free"):
                return "free"
            return "mapped" if fields.get("memory_key_mkey_entry.access_mode_1_0") else "physical"
        return ""


def _comparable(line: dict[str, Any]) -> dict[str, Any]:
    fields = {} if line["status"] == "OK" else {"(status)": line["status"]}
    for name, value in line["in"].items():
        last = name.rpartition(".")[2]
        if last not in IGNORED and last not in page_lists.PARTS:
            fields[name] = "given" if last in OPAQUE else value
    return fields | page_lists.meaning(line["opcode"], line["in"])


def read_trace(lines: Iterable[str]) -> dict[str, Commands]:
    """By adapter, then by subject."""
    adapters: dict[str, Commands] = defaultdict(lambda: defaultdict(list))
    subjects: dict[str, _Subjects] = defaultdict(_Subjects)
    for line in map(json.loads, lines):
        if line["kind"] == "command" and (subject := subjects[adapter_of(line)].of(line)):
            adapters[adapter_of(line)][subject].append(_comparable(line))
    return adapters


def _course(commands: list[dict[str, Any]], field: str) -> list[str]:
    """A field's values in order, without repeats: how often is the driver's own business."""
    values = [str(command.get(field, 0)) for command in commands]
    return list(dict.fromkeys(values))


def _shown(values: list[str]) -> str:
    return ", ".join(values[:MAX_VALUES_SHOWN] + ["..."] * (len(values) > MAX_VALUES_SHOWN))


def _misfits(subject: str, adapter: str, commands: list[dict[str, Any]]) -> Iterator[Difference]:
    """A list of pages can be wrong although the other side sent none to compare it with."""
    course = _course(commands, page_lists.PAGES)
    if set(course) - {page_lists.FIT, "0"}:
        yield Difference(subject, page_lists.PAGES, adapter, "not sent", _shown(course))


def compare(before: dict[str, Commands], after: dict[str, Commands]) -> Iterator[Difference]:
    for adapter in sorted({*before, *after}):
        old, new = before.get(adapter, {}), after.get(adapter, {})
        for subject in sorted({*old, *new}):
            if (subject in old) != (subject in new):
                yield Difference(
                    subject,
                    WHOLE,
                    adapter,
                    *("sent" if subject in side else "not sent" for side in (old, new)),
                )
                yield from _misfits(subject, adapter, new.get(subject, []))
                continue
            for field in sorted(
                {name for command in old[subject] + new[subject] for name in command}
            ):
                courses = [_course(side[subject], field) for side in (old, new)]
                if (subject, field) == IN_ANY_ORDER:
                    courses = [sorted(each, key=lambda text: (len(text), text)) for each in courses]
                if courses[0] != courses[1]:
                    yield Difference(subject, field, adapter, *map(_shown, courses))
