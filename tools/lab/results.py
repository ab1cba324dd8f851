# SPDX-License-Identifier: GPL-2.0
"""--results: what a run was, and how it ended."""

import contextlib
import copy
import json
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from . import cache
from .options import Options
from .report import explain
from .workbench import Workbench, scratch_directory

FILES = ("result.json", "kernel.log", "config")


def _commit(directory: Path) -> dict[str, Any] | None:
    def git(*arguments: str) -> str:
        command = ["git", "-C", str(directory), *arguments]
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=True
        ).stdout.strip()

    try:
        commit, _, subject = git("log", "-1", "--format=%H %s").partition(" ")
        return {
            "commit": commit,
            "subject": subject,
            "modified": bool(git("status", "--porcelain", "-uno")),
        }
    except (OSError, subprocess.CalledProcessError):
        return None


class Record:
    """Written at the start too, so that not even a killed lab leaves an earlier run's verdict."""

    def __init__(self, options: Options, command: Sequence[str]) -> None:
        self._options = options
        self._writing = threading.Lock()
        self._bench: Workbench | None = None
        self._hosts: dict[str, Workbench] = {}
        self._facts: dict[str, Any] = {
            "format": 1,
            "invocation": sys.argv,
            "command": list(command),
            "driver": options.driver,
            "hardware": str(options.hardware),
            "kernel": options.kernel,
        }
        if options.results:
            options.results.mkdir(parents=True, exist_ok=True)
            for name in FILES:
                (options.results / name).unlink(missing_ok=True)
            tree = Path(options.kernel)
            source = tree / "source" if (tree / "source").is_symlink() else tree
            self._facts["commits"] = {
                "planar": _commit(cache.PROJECT),
                "kernel": _commit(source) if tree.is_absolute() else None,
            }
        self.finish(None, "unfinished")

    def attach(self, bench: Workbench) -> None:
        self._bench = bench
        self._facts["release"] = bench.kernel.release

    def attach_hosts(self, benches: dict[str, Workbench]) -> None:
        self._hosts = {host: bench for host, bench in benches.items() if host}
        if self._hosts:
            self._facts["hosts"] = {
                host: {"driver": bench.options.driver, "release": bench.kernel.release}
                for host, bench in self._hosts.items()
            }

    def about(self, command: Sequence[str]) -> "Record":
        """For one of a resident guest's commands, several of which may run at once."""
        record = copy.copy(self)
        record._facts = self._facts | {"command": list(command)}
        record.finish(None, "unfinished")
        return record

    def conclude(self, status: int) -> int:
        self.finish(status, "passed" if status == 0 else f"the command exited with status {status}")
        return status

    def fail(self, error: BaseException) -> None:
        """A failure to write it down must not take its place."""
        failure = explain(error)
        with contextlib.suppress(OSError):
            self.finish(failure.status, str(failure), failure.detail)

    def finish(self, status: int | None, verdict: str, detail: str = "") -> None:
        if not (directory := self._options.results):
            return
        facts = self._facts | {"status": status, "verdict": verdict, "detail": detail}
        with self._writing:
            try:
                (directory / "result.json").write_text(json.dumps(facts, indent=2) + "\n")
                self._copy_evidence(directory)
            except OSError as error:
                raise OSError(error.errno, error.strerror, directory) from None

    def _copy_evidence(self, directory: Path) -> None:
        bench = self._bench
        (directory / "kernel.log").touch()
        if bench and (bench.path / "kernel.log").exists():
            shutil.copyfile(bench.path / "kernel.log", directory / "kernel.log")
        for host, own in self._hosts.items():
            (own.path / "kernel.log").touch()
            shutil.copyfile(own.path / "kernel.log", directory / f"kernel.{host}.log")
        config = bench.kernel.config if bench else Path(self._options.kernel) / ".config"
        if config.exists():
            shutil.copyfile(config, directory / "config")


@contextlib.contextmanager
def recorded(options: Options, command: Sequence[str]) -> Iterator[tuple[Workbench, Record]]:
    """Builds what the guest needs. Whatever goes wrong, here or in the body, is the verdict."""
    options = options.of_first()
    record = Record(options, command)
    with contextlib.ExitStack() as stack:
        try:
            bench = Workbench(stack.enter_context(scratch_directory()), options)
            record.attach(bench)
            yield bench, record
        except BaseException as error:
            record.fail(error)
            raise
