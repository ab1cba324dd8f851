# SPDX-License-Identifier: GPL-2.0
"""`make lint` and `make format`. Every tool is the root's, so all machines agree."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import builds, cache, debug_kernel, kernels, packages
from lab import root as roots
from lab.processes import Argv
from lab.report import say, show
from lab.root import Root
from lab.workbench import scratch_directory

from . import compile_commands, foreign_headers, fuzz

# In a header that C++ reads too, Linux's own macros and types are not to be had.
CHECKPATCH = ["--no-tree", "--terse", "--no-summary", "--show-types", "--file"]
CHECKPATCH += ["--ignore", "PREFER_DEFINED_ATTRIBUTE_MACRO,COMPLEX_MACRO"]
MAKES_MLX5_IFC = "scripts/mlx5-ifc.sh"


def _files(*patterns: str) -> list[str]:
    module_files = builds.source_files(builds.MODULE_SOURCES)
    tool_files = [path.relative_to(cache.PROJECT) for path in (cache.PROJECT / "tools").rglob("*")]
    return sorted(
        {
            str(path)
            for path in module_files + tool_files
            for pattern in patterns
            if path.match(pattern)
        }
    )


def _c_files() -> list[str]:
    return _files("*.c") + [name for name in _files("*.h") if not name.startswith("tools/")]


def _cxx_files() -> list[str]:
    return sorted(set(_files("*.cpp", "*.hpp", "*.h")) - set(_c_files()))


def _python_files() -> list[str]:
    return _files("*.py", "tools/planar-lab", "tools/planarctl")


def _findings(command: Argv) -> str:
    """A clean tool is silent and exits with 0."""
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    return done.stdout.strip() or (f"exit status {done.returncode}" if done.returncode else "")


def _kernel_builds(root: Root) -> Iterator[tuple[str, str]]:
    """From scratch, since a warning is only printed when its file is compiled."""
    for kernel, options, remark in (
        (kernels.debian(root, "6.12"), ["C=1", "W=1"], ", with sparse"),
        (kernels.debian(root, "7.3"), ["W=1"], ""),
        (foreign_headers.with_gxx_12(root), [], ", with g++ 12"),
        (foreign_headers.arm64(root), [], ""),
    ):
        with scratch_directory() as directory:
            space = builds.Workspace(directory, builds.MODULE_SOURCES)
            # As a user's plain make would: the lab's own builds leave out BTF.
            command = kernel.make(
                ["--silent", builds.JOBS, f"M={directory}", *options, "modules"], [directory]
            )
            lines = space.as_in_checkout(_findings(command)).splitlines()
        name = f"Kbuild for {kernel.release}{remark}"
        yield name, "\n".join(line for line in lines if not line.startswith("Skipping BTF"))


def _fuzz_entries(
    root: Root, entries: list[compile_commands.Entry]
) -> list[compile_commands.Entry]:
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


def _clang_tidy(root: Root) -> str:
    """It is most of the time, so a file that was clean is not read again until it changes."""
    entries = [each for each in compile_commands.entries(root) if each["file"].endswith(".cpp")]
    entries += _fuzz_entries(root, entries)
    headers = [cache.PROJECT / name for name in _files("*.h", "*.hpp")]
    settings = [(cache.PROJECT / name).read_text() for name in (".clang-tidy", MAKES_MLX5_IFC)]

    def tidy(entry: compile_commands.Entry) -> str:
        texts = _with_its_headers(Path(entry["file"]), headers)
        stamp = cache.workspace("tidy") / cache.key(entry, settings, texts)
        if stamp.exists():
            return ""
        argv = ["clang-tidy", "--quiet", "-p", directory, entry["file"]]
        done = subprocess.run(
            root.sandbox.command(argv), capture_output=True, text=True, check=False
        )
        if done.returncode:
            return f"{done.stdout}{done.stderr}{entry['file']}: exit status {done.returncode}\n"
        stamp.touch()
        return ""

    with scratch_directory() as directory, ThreadPoolExecutor(os.cpu_count()) as pool:
        (directory / "compile_commands.json").write_text(json.dumps(entries))
        return "".join(pool.map(tidy, entries))


def _checks(root: Root) -> Iterator[tuple[str, str]]:
    def tool(*argv: str | Path) -> str:
        return _findings(root.sandbox.command(argv, cwd=cache.PROJECT))

    yield "clang-format", tool("clang-format", "--dry-run", "--Werror", *_cxx_files())
    yield "black", tool("black", "--quiet", "--diff", "--check", *_python_files())
    yield "flake8", tool("flake8", *_python_files())
    typed = [
        f"tools/{name}"
        for name in ("lab", "develop", "bench", "soak", "ctl", "planar-lab", "planarctl")
    ]
    yield "mypy", tool("mypy", "--no-error-summary", "--cache-dir=/dev/null", *typed)
    yield "shellcheck", tool("shellcheck", ".ci/run", *_files("*.sh", "data/planarctl"))
    yield "checkpatch", tool(
        "perl", debug_kernel.source(root) / "checkpatch.pl", *CHECKPATCH, *_c_files()
    )
    yield from _kernel_builds(root)
    yield "clang-tidy", _clang_tidy(root)


def check() -> int:
    failed = 0
    for name, findings in _checks(roots.prepare()):
        if findings:
            show(findings)
            failed += 1
        say(f"{name}: {'FAILED' if findings else 'clean'}")
    return 1 if failed else 0


def reformat() -> int:
    sandbox = roots.prepare().sandbox
    commands = (["clang-format", "-i", *_cxx_files()], ["black", "--quiet", *_python_files()])
    return max(
        subprocess.run(
            sandbox.command(argv, writable=[cache.PROJECT], cwd=cache.PROJECT), check=False
        ).returncode
        for argv in commands
    )
