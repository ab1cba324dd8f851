# SPDX-License-Identifier: GPL-2.0
"""`diff`: one command in two guests, and what differed."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import cache, differences, once
from .differences import Accepted, Commands
from .options import Options
from .report import LabError, say
from .streams import Streams
from .workbench import scratch_directory

ACCEPTED = cache.DATA / "accepted-differences.toml"


@dataclass(frozen=True)
class Side:
    name: str
    lines: list[str]
    commands: dict[str, Commands]


def beside(path: Path | None, name: str) -> Path | None:
    return path and path.with_name(f"{path.stem}.{name}{path.suffix}")


def _observe(name: str, options: Options, command: Sequence[str], scratch: Path) -> Side:
    trace = beside(options.trace, name) or scratch / name
    options = replace(
        options,
        trace=trace,
        pcap=beside(options.pcap, name),
        results=options.results and options.results / name,
    )
    output, errors = scratch / "output", scratch / "errors"
    with open(output, "wb") as out, open(errors, "wb") as err:
        status = once.run(options, command, Streams(None, out.fileno(), err.fileno()))
    lines = output.read_text(errors="backslashreplace").splitlines()
    lines += [
        f"(standard error) {line}"
        for line in errors.read_text(errors="backslashreplace").splitlines()
    ]
    if status != 0:
        say(f"the command exited with status {status} under {name}")
    with open(trace, encoding="utf-8") as file:
        return Side(name, [*lines, f"(exit status) {status}"], differences.read_trace(file))


def _report(before: Side, after: Side, accepted: list[Accepted]) -> int:
    text = list(
        difflib.unified_diff(before.lines, after.lines, before.name, after.name, lineterm="")
    )
    found = list(differences.compare(before.commands, after.commands))
    new = [each for each in found if not any(entry.covers(each) for entry in accepted)]
    for line in text:
        print(line)
    for each in new:
        print(
            f"{each.adapter}: {each.subject}: {each.field}: "
            f"{before.name} {each.before}; {after.name} {each.after}"
        )
    print(
        f"output {'differs' if text else 'is the same'}; "
        f"firmware commands: {len(new)} new differences, {len(found) - len(new)} accepted"
    )
    return 1 if text or new else 0


def run(options: Options, base_kernel: str | None, command: Sequence[str]) -> int:
    if options.gdb:
        raise LabError("diff cannot stop in gdb; use run")
    if base_kernel:  # the list is about the two drivers, so it excuses nothing here
        accepted, sides = [], {"base": replace(options, kernel=base_kernel), "patched": options}
    else:
        accepted = differences.read_accepted(ACCEPTED)
        sides = {name: replace(options, driver=name) for name in ("stock", "planar")}
    with scratch_directory() as scratch:
        before, after = (_observe(name, each, command, scratch) for name, each in sides.items())
    return _report(before, after, accepted)
