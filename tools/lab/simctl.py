# SPDX-License-Identifier: GPL-2.0
"""simctl's command line. The guest's program only relays its arguments here."""

import argparse
import json
from typing import IO, Any, NoReturn

from . import fabric_graph
from .emulator import Attachment


class _Exit(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _Exit(2, f"simctl: {message}\n")

    def print_help(self, file: IO[str] | Any = None) -> None:
        raise _Exit(0, self.format_help())


def _count(text: str) -> int:
    try:
        value = int(text, 16 if text.lower().startswith("0x") else 10)
    except ValueError:
        value = -1
    if not 0 <= value < 1 << 64:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number below 2^64")
    return value


def ordinal(text: str) -> int:
    if _count(text) == 0:
        raise argparse.ArgumentTypeError("counting starts at 1")
    return _count(text)


def _parser() -> _Parser:
    parser = _Parser(prog="simctl", description="Drives the emulated hardware.")
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, summary: str, takes_switch: bool = False) -> argparse.ArgumentParser:
        each = actions.add_parser(name, help=summary, description=summary)
        what = "a name such as mlx5_0 or b:mlx5_0, or a PCI address"
        if takes_switch:
            what += "; with --port, a switch's description or GUID"
            each.add_argument("--port", type=ordinal, metavar="N", help="of that switch")
            each.add_argument("--plane", type=ordinal, metavar="N")
        each.add_argument("device", metavar="DEV", help=what)
        return each

    action("stats", "firmware commands so far, and live objects, as JSON")
    fail = action("fail", "make one firmware command fail")
    fail.add_argument("opcode", metavar="OPCODE|any|none")
    fail.add_argument("--nth", type=ordinal, default=1, metavar="N")
    fail.add_argument("--times", type=ordinal, default=1, metavar="N", help="so many in a row")
    manner = fail.add_mutually_exclusive_group()
    manner.add_argument("--hang", action="store_true", help="never complete it")
    manner.add_argument("--short", action="store_true", help="obey it, but cut its reply short")
    action("crash", "a fatal firmware error")
    action("stray", "completions and events for queues and ports that do not exist")
    drain = action("drain", "take a QP to SQD, as firmware does after a signature error")
    drain.add_argument("qpn", type=_count, metavar="QPN")
    link = action("link", "plug or pull the cables", takes_switch=True)
    link.add_argument("state", choices=("up", "down"))
    counter = action("counter", "set a port counter", takes_switch=True)
    counter.add_argument("name", metavar="NAME")
    counter.add_argument("value", type=_count, metavar="VALUE")
    summary = "each plane's switches, adapters and cables"
    fabric = actions.add_parser("fabric", help=summary, description=summary)
    fabric.add_argument("--format", choices=("json", "dot"), default="json")
    return parser


def run(attachment: Attachment, arguments: list[str]) -> tuple[int, str]:
    """Returns the exit status and what to print."""
    try:
        request = vars(_parser().parse_args(arguments))
    except _Exit as early:
        return early.status, str(early)
    answer = attachment.emulator.ask(request | {"host": attachment.host})
    if "error" in answer:
        return 1, f"simctl: {answer['error']}\n"
    if request.get("format") == "dot":
        return 0, fabric_graph.dot(answer["reply"])
    return 0, "" if answer["reply"] is None else json.dumps(answer["reply"]) + "\n"
