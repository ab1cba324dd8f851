# SPDX-License-Identifier: GPL-2.0
"""`selftest`: does Planar work on this adapter? Writes a report to attach to a bug."""

from __future__ import annotations

import collections
import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

from . import check, selftest_steps, status, trying
from .adapters import Adapter
from .selftest_steps import NotRun
from .system import Failure, MissingProgram, output_of, read, say

# A frame of a kernel report, unless it is only a guess.
RDMA_FRAME = re.compile(r"^(?! *\?).*\+0x\w+/0x\w+ \[(planar_|mlx5_|ib_)")


class Report:
    """Written as it goes, so that it is there even if the host is not."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.verdicts: collections.Counter[str] = collections.Counter()

    def section(self, title: str, text: str) -> None:
        self._file.write(f"== {title}\n{text.rstrip()}\n\n")
        self._file.flush()
        with contextlib.suppress(OSError):  # a pipe or a terminal
            os.fsync(self._file.fileno())

    def verdict(self, verdict: str, line: str, evidence: str = "") -> None:
        self.verdicts[verdict] += 1
        self.section(f"{verdict}: {line}", evidence)
        with contextlib.suppress(OSError):
            print(f"{verdict:8}{line}", flush=True)

    def step(self, title: str, action: Callable[[], str]) -> None:
        try:
            self.verdict("passed", title, action())
        except (NotRun, MissingProgram) as reason:
            self.verdict("not run", f"{title}: {reason}")
        except (Failure, OSError, ValueError) as cause:
            self.verdict("FAILED", f"{title}: {cause}")


@contextlib.contextmanager
def _kernel_log() -> Iterator[Callable[[], str]]:
    """Gives a function that returns what has been logged since."""
    descriptor = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    os.lseek(descriptor, 0, os.SEEK_END)

    def news() -> str:
        lines: list[str] = []
        while True:
            try:
                record = os.read(descriptor, 1 << 14).decode(errors="replace")
            except BrokenPipeError:  # some were overwritten
                continue
            except BlockingIOError:
                return "\n".join(lines)
            lines.append(record.partition(";")[2].partition("\n")[0])

    try:
        yield news
    finally:
        os.close(descriptor)


def complaints_about(adapter: Adapter, log: str) -> list[str]:
    """Other adapters and other drivers go on with their own work meanwhile."""
    refused = re.compile(
        rf" {re.escape(adapter.address)}: .*(mlx5_cmd_out_err|planar: (not taken|refusing))"
    )
    return [line for line in log.splitlines() if RDMA_FRAME.search(line) or refused.search(line)]


def _describe_host(report: Report, adapter: Adapter) -> None:
    system = os.uname()
    facts = [f"Linux {system.release} {system.version} {system.machine}"]
    facts += [output_of("rdma", "-V"), output_of("lspci", "-nn", "-s", adapter.address)]
    facts += [f"obstacle: {each.what}" for each in check.obstacles([adapter])]
    report.section("the host", "\n".join(each.strip() for each in facts))
    report.section("the adapter, before", json.dumps(status.describe(adapter), indent=1))


def _exercise(report: Report, adapter: Adapter, heard: list[int]) -> None:
    device = adapter.device
    if not device:
        raise Failure("the driver is bound, but registered no device")
    facts = status.describe(adapter) | {"board": read(device.path / "board_id")}
    report.verdict("passed", "Planar drives the adapter", json.dumps(facts, indent=1))
    with contextlib.closing(selftest_steps.steps(adapter, device)) as steps:
        for title, action in steps:
            if heard:
                raise Failure("a signal ended the test")
            report.step(title, action)


def run(adapter: Adapter, path: Path | None, force: bool) -> int:
    path = path or Path(f"planar-selftest-{adapter.address.replace(':', '-')}.txt")
    with open(path, "w", encoding="utf-8") as file, _kernel_log() as news:
        report = Report(file)
        _describe_host(report, adapter)
        try:
            with trying.borrowed(adapter, force) as heard:
                _exercise(report, adapter, heard)
        except Failure as failure:
            report.verdict("FAILED", str(failure))
        log = news()
        complaints = complaints_about(adapter, log)
        if complaints:
            report.verdict("FAILED", f"the kernel has no complaint: {complaints[0]}", log)
        else:
            report.verdict("passed", "the kernel has no complaint", log)
        counts = report.verdicts
        summary = (
            f"{counts['passed']} passed, {counts['FAILED']} failed, {counts['not run']} not run"
        )
        report.section("summary", summary)
    print(summary)
    say(f"the report is in {path}")
    return 1 if counts["FAILED"] else 0
