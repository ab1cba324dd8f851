# SPDX-License-Identifier: GPL-2.0
"""clang-tidy, which spends nearly all its time on the libraries' headers."""

import json
import os
import re
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import cache, packages
from lab.processes import Argv
from lab.root import Root
from lab.workbench import scratch_directory

from . import compile_commands, fuzz
from .compile_commands import Entry

CONFIG = cache.PROJECT / ".clang-tidy"
GENERATORS = [cache.PROJECT / "scripts/mlx5-ifc.sh", *cache.PROJECT.glob("scripts/bindings/*")]


def _fuzz_entries(root: Root, entries: list[Entry]) -> list[Entry]:
    """Only `make fuzz` builds these, so they borrow the flags of the emulator's tests."""
    model = next(each for each in entries if each["file"].endswith("tests/rig.cpp"))
    runtime = next(
        packages.add(root, fuzz.PACKAGES).path.glob("usr/lib/llvm-*/lib/clang/*/include")
    )
    includes = [f"-I{cache.PROJECT / name}" for name in ("include", "core", "tools/sim/tests")]
    arguments = [*model["arguments"][:-1], *includes, "-idirafter", str(runtime)]
    files = map(str, fuzz.DIRECTORY.glob("*.cpp"))
    return [model | {"file": file, "arguments": [*arguments, file]} for file in files]


def _with_its_headers(file: Path, headers: list[Path]) -> list[str]:
    """The texts. A header counts if its name is included, from whichever directory."""
    texts, pending = {}, [file]
    while pending:
        if (path := pending.pop()) not in texts:
            texts[path] = path.read_text()
            names = re.findall(r'^#include ["<](?:.*/)?(.*)[">]', texts[path], re.MULTILINE)
            pending += [header for header in headers if header.name in names]
    return list(texts.values())


def _run(root: Root, argv: Argv, cwd: Path = Path("/")) -> "subprocess.CompletedProcess[str]":
    command = root.sandbox.command(argv, cwd=cwd)
    return subprocess.run(command, capture_output=True, text=True, check=False)


def _check(root: Root, entry: Entry) -> str:
    with scratch_directory() as directory:
        (directory / "compile_commands.json").write_text(json.dumps([entry]))
        # Unless the file is named, its header filter is ignored.
        options: Argv = ["--quiet", f"--config-file={CONFIG}", "-p", directory]
        done = _run(root, ["clang-tidy", *options, entry["file"]])
    verdict = f"{done.stdout}{done.stderr}{entry['file']}: exit status {done.returncode}\n"
    return verdict if done.returncode else ""


def _joined(batch: list[Entry], into: Path) -> Entry:
    """Pasted, not included, since some checks look only at the main file."""
    files = [Path(entry["file"]) for entry in batch]
    into.write_text("".join(f'#line 1 "{file}"\n{file.read_text()}' for file in files))
    arguments = [*batch[0]["arguments"][:-1], f"-iquote{files[0].parent}", str(into)]
    return batch[0] | {"file": str(into), "arguments": arguments}


def _clean_together(root: Root, batch: list[Entry]) -> list[Entry]:
    """Those that one run can clear. A file whose private names clash with another's stays out."""
    with scratch_directory() as directory:
        whole = _joined(batch, directory / "joined.cpp")
        argv = [fuzz.COMPILER, "-fsyntax-only", "-w", "-ferror-limit=0", *whole["arguments"][1:]]
        errors = _run(root, argv, Path(whole["directory"])).stderr
        clashing = re.findall(r"^(.*):\d+:\d+: error: ", errors, re.MULTILINE)
        fitting = [entry for entry in batch if entry["file"] not in clashing]
        if len(fitting) < 2 or _check(root, _joined(fitting, directory / "joined.cpp")):
            return []
        return fitting


def _batches(entries: list[Entry]) -> list[list[Entry]]:
    """The files of one directory that have the same flags. The largest come first."""
    batches = defaultdict(list)
    for entry in entries:
        batches[(Path(entry["file"]).parent, *entry["arguments"][:-1])].append(entry)
    return sorted((each for each in batches.values() if len(each) > 1), key=len, reverse=True)


def findings(root: Root, headers: list[Path]) -> str:
    """A file that was clean is not read again until it or one of its `headers` changes."""
    entries = [each for each in compile_commands.entries(root) if each["file"].endswith(".cpp")]
    entries += _fuzz_entries(root, entries)
    settings = [path.read_text() for path in (CONFIG, *sorted(GENERATORS))]

    def stamp(entry: Entry) -> Path:
        texts = _with_its_headers(Path(entry["file"]), headers)
        return cache.workspace("tidy") / cache.key(entry, settings, texts)

    stamps = {entry["file"]: stamp(entry) for entry in entries}

    def stale() -> list[Entry]:
        return [entry for entry in entries if not stamps[entry["file"]].exists()]

    def check_together(batch: list[Entry]) -> None:
        for entry in _clean_together(root, batch):
            stamps[entry["file"]].touch()

    def check_alone(entry: Entry) -> str:
        if not (verdict := _check(root, entry)):
            stamps[entry["file"]].touch()
        return verdict

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(check_together, _batches(stale())))
        return "".join(pool.map(check_alone, stale()))
