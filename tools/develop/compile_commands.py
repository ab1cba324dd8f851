# SPDX-License-Identifier: GPL-2.0
"""How each C and C++ file is compiled, for clangd and clang-tidy."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from lab import builds, cache, kernels
from lab import root as roots
from lab.report import say
from lab.root import Root

Entry = dict[str, Any]

# Of Kbuild's flags only these shape the language. Many of the others are unknown to clang.
UNDERSTOOD = re.compile(
    r"-(I|D|U|std=|nostdinc|ffreestanding|fbuiltin|fno-(exceptions|rtti)"
    r"|funsigned-char|fshort-wchar|fms-extensions|m64)"
)


def _language_flags(words: list[str]) -> list[str]:
    flags = []
    for word, following in zip(words, words[1:]):
        if word in ("-include", "-isystem"):
            flags += [word, following]
        elif UNDERSTOOD.match(word):
            flags.append(word)
    return flags


def _module_entries(root: Root) -> list[Entry]:
    kernel = kernels.debian(root)
    with builds.modules_workspace(root, kernel) as space:
        builds.build_modules(kernel, space)
        commands = {}
        for suffix, sample in ((".c", "shim/.kernel.o.cmd"), (".cpp", "core/.port.o.cmd")):
            line = (space.path / sample).read_text().partition(" := ")[2].partition("\n")[0]
            flags = _language_flags(shlex.split(line.partition(" -c -o ")[0]) + [""])
            commands[suffix] = [
                flag.replace(f"{space.path}/include", f"{cache.PROJECT}/include") for flag in flags
            ]
    return [
        _entry(
            root,
            cache.PROJECT / file,
            root.path / kernel.build.relative_to("/"),
            commands[file.suffix],
        )
        for file in builds.source_files([*builds.MODULE_SOURCES, "examples"])
        if file.suffix in commands
    ]


def _tool_entries(root: Root) -> list[Entry]:
    with builds.tools_workspace(root) as space:
        builds.build_tools(root, space, [builds.SIM, builds.AGENT])
        recorded = json.loads((space.path / "out/compile_commands.json").read_text())

        def in_checkout(text: str) -> str:
            return text.replace(f"{space.path}/tools", f"{cache.PROJECT}/tools")

        return [
            _entry(
                root,
                Path(in_checkout(each["file"])),
                space.path,
                [in_checkout(flag) for flag in _language_flags(shlex.split(each["command"]))],
            )
            for each in recorded
        ]


def _entry(root: Root, file: Path, directory: Path, flags: list[str]) -> Entry:
    """Paths are the host's, so that an editor there finds the root's headers."""
    flags = [
        (
            flag.replace("/usr/", f"{root.path}/usr/", 1)
            if flag.startswith(("/usr/", "-I/usr/"))
            else flag
        )
        for flag in flags
    ]
    compiler = "clang" if file.suffix == ".c" else "clang++"
    arguments = [compiler, f"--sysroot={root.path}", *flags, "-O2", "-c", str(file)]
    return {"directory": str(directory), "file": str(file), "arguments": arguments}


def entries(root: Root) -> list[Entry]:
    return _module_entries(root) + _tool_entries(root)


def write() -> int:
    found = entries(roots.prepare())
    (cache.PROJECT / "compile_commands.json").write_text(json.dumps(found, indent=1) + "\n")
    say(f"wrote compile_commands.json, for {len(found)} files")
    return 0
