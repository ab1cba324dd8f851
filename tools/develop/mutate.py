# SPDX-License-Identifier: GPL-2.0
"""`make mutate`: breaks seeded places in the modules, one at a time, and says which tests notice."""

import argparse
import random
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lab import cache
from lab.report import LabError, Status
from lab.workbench import scratch_directory

# Each kind of mistake: what it applies to, and what that becomes.
KINDS = {
    "dropped check": (r"\bif \(([^;{}]+?)\)(?=( *//.*)?\n +return Error::)", r"if (false && (\1))"),
    "swapped field": (
        r"(\.set\(IFC\((\w+), )([\w.]+)(\),[^;]*;\n +\w[\w.()]*\.set\(IFC\(\2, )([\w.]+)",
        r"\1\5\4\3",
    ),
    "missing unwind": (
        r"(?m)^( +)((?!return|TRY|if|for|while)[\w.()*>-]*"
        r"(destroy|erase|unwatch|withdraw|drop|quarantine|give_up|forget|purge|leave|stop|empty)"
        r"\w*\(.*\));$",
        r"\1static_cast<void>([&] { \2; });",
    ),
}
# The end-to-end tests of an area, by the start of its files' names. The rest are the verbs'.
AREAS = {
    "ethernet|raw_qp|flow|netdev": "ethernet bonding",
    "adapter|device|port|link|.*_source|gating|performance": "sub_devices counters port_events",
    "": "verbs",
}


@dataclass(frozen=True)
class Mutation:
    kind: str
    file: Path
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.kind}"


def _mutations(kind: str) -> Iterator[Mutation]:
    pattern, replacement = KINDS[kind]
    for path in sorted(cache.PROJECT.glob("core/*.cpp")) + sorted(cache.PROJECT.glob("hw/*/*.cpp")):
        text = path.read_text()
        for match in re.finditer(pattern, text):
            before, after = text[: match.start()], text[match.end() :]
            changed = before + match.expand(replacement) + after
            yield Mutation(kind, path.relative_to(cache.PROJECT), before.count("\n") + 1, changed)


def chosen(seed: int, count: int) -> list[Mutation]:
    """As many of each kind. A larger count starts with the same ones."""
    pools = [list(_mutations(kind)) for kind in KINDS]
    for pool in pools:
        random.Random(seed).shuffle(pool)
    return [mutation for trio in zip(*pools) for mutation in trio][:count]


def _run(copy: Path, *argv: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(argv, cwd=copy, input="", capture_output=True, text=True, check=False)


def _catcher(copy: Path, file: Path, with_guests: bool) -> str | None:
    suites = "core_*" if file.parts[0] == "core" else "mlx5_*"
    done = _run(copy, "tools/planar-lab", "kunit", "--timeout", "300", suites)
    if (
        done.returncode == Status.CANNOT_START
        and "building the modules" in done.stderr.splitlines()[-1]
    ):
        raise LabError(f"{file} does not build", done.stderr)
    if done.returncode != 0:
        failed = re.search(r"^ +not ok \d+ (\w+)", done.stdout, re.MULTILINE)
        return f"KUnit, {failed[1] if failed else f'status {done.returncode}'}"
    if not with_guests:
        return None
    names = next(names for start, names in AREAS.items() if re.match(start, file.name))
    tests = " ".join(f"tools/testing/test_{name}.py" for name in names.split())
    done = _run(copy, "make", "test", f"PYTEST=-n0 -x -k 'not stock' {tests}")
    failed = re.search(r"^(?:FAILED|ERROR) \S+::(\S+)", done.stdout, re.MULTILINE)
    if done.returncode != 0 and not failed:
        raise LabError("the tests did not run", done.stdout + done.stderr)
    return failed[1] if failed else None


def run(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="make mutate MUTATE=")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="by their numbers")
    parser.add_argument("--kunit", action="store_true", help="boot no guest for end-to-end tests")
    options = parser.parse_args(arguments)
    numbered = list(enumerate(chosen(options.seed, options.count), 1))
    numbered = [each for each in numbered if not options.only or each[0] in options.only]
    caught = 0
    with scratch_directory() as directory:
        copy = Path(shutil.copytree(cache.PROJECT, directory / "planar"))
        if (done := _run(copy, "tools/planar-lab", "kunit")).returncode != 0:
            raise LabError("KUnit fails without any mutation", done.stderr)
        for number, mutation in numbered:
            source = copy / mutation.file
            whole = source.read_text()
            source.write_text(mutation.text)
            catcher = _catcher(copy, mutation.file, not options.kunit)
            source.write_text(whole)
            caught += catcher is not None
            print(f"{number:2} {mutation}: {catcher or 'SURVIVED'}", flush=True)
    print(f"{caught} of {len(numbered)} caught")
    return 0 if caught == len(numbered) else 1
