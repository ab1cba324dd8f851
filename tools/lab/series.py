# SPDX-License-Identifier: GPL-2.0
"""`series`: each patch in turn, in a fresh guest, and a table of what it did."""

import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import debug_kernel, diff, differences, once, patched_trees, patches, results
from . import root as roots
from .differences import WHOLE, Commands
from .options import Options
from .patched_trees import SparseFailed, Tree
from .patches import Git, Patch
from .processes import Argv
from .report import BuildFailed, LabError, Status, printable, say
from .root import Root
from .streams import Streams
from .workbench import Workbench, scratch_directory

COLUMNS = ("patch", "builds", "checkpatch", "sparse", "command", "kernel", "firmware", "subject")
CHECKPATCH = ("--no-tree", "--terse", "--no-summary", "--ignore", "FILE_PATH_CHANGES")
MAKE = re.compile(r"make(\[\d+\])?: ")
MAX_LINES_SHOWN = 20
UNKNOWN = "-"


@dataclass
class Row:
    cells: dict[str, str]
    notes: list[str] = field(default_factory=list)
    has_passed: bool = False

    def note(self, topic: str, lines: Sequence[str]) -> None:
        more = [f"{len(lines) - MAX_LINES_SHOWN} more lines"] * (len(lines) > MAX_LINES_SHOWN)
        self.notes += [
            f"{topic}: {printable(line.expandtabs())}" for line in [*lines[:MAX_LINES_SHOWN], *more]
        ]

    def count(self, topic: str, findings: Sequence[str], none: str, some: str) -> None:
        self.cells[topic] = f"{len(findings)} {some}" if findings else none
        self.note(topic, findings)


def _checkpatch(root: Root, patch: Patch, is_ours: bool) -> list[str]:
    script = debug_kernel.source(root) / "checkpatch.pl"
    argv: Argv = ["perl", script, *CHECKPATCH, *(["--no-signoff"] if is_ours else []), patch.mail]
    done = subprocess.run(
        root.sandbox.command(argv), capture_output=True, text=True, errors="replace", check=False
    )
    findings = re.findall(r"^.*?: ((?:ERROR|WARNING|CHECK): .*)", done.stdout, re.MULTILINE)
    if done.returncode and not findings:
        raise LabError("running checkpatch failed", done.stdout + done.stderr)
    return findings


class Trials:
    """Each is compared with the last one that got as far."""

    def __init__(self, tree: Tree, top: Path, options: Options, command: Sequence[str]) -> None:
        self._tree, self._top, self._command = tree, top, command
        self._options = tree.options(options, top)
        self._findings: Counter[str] = Counter()
        self._commands: dict[str, Commands] | None = None

    def _run(self, row: Row, options: Options, files: list[Path]) -> bool:
        """Returns whether the command ran to its end."""
        streams = Streams()
        try:
            with results.recorded(options, self._command) as (bench, record):
                self._sparse(row, bench, files)
                status = once.run_on(bench, record, self._command, streams)
        except BuildFailed as error:
            row.cells["builds"] = "no"
            lines = error.detail.replace(f"{self._top}/", "").splitlines()
            row.note("builds", [line for line in lines if not MAKE.match(line)] or lines)
            return False
        except LabError as error:
            if error.status == Status.CANNOT_START and row.cells["patch"] == "base":
                raise
            topic = "kernel" if error.status == Status.FAULT else "command"
            verdicts = {Status.FAULT.value: "fault", Status.TIMEOUT.value: "timed out"}
            row.cells |= {"builds": "yes", topic: verdicts.get(error.status, "no start")}
            row.note(topic, [str(error), *error.detail.splitlines()])
            return False
        finally:
            if options.results:
                (options.results / "output").write_bytes(streams.captured)
        row.cells |= {"builds": "yes", "kernel": "clean", "command": f"status {status}"}
        if status != 0:
            row.note(
                "command", streams.captured.decode(errors="replace").splitlines()[-MAX_LINES_SHOWN:]
            )
        row.has_passed = status == 0
        return True

    def _compare(self, row: Row, trace: Path) -> None:
        with open(trace, encoding="utf-8") as file:
            before, self._commands = self._commands, differences.read_trace(file)
        if before is not None:
            places = defaultdict(set)  # many commands share a context, and so its change
            for each in differences.compare(before, self._commands):
                change = f"{each.field}: was {each.before}; is {each.after}"
                places[change].add(each.subject if each.field == WHOLE else each.subject.split()[0])
            changes = [f"{change}; in {', '.join(sorted(places[change]))}" for change in places]
            row.count("firmware", changes, "same", "changed")

    def _sparse(self, row: Row, bench: Workbench, files: list[Path]) -> None:
        try:
            findings = self._tree.sparse(bench, self._top, files)
        except SparseFailed as error:
            row.cells["sparse"] = "failed"
            row.note("sparse", error.detail.splitlines())
            return
        if findings is None:
            return
        if row.cells["patch"] != "base":
            row.count("sparse", list((findings - self._findings).elements()), "clean", "new")
        self._findings = findings

    def run(self, row: Row, files: list[Path]) -> None:
        """`files` are all that the series changes."""
        name, given = row.cells["patch"], self._options
        trace = diff.beside(given.trace, name) or self._top.with_name("trace")
        pcap, kept = diff.beside(given.pcap, name), given.results and given.results / name
        if self._run(row, replace(given, trace=trace, pcap=pcap, results=kept), files):
            self._compare(row, trace)


def _print(rows: list[Row]) -> None:
    table = [COLUMNS, *([row.cells.get(name, UNKNOWN) for name in COLUMNS] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table)]
    for cells in table:
        print("  ".join(cell.ljust(width) for cell, width in zip(cells, widths)).rstrip())
    for row in rows:
        if row.notes:
            print(f"\n{row.cells['patch']}: {row.cells['subject']}", *row.notes, sep="\n  ")


def run(options: Options, paths: list[Path], base: Path | None, command: Sequence[str]) -> int:
    if options.gdb:
        raise LabError("series cannot stop in gdb; use run")
    root = roots.prepare()
    with scratch_directory() as scratch:
        git, top = Git(root, scratch), scratch / "tree"
        series = patches.read(git, paths)
        files = list(dict.fromkeys(file for patch in series for file in patch.files))
        tree = patched_trees.for_series(root, options.of_first(), base, series)
        tree.copy_to(top, files)
        for patch in series:  # before anything is built
            git.apply(patch, top)
        tree.copy_to(top, files)
        trials = Trials(tree, top, options, command)
        rows = [Row({"patch": "base", "subject": "(before the series)"})]
        trials.run(rows[0], files)
        for patch in series:
            say(f"trying {patch} of {len(series)}")
            git.apply(patch, top)
            rows.append(Row({"patch": str(patch.number), "subject": patch.subject}))
            rows[-1].count("checkpatch", _checkpatch(root, patch, tree.is_ours), "clean", "found")
            trials.run(rows[-1], files)
    _print(rows)
    return 0 if all(row.has_passed for row in rows[1:]) else 1
