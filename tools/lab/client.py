# SPDX-License-Identifier: GPL-2.0
"""`exec`, `shell`, `reload`, `reboot` and `down`: requests to a guest that is up."""

import contextlib
import json
import os
import socket
import termios
import time
import tty
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from . import cache, debugger, resident, streams
from .options import Options
from .report import LabError, Reported, Status, say

CLEARING_UP_SECONDS = 30


def _is_running(name: str) -> bool:
    with resident.claim(name) as was_free:
        return not was_free


def _death(name: str) -> LabError:
    """Only the first to ask is shown the evidence."""
    try:
        death = LabError(*json.loads((resident.home(name) / resident.OBITUARY).read_text()))
    except (OSError, ValueError):
        return LabError(f"guest '{name}' is dead: its lab was killed")
    death.was_shown = True
    with contextlib.suppress(OSError):
        resident.write_obituary(name, death)
    return LabError(f"guest '{name}' is dead: {death}", death.detail, death.status)


def _absence(name: str) -> LabError:
    def has_started() -> bool:
        return (resident.home(name) / resident.SOCKET).exists()

    deadline = time.monotonic() + CLEARING_UP_SECONDS
    while has_started() and _is_running(name) and time.monotonic() < deadline:
        time.sleep(0.05)
    if has_started():
        return _death(name)
    if resident.home(name).exists():
        return LabError(f"guest '{name}' is not up yet")
    return LabError(f"guest '{name}' is not up; start it with: planar-lab up")


def _send(name: str, request: resident.Request, input_descriptor: int | None = None) -> Any:
    descriptors = [1, 2] + ([] if input_descriptor is None else [input_descriptor])
    with socket.socket(socket.AF_UNIX) as connection:
        with resident.address(name) as path:
            connection.connect(path)
        socket.send_fds(connection, [b"!"], descriptors)
        connection.sendall(json.dumps(request).encode() + b"\n")
        with connection.makefile("rb") as stream:
            answer = json.load(stream)
    if "status" in answer:
        raise Reported(answer["status"])
    return answer["value"]


def _ask(name: str, request: resident.Request, input_descriptor: int | None = None) -> Any:
    try:
        return _send(name, request, input_descriptor)
    except (OSError, ValueError):
        raise _absence(name) from None


def attach_debugger(options: Options) -> contextlib.AbstractContextManager[Any]:
    paths = _ask(options.name, {"action": "symbols", "host": options.host})
    return debugger.attached([Path(path) for path in paths])


def execute(options: Options, argv: Sequence[str], terminal: bool = False) -> int:
    env = {"TERM": os.environ.get("TERM", "xterm")} if terminal else {}
    request = {
        "action": "exec",
        "host": options.host,
        "argv": list(argv),
        "cwd": os.getcwd(),
        "env": env | dict(options.env),
        "timeout": options.timeout,
        "terminal": terminal,
    }
    with attach_debugger(options) if options.gdb else contextlib.nullcontext():
        return int(_ask(options.name, request, None if options.gdb else streams.standard_input()))


@contextlib.contextmanager
def _raw_terminal() -> Iterator[None]:
    """Keys go to the guest as typed. Newlines are still expanded, for the lab's own messages."""
    usual = termios.tcgetattr(0)
    tty.setraw(0)
    raw = termios.tcgetattr(0)
    raw[tty.OFLAG] = usual[tty.OFLAG]
    termios.tcsetattr(0, termios.TCSANOW, raw)
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(0, termios.TCSADRAIN, usual)


def shell(options: Options) -> int:
    if not (os.isatty(0) and os.isatty(1)):
        return execute(options, ["bash"])
    with _raw_terminal():
        return execute(options, ["bash", "--login"], terminal=True)


def reload(options: Options) -> int:
    return int(_ask(options.name, {"action": "reload", "host": options.host}))


def reboot(options: Options) -> int:
    return int(_ask(options.name, {"action": "reboot", "host": options.host}))


def _bury(name: str) -> int:
    directory = resident.home(name)
    death = _death(name) if (directory / resident.SOCKET).exists() else None
    cache.remove(directory)
    if death:
        raise LabError(str(death), death.detail, Status.FAULT)
    say(f"guest '{name}' is not up")
    return 0


def down(options: Options) -> int:
    """Waits for a guest that is still starting, since that cannot answer yet."""
    while True:
        with contextlib.suppress(OSError, ValueError):
            return int(_send(options.name, {"action": "down"}))
        with resident.claim(options.name) as was_free:
            if was_free:
                return _bury(options.name)
        time.sleep(0.2)
