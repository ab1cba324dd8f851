# SPDX-License-Identifier: GPL-2.0
"""`make coverage`: the modules' lines and branches that KUnit and the end-to-end tests reach."""

import json
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from lab import cache, kunit
from lab import root as roots
from lab.options import Options
from lab.workbench import scratch_directory

from . import suites

TARGETS = {"core/": 95, "hw/mlx5/": 90, "shim/": 0}  # per cent of lines
# Those that run on the debug kernel, and boot no guest of their own with `run`.
TESTS = (
    "bonding counters ethernet hardware_variants plane_links port_events qp_counters refusals soak "
    "sriov sub_devices verbs verbs_lifetime"
)
REPORT = cache.PROJECT / "coverage.txt"


class Reached:
    """Every instance of a template or an inline function counts for the one line."""

    def __init__(self) -> None:
        self.lines: dict[tuple[str, int], bool] = defaultdict(bool)
        self.branches: dict[tuple[str, int, int], bool] = defaultdict(bool)

    def add(self, gcov_json: str) -> None:
        for file in json.loads(gcov_json)["files"]:
            name = os.path.normpath(re.sub(r"^.*/modules-[0-9a-f]{12}/", "", file["file"]))
            for line in file["lines"]:
                self.lines[name, line["line_number"]] |= line["count"] > 0
                for index, branch in enumerate(line["branches"]):
                    self.branches[name, line["line_number"], index] |= branch["count"] > 0

    def missed(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for (name, number), reached in sorted(self.lines.items()):
            if not reached and name.startswith(tuple(TARGETS)):
                numbers[name].append(number)
        return numbers


def _share(reached: list[bool]) -> tuple[float, str]:
    percent = 100 * sum(reached) / max(len(reached), 1)
    return percent, f"{percent:5.1f}% ({sum(reached)} of {len(reached)})"


def report(directory: Path) -> int:
    reached, sandbox = Reached(), roots.prepare().sandbox
    for guest in directory.iterdir():
        argv = [
            "gcov",
            "--json-format",
            "--stdout",
            "--branch-probabilities",
            *guest.rglob("*.gcda"),
        ]
        command = sandbox.command(list(map(str, argv)), readable=[guest])
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        for line in done.stdout.splitlines():
            reached.add(line)
    missed = 0
    for part, target in TARGETS.items():
        percent, lines = _share(
            [hit for key, hit in reached.lines.items() if key[0].startswith(part)]
        )
        _, branches = _share(
            [hit for key, hit in reached.branches.items() if key[0].startswith(part)]
        )
        verdict = (
            f"  target {target}%: {'met' if percent >= target else 'MISSED'}" if target else ""
        )
        print(f"{part:9} lines {lines:24} branches {branches:24}{verdict}")
        missed += percent < target
    REPORT.write_text(
        "".join(
            f"{name}: {' '.join(map(str, lines))}\n" for name, lines in reached.missed().items()
        )
    )
    print(f"{REPORT.name} lists the lines that nothing reached")
    return 1 if missed else 0


def run() -> int:
    with scratch_directory() as directory:
        failed = kunit.run(Options(kernel="debug", coverage=directory), None)
        os.environ["PLANAR_COVERAGE"] = str(directory)
        files = [str(cache.PROJECT / f"tools/testing/test_{name}.py") for name in TESTS.split()]
        failed |= suites.run(files, is_full=True)
        return report(directory) | failed
