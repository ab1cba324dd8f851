# SPDX-License-Identifier: GPL-2.0
"""The planar-sim process: starts it, asks it things, and hears of broken rules."""

import contextlib
import json
import os
import queue
import subprocess
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import processes
from .report import LabError, say
from .root import Root
from .workbench import Workbench

REPLY_SECONDS = 120
FLAGS = {"rb": os.O_RDONLY, "wb": os.O_WRONLY | os.O_CREAT}


@dataclass(frozen=True)
class Adapter:
    host: str  # empty if the hardware has only one
    name: str
    pci_address: str
    socket: str
    is_ethernet: bool
    is_vf: bool  # it is hidden until sriov_numvfs enables it
    planes: int
    port_guid: int
    cabled: bool
    withheld: list[str]  # what its capture has, and the emulator lacks


@dataclass(frozen=True)
class Violation:
    host: str
    adapter: str
    rule: str
    text: str
    modelled: bool
    allowed: bool

    def __str__(self) -> str:
        what = "the driver broke a rule" if self.modelled else "not modelled"
        return f"{self.adapter}: {what} ({self.rule}): {self.text}"


class Emulator:
    def __init__(self, process: "subprocess.Popen[bytes]", names: dict[str, str]) -> None:
        self.process = process
        self.has_stopped = False
        self.last_words = ""
        self._names = names
        self._answers: queue.Queue[dict[str, Any]] = queue.Queue()
        self._violations: dict[str, list[Violation]] = defaultdict(list)  # by host
        self._asking = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self.process.stdout
        with contextlib.suppress(OSError, ValueError):
            for raw in self.process.stdout:
                line = raw.decode(errors="replace").strip()
                message = json.loads(line) if line.startswith("{") else {"fatal": line}
                if "violation" in message:
                    violation = Violation(**message["violation"])
                    self._violations[violation.host].append(violation)
                elif "fatal" in message:
                    path, colon, cause = message["fatal"].partition(":")
                    self.last_words = self._names.get(path, path) + colon + cause
                else:
                    self._answers.put(message)
        self.has_stopped = True
        self._answers.put({})

    def answer(self) -> dict[str, Any]:
        with contextlib.suppress(queue.Empty):
            if message := self._answers.get(timeout=REPLY_SECONDS):
                return message
            self._answers.put({})
        raise LabError(self.last_words or "the emulator has stopped")

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        assert self.process.stdin
        with self._asking:
            with contextlib.suppress(OSError):
                os.write(self.process.stdin.fileno(), json.dumps(request).encode() + b"\n")
            return self.answer()

    def sync(self) -> None:
        """Waits for all that it has to say. One that does not answer counts as stopped."""
        try:
            if not self.has_stopped:
                self.ask({"action": "sync"})
        except LabError:
            self.has_stopped = True

    def take_violations(self, host: str) -> list[Violation]:
        self.sync()
        taken = self._violations[host][:]
        del self._violations[host][: len(taken)]
        return taken


@dataclass(frozen=True)
class Attachment:
    """One host's place in the fabric, which outlives its guests."""

    emulator: Emulator
    everyone: list[Adapter]  # of all hosts
    host: str = ""

    @property
    def functions(self) -> list[Adapter]:
        return [each for each in self.everyone if each.host == self.host]


@contextlib.contextmanager
def _launch(
    root: Root, directory: Path, words: list[str], files: list[tuple[str, Path | None, str]]
) -> Iterator[Emulator]:
    """The user's files are opened here, so that they can be anywhere, and can be pipes."""
    with contextlib.ExitStack() as stack:
        names, descriptors, reopened = {}, [], {}
        for option, path, mode in files:
            if path:
                descriptors.append(os.open(path, FLAGS[mode], 0o666))
                stack.callback(os.close, descriptors[-1])
                names[f"/dev/fd/{descriptors[-1]}"] = str(path)
                reopened[Path(f"/dev/fd/{descriptors[-1]}").resolve()] = mode == "wb"
                words = [*words, f"{option}/dev/fd/{descriptors[-1]}"]
        command = root.sandbox.command(
            ["./planar-sim", *words], writable=[directory], cwd=directory, reopened=reopened
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        yield Emulator(
            stack.enter_context(processes.spawn(command, pass_fds=descriptors, **pipes)), names
        )


@contextlib.contextmanager
def serve(bench: Workbench) -> Iterator[tuple[Emulator, list[Adapter]]]:
    options = bench.options
    for stale in bench.path.glob("*.socket"):
        stale.unlink()
    files = [
        ("--hardware=", options.hardware, "rb"),
        ("--layouts=", bench.kernel.mlx5_headers / "mlx5_ifc.h", "rb"),
        ("--topology=", options.topology, "rb"),
        ("--trace=", options.trace, "wb"),
        ("--pcap=", options.pcap, "wb"),
    ]
    words = ["serve", *(f"--allow={rule}" for rule in options.allow)]
    words += [] if options.seed is None else [f"--seed={options.seed}"]
    with _launch(bench.root, bench.path, words, files) as emulator:
        adapters = [Adapter(**adapter) for adapter in emulator.answer()["ready"]]
        for each in adapters:
            if each.withheld:
                say(f"{each.name}: of its capture, the twin lacks {', '.join(each.withheld)}")
        yield emulator, adapters


def count_topology(root: Root, directory: Path, path: Path) -> str:
    """Raises ValueError with the line and the cause, if the file is at fault."""
    with _launch(root, directory, ["topology"], [("", path, "rb")]) as emulator:
        try:
            return str(emulator.answer()["reply"])
        except LabError as error:
            raise ValueError(error) from None
