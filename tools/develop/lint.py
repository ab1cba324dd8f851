# SPDX-License-Identifier: GPL-2.0
"""`make lint` and `make format`. Every tool is the root's, so all machines agree."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from lab import builds, cache, debug_kernel, kernels
from lab import root as roots
from lab.arch import ARM64
from lab.options import LARGE_PAGES
from lab.processes import Argv
from lab.report import say, show
from lab.root import Root
from lab.workbench import scratch_directory
from testing import foreign_headers

from . import conventions, tidy

# In a header that C++ reads too, Linux's own macros and types are not to be had.
CHECKPATCH = ["--no-tree", "--terse", "--no-summary", "--show-types", "--file"]
CHECKPATCH += ["--ignore", "PREFER_DEFINED_ATTRIBUTE_MACRO,COMPLEX_MACRO"]


def _files(*patterns: str) -> list[str]:
    module_files = builds.source_files([*builds.MODULE_SOURCES, "examples"])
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
    headers = [name for name in _files("*.h") if not name.startswith("tools/")]
    return _files("*.c", "testing/loop/*.h") + headers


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
        (kernels.debian(root), ["C=1", "W=1"], ", with sparse"),
        (kernels.debian(root, "latest"), ["W=1"], ""),
        (foreign_headers.with_gxx_12(root), [], ", with g++ 12"),
        (kernels.debian(root, LARGE_PAGES, ARM64), [], ""),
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


def _checks(root: Root) -> Iterator[tuple[str, str]]:
    def tool(*argv: str | Path) -> str:
        return _findings(root.sandbox.command(argv, cwd=cache.PROJECT))

    yield "rooms", "\n".join(conventions.wrong_includes(cache.PROJECT))
    yield "refusals", "\n".join(conventions.silent_refusals(cache.PROJECT))
    yield "clang-format", tool("clang-format", "--dry-run", "--Werror", *_cxx_files())
    yield "black", tool("black", "--quiet", "--diff", "--check", *_python_files())
    yield "flake8", tool("flake8", *_python_files())
    typed = [
        f"tools/{name}"
        for name in ("lab", "develop", "bench", "soak", "ctl", "planar-lab", "planarctl")
    ]
    yield "mypy", tool("mypy", "--no-error-summary", "--cache-dir=/dev/null", *typed)
    yield "shellcheck", tool("shellcheck", ".ci/run", *_files("*.sh", "*.bash", "data/planarctl"))
    yield "checkpatch", tool(
        "perl", debug_kernel.source(root) / "checkpatch.pl", *CHECKPATCH, *_c_files()
    )
    yield from _kernel_builds(root)
    headers = [cache.PROJECT / name for name in _files("*.h", "*.hpp")]
    yield "clang-tidy", tidy.findings(root, headers)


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
