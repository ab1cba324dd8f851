# SPDX-License-Identifier: GPL-2.0
"""Turns a kernel report's frames into demangled names with their files and lines."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

from .workbench import Workbench

FRAME = re.compile(
    r"(?P<name>[\w.]+)\+0x(?P<offset>[0-9a-f]+)/0x(?P<size>[0-9a-f]+)"
    r"(?: \[(?P<module>\w+)[^\]]*\])?"
)
SYMBOL = re.compile(r"^([0-9a-f]+) .{6}F (\S+)\t([0-9a-f]+) +(?:\.hidden )?(\S+)$", re.MULTILINE)
# These give the faulting instruction itself; other frames give the one after a call.
EXACT = re.compile(r"RIP: |pc : |WARNING: ")


class Symbolizer:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench

    def _tool(self, argv: list[str | Path], text: str = "") -> str:
        command = self._bench.tools.sandbox.command(argv, readable=self._bench.kernel.trees)
        return subprocess.run(
            command, input=text, capture_output=True, text=True, check=False
        ).stdout

    def _functions(self, file: Path) -> dict[str, list[tuple[str, int, int]]]:
        table = defaultdict(list)
        for address, section, size, name in SYMBOL.findall(self._tool(["objdump", "--syms", file])):
            table[name].append((section, int(address, 16), int(size, 16)))
        return table

    def _places(self, file: Path, frames: dict[int, re.Match[str]]) -> dict[int, list[str]]:
        """For each line of the report, its place in the source, innermost first."""
        functions = self._functions(file)
        by_section: dict[str, dict[int, int]] = defaultdict(dict)
        for index, frame in frames.items():
            size = int(frame["size"], 16)
            # Static functions may share a name. The kernel's size includes padding.
            fitting = [each for each in functions.get(frame["name"], []) if each[2] <= size]
            if fitting:
                section, start, _ = max(fitting, key=lambda each: each[2])
                back = 0 if EXACT.match(frame.string) else 1
                by_section[section if file.suffix else ""][index] = start + max(
                    0, int(frame["offset"], 16) - back
                )
        places = {}
        for section, addresses in by_section.items():
            argv: list[str | Path] = ["addr2line", "--addresses", "--inlines", "--exe", file]
            argv += [f"--section={section}"] if section else []
            answers = re.split(
                r"^0x\w+\n", self._tool([*argv, *map(hex, addresses.values())]), flags=re.MULTILINE
            )
            for index, answer in zip(addresses, answers[1:]):
                places[index] = [
                    self._shorten(line) for line in answer.splitlines() if "?" not in line
                ]
        return places

    def _shorten(self, place: str) -> str:
        place = re.sub(r" \(discriminator \d+\)$", "", place)
        place = re.sub(r"^.*/(modules?|in-tree)-[0-9a-f]{12}/", "", place)
        path = Path(place).resolve() if place.startswith("/") else Path(place)
        source = self._bench.kernel.source
        return str(path.relative_to(source) if path.is_relative_to(source) else path)

    def explain(self, report: list[str]) -> str:
        by_module: dict[str | None, dict[int, re.Match[str]]] = defaultdict(dict)
        for index, line in enumerate(report):
            if (frame := FRAME.search(line)) and not line.lstrip().startswith("? "):
                by_module[frame["module"]][index] = frame
        lines = list(report)
        for module, frames in by_module.items():
            if file := self._bench.symbol_file(module):
                for index, places in self._places(file, frames).items():
                    lines[index] += "".join(
                        f"\n      {'inlined at' if depth else 'at'} {place}"
                        for depth, place in enumerate(places)
                    )
        text = "\n".join(lines)
        return self._tool(["c++filt"], text) or text
