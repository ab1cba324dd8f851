# SPDX-License-Identifier: GPL-2.0
"""`trace`: a trace for people, one line for each thing that an adapter saw or did."""

import fnmatch
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .report import LabError, printable, say

Line = dict[str, Any]

FORMAT = 1
MAX_LINE = 64 << 20
MAX_VALUE_SHOWN = 48
KINDS = ("command", "work_request", "completion", "event", "violation")
HEAD = ("kind", "time_us", "host", "adapter", "opcode", "status", "type", "queue")
SEND_OPCODES = {
    0x00: "NOP",
    0x01: "SEND_INVAL",
    0x08: "RDMA_WRITE",
    0x09: "RDMA_WRITE_IMM",
    0x0A: "SEND",
    0x0B: "SEND_IMM",
    0x0E: "LSO",
    0x10: "RDMA_READ",
    0x11: "ATOMIC_CS",
    0x12: "ATOMIC_FA",
    0x25: "UMR",
    0x29: "ENHANCED_MPSW",
}
CQE_OPCODES = {
    0: "REQ",
    1: "RESP_WR_IMM",
    2: "RESP_SEND",
    3: "RESP_SEND_IMM",
    4: "RESP_SEND_INV",
    5: "RESIZE_CQ",
    13: "REQ_ERR",
    14: "RESP_ERR",
}
SYNDROMES = {
    0x01: "LOCAL_LENGTH_ERR",
    0x02: "LOCAL_QP_OP_ERR",
    0x04: "LOCAL_PROT_ERR",
    0x05: "WR_FLUSH_ERR",
    0x06: "MW_BIND_ERR",
    0x10: "BAD_RESP_ERR",
    0x11: "LOCAL_ACCESS_ERR",
    0x12: "REMOTE_INVAL_REQ_ERR",
    0x13: "REMOTE_ACCESS_ERR",
    0x14: "REMOTE_OP_ERR",
    0x15: "TRANSPORT_RETRY_EXC_ERR",
    0x16: "RNR_RETRY_EXC_ERR",
    0x22: "REMOTE_ABORTED_ERR",
}
IN_HEXADECIMAL = ("addr", "key", "pas", "va", "register_id", "synd", "syndrome")
# An SRQ has numbers of its own, so its events say nothing of the QP with the same number.
QP_FIELDS = ("qpn", "sqn", "rqn", "dctn", "qp_srq_n")
OF_AN_SRQ = "SRQ_RQ_LIMIT"


def adapter_of(line: Line) -> str:
    """As simctl takes it."""
    return f"{line['host']}:{line['adapter']}" if "host" in line else str(line["adapter"])


def _opcode(line: Line) -> str:
    if line["kind"] in ("work_request", "completion"):
        names = SEND_OPCODES if line["kind"] == "work_request" else CQE_OPCODES
        return names.get(line["opcode"], f"{line['opcode']:#x}") if "opcode" in line else "RECV"
    return str(line.get("opcode") or line.get("type") or line["rule"])


def _has_failed(line: Line) -> bool:
    is_error = _opcode(line).endswith(("_ERR", "_ERROR", "_FAILED"))
    return is_error or line["kind"] == "violation" or line.get("status", "OK") != "OK"


def _numbers(line: Line, names: tuple[str, ...]) -> list[int]:
    """A command names an object in its request, or in its reply if it makes one."""
    places = (
        () if line.get("type") == OF_AN_SRQ else (line, line.get("in", {}), line.get("out", {}))
    )
    return [place[name] for place in places for name in names if name in place]


@dataclass(frozen=True)
class Filter:
    """A line must pass all that are given, and any one value of each."""

    opcode: list[str]
    kind: list[str]
    adapter: list[str]
    qp: list[int]
    cq: list[int]
    failed: bool

    def passes(self, line: Line) -> bool:
        opcodes = (fnmatch.fnmatchcase(_opcode(line).upper(), each.upper()) for each in self.opcode)
        return (
            (not self.kind or line["kind"] in self.kind)
            and (not self.adapter or bool({line["adapter"], adapter_of(line)} & {*self.adapter}))
            and (not self.opcode or any(opcodes))
            and (not self.qp or any(each in self.qp for each in _numbers(line, QP_FIELDS)))
            and (not self.cq or any(each in self.cq for each in _numbers(line, ("cqn",))))
            and (not self.failed or _has_failed(line))
        )


def _value(name: str, value: Any, is_whole: bool) -> str:
    if isinstance(value, dict):
        return f"({_fields(value, is_whole)})"
    if isinstance(value, int) and name.endswith(IN_HEXADECIMAL):
        return hex(value)
    if isinstance(value, list):
        items = [_value(name, each, is_whole) for each in value]
        more = [] if is_whole or len(items) <= 4 else [f"{len(items) - 3} more"]
        return f"[{', '.join([*items[:3], *more] if more else items)}]"
    text = str(value)
    return text if is_whole or len(text) <= MAX_VALUE_SHOWN else f"{text[:MAX_VALUE_SHOWN]}..."


def _fields(fields: Line, is_whole: bool) -> str:
    return " ".join(f"{name}={_value(name, value, is_whole)}" for name, value in fields.items())


def describe(line: Line, is_whole: bool) -> str:
    kind, rest = line["kind"], {name: line[name] for name in line if name not in HEAD}
    if kind == "command":
        request, reply = (_fields(line[side], is_whole) for side in ("in", "out"))
        words = [request, "->", line["status"], reply]
    elif kind == "violation":
        words = [line["text"]]
    else:
        if "syndrome" in rest:
            rest["syndrome"] = SYNDROMES.get(rest["syndrome"], rest["syndrome"])
        words = [_fields(rest, is_whole)]
    head = f"{line['time_us'] / 1e6:11.6f} {adapter_of(line)} {kind:12} {_opcode(line)}"
    return printable(" ".join([head, *filter(None, words)]))


def _texts(path: Path) -> Iterator[tuple[int, str]]:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for number in itertools.count(1):
            if not (text := file.readline(MAX_LINE)):
                return
            if len(text) == MAX_LINE:
                raise LabError(f"{path}:{number}: the line is longer than the limit of 64 MiB")
            if text.strip():
                yield number, text


def _check_header(path: Path, text: str) -> None:
    if "\0" in text:
        raise LabError(f"{path} is not UTF-8 text; uncompress it, or save it as UTF-8")
    try:
        header = json.loads(text)
        version = header["format"] if header["kind"] == "header" else None
    except (ValueError, LookupError, TypeError, RecursionError):
        version = None
    if version is None:
        what = "does not start with a trace's header" if text else "is empty"
        raise LabError(f"{path} {what}; --trace writes a trace")
    if version != FORMAT:
        raise LabError(f"{path} has format {version!r}, and this release reads {FORMAT}")


def selected(path: Path, wanted: Filter, is_whole: bool) -> Iterator[str]:
    texts = _texts(path)
    _check_header(path, next(texts, (0, ""))[1])
    for number, text in texts:
        try:
            line = json.loads(text)
            if line["kind"] not in KINDS:
                raise LabError(f"{path}:{number}: a trace has no kind {line['kind']!r}")
            if wanted.passes(line):
                yield describe(line, is_whole)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            if text.endswith("\n"):
                raise LabError(f"{path}:{number}: this is no line of a trace") from None
            say(f"warning: {path} ends within line {number}, as it may while its guest runs")


def show(path: Path, wanted: Filter, is_whole: bool) -> int:
    """As with grep, the status is 1 if no line passes."""
    status = 1
    for text in selected(path, wanted, is_whole):
        print(text)
        status = 0
    return status
