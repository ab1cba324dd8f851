# SPDX-License-Identifier: GPL-2.0
"""`exec`, `shell`, `reload` and `down`: requests to a guest that is up."""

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
from .report import LabError, Reported, say


def _absence(name: str) -> LabError:
    directory = resident.home(name)
    if not directory.exists():
        return LabError(f"guest '{name}' is not up; start it with: planar-lab up")
    for _ in range(40):  # it may still be clearing up
        with contextlib.suppress(OSError, ValueError):
            cause, detail = json.loads((directory / resident.OBITUARY).read_text())
            return LabError(f"guest '{name}' is dead: {cause}", detail)
        time.sleep(0.05)
    started = (directory / resident.SOCKET).exists()
    return LabError(
        f"guest '{name}' " + ("is dead: its lab was killed" if started else "is not up yet")
    )


def _ask(name: str, request: resident.Request, input_descriptor: int | None = None) -> Any:
    descriptors = [1, 2] + ([] if input_descriptor is None else [input_descriptor])
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            with resident.address(name) as path:
                connection.connect(path)
            socket.send_fds(connection, [b"!"], descriptors)
            connection.sendall(json.dumps(request).encode() + b"\n")
            with connection.makefile("rb") as stream:
                answer = json.load(stream)
    except (OSError, ValueError):
        raise _absence(name) from None
    if "status" in answer:
        raise Reported(answer["status"])
    return answer["value"]


def attach_debugger(name: str) -> contextlib.AbstractContextManager[Any]:
    return debugger.attached([Path(path) for path in _ask(name, {"action": "symbols"})])


def execute(options: Options, argv: Sequence[str], terminal: bool = False) -> int:
    env = {"TERM": os.environ.get("TERM", "xterm")} if terminal else {}
    request = {
        "action": "exec",
        "argv": list(argv),
        "cwd": os.getcwd(),
        "env": env | dict(options.env),
        "timeout": options.timeout,
        "terminal": terminal,
    }
    with attach_debugger(options.name) if options.gdb else contextlib.nullcontext():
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
    return int(_ask(options.name, {"action": "reload"}))


def down(options: Options) -> int:
    """Waits for a guest that is still starting, since that cannot answer yet."""
    while True:
        try:
            _ask(options.name, {"action": "down"})
            return 0
        except LabError as absence:
            with resident.claim(options.name) as was_free:
                if was_free:
                    say(str(absence).partition(";")[0])
                    if any(resident.home(options.name).glob("*")):
                        cache.remove(resident.home(options.name))
                    return 0
        time.sleep(0.2)
