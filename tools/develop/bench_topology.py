# SPDX-License-Identifier: GPL-2.0
"""How the topology reader's time and memory grow with the fabric."""

import statistics
import subprocess
from pathlib import Path

from lab import builds
from lab import root as roots
from lab.workbench import scratch_directory

SIZES = (24_000, 96_000)
HOSTS_ON_A_SWITCH = 31
MEASURE = """
import os, sys, time
started = time.monotonic()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(time.monotonic() - started, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def _write_chain(path: Path, nodes: int) -> None:
    """Switches in a row, each with its hosts, in ibsim's form."""
    switches = nodes // (HOSTS_ON_A_SWITCH + 1)
    hosts = range(1, HOSTS_ON_A_SWITCH + 1)
    with open(path, "w", encoding="utf-8") as file:
        for number in range(switches):
            lines = [f'Switch 36 "s{number}"', *(f'[{n}] "h{number}-{n}"[1]' for n in hosts)]
            lines += [f'[35] "s{number - 1}"[36]'] * (number > 0)
            lines += [f'[36] "s{number + 1}"[35]'] * (number + 1 < switches)
            lines += [f'\nHca 1 "h{number}-{n}"\n[1] "s{number}"[{n}]' for n in hosts]
            print(*lines, sep="\n", end="\n\n", file=file)


def run(rounds: int) -> None:
    root, medians = roots.prepare(), []
    with scratch_directory() as directory:
        builds.tools(root, directory, builds.PROGRAMS)
        for nodes in SIZES:
            _write_chain(directory / "net", nodes)
            argv = ["python3", "-c", MEASURE, "./planar-sim", "topology", "net"]
            command = root.sandbox.command(argv, cwd=directory)
            results = [subprocess.check_output(command).split()[-2:] for _ in range(rounds)]
            medians.append([statistics.median(map(float, each)) for each in zip(*results)])
            what = f"reading a topology of {nodes:,} nodes"
            print(f"{what:44} {medians[-1][0]:6.2f} s  {medians[-1][1]:.0f} MiB")
    time, memory = (large / small for small, large in zip(*medians))
    print(f"  {SIZES[1] // SIZES[0]} times the nodes: {time:.1f} times the time,", end=" ")
    print(f"{memory:.1f} times the memory")
