# SPDX-License-Identifier: GPL-2.0
"""Reads what testing/count/plugin.cpp has counted, and names the functions that it ran in."""

import bisect
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

FILE = "instructions"
LIST_SYMBOLS = "grep -i '^[0-9a-f]* [tw] [^.]' /proc/kallsyms | grep -v __pfx_ | c++filt -p"


def take(directory: Path) -> Counter[int]:
    """By address, since the last call. The plugin appends, so the file can start again."""
    counts: Counter[int] = Counter()
    with open(directory / FILE, "r+", encoding="ascii") as file:
        for address, count in map(str.split, file):
            counts[int(address)] += int(count)
        file.truncate(0)
    return counts


class Symbols:
    def __init__(self, kallsyms: str) -> None:
        fields = [line.replace("\t", " ").split(" ", 2) for line in kallsyms.splitlines()]
        self._names = {int(address, 16): name for address, _, name in fields}
        self._starts = sorted(self._names)

    def by_function(self, counts: Mapping[int, float]) -> dict[str, float]:
        functions: dict[str, float] = {}
        for address, count in counts.items():
            name = self._names[self._starts[bisect.bisect(self._starts, address) - 1]]
            functions[name] = functions.get(name, 0) + count
        return functions
