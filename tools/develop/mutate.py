# SPDX-License-Identifier: GPL-2.0
"""`make mutate`: breaks seeded places in the modules, one at a time, and asks KUnit."""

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
    "dropped check": (r"\bif \(([^;{}]+?)\)(?=( *//.*)?\n +return REFUSE)", r"if (false && (\1))"),
    "swapped field": (
        r"(\.set\(IFC\((\w+), )([\w.]+)(\),[^;]*;\n +\w[\w.()]*\.set\(IFC\(\2, )([\w.]+)",
        r"\1\5\4\3",
    ),
    "missing unwind": (
        r"(?m)^( +)((?!return|TRY|if|for|while)[\w.()*>-]*"
        r"(destroy|erase|unwatch|unregister|remove|drop|quarantine|invalidate|clean|detach|cancel)"
        r"\w*\(.*\));$",
        r"\1static_cast<void>([&] { \2; });",
    ),
}
# Without KVM, each processor slows the boot, and each page the search for leaks.
KUNIT = ["tools/planar-lab", "kunit", "--cpus", "1", "--memory", "512M", "--timeout", "180"]
# A slow machine times out too, so that is no proof that a mutation was caught.
TIMED_OUT = "TIMED OUT"
# Such a mutation says nothing about the tests, so it is not counted.
UNBUILT = "does not compile"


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
    for path in sorted([*cache.PROJECT.glob("core/*.cpp"), *cache.PROJECT.glob("hw/**/*.cpp")]):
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


def _catcher(copy: Path, suites: str) -> str | None:
    done = subprocess.run([*KUNIT, suites], cwd=copy, capture_output=True, text=True, check=False)
    if done.returncode == Status.CANNOT_START and "KTAP" not in done.stdout:
        if re.search(r"\.[ch]pp:\d+:\d+: error: ", done.stderr):
            return UNBUILT
        raise LabError("the suites did not run", done.stderr)
    if failed := re.search(r"^ +not ok \d+ (\w+)", done.stdout, re.MULTILINE):
        return failed[1]
    if done.returncode == Status.TIMEOUT:
        return TIMED_OUT
    return done.stderr.splitlines()[-1].removeprefix("planar-lab: ") if done.returncode else None


def run(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="make mutate MUTATE=")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="by their numbers")
    options = parser.parse_args(arguments)
    numbered = list(enumerate(chosen(options.seed, options.count), 1))
    numbered = [each for each in numbered if not options.only or each[0] in options.only]
    catchers = []
    with scratch_directory() as directory:
        copy = Path(shutil.copytree(cache.PROJECT, directory / "planar"))
        if failure := _catcher(copy, "*"):
            raise LabError(f"KUnit fails without any mutation: {failure}")
        for number, mutation in numbered:
            source = copy / mutation.file
            whole = source.read_text()
            source.write_text(mutation.text)
            catcher = _catcher(copy, "core_*" if mutation.file.parts[0] == "core" else "mlx5_*")
            source.write_text(whole)
            catchers.append(catcher)
            print(f"{number:2} {mutation}: {catcher or 'SURVIVED'}", flush=True)
    counted = [each for each in catchers if each != UNBUILT]
    caught = sum(each not in (None, TIMED_OUT) for each in counted)
    print(f"{caught} of {len(counted)} caught")
    return 0 if caught == len(counted) else 1
