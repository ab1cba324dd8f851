# SPDX-License-Identifier: GPL-2.0
"""Fabrics to measure on, in ibsim's form."""

from pathlib import Path

HOSTS_ON_A_SWITCH, BRANCHES = 15, 16
UP = HOSTS_ON_A_SWITCH + BRANCHES + 1


def tree(path: Path, nodes: int) -> Path:
    """Each switch has its hosts, and up to BRANCHES switches beneath it."""
    switches = round(nodes / (HOSTS_ON_A_SWITCH + 1))
    hosts = range(1, HOSTS_ON_A_SWITCH + 1)
    with open(path, "w", encoding="utf-8") as file:
        for number in range(switches):
            lines = [f'Switch {UP} "s{number}"', *(f'[{n}] "h{number}-{n}"[1]' for n in hosts)]
            for branch in range(1, BRANCHES + 1):
                if (below := number * BRANCHES + branch) < switches:
                    lines.append(f'[{HOSTS_ON_A_SWITCH + branch}] "s{below}"[{UP}]')
            if number:
                above, branch = divmod(number - 1, BRANCHES)
                lines.append(f'[{UP}] "s{above}"[{HOSTS_ON_A_SWITCH + branch + 1}]')
            lines += [f'\nHca 1 "h{number}-{n}"\n[1] "s{number}"[{n}]' for n in hosts]
            print(*lines, sep="\n", end="\n\n", file=file)
    return path
