# SPDX-License-Identifier: GPL-2.0
"""The speed of the developer's loop."""

import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from lab import cache, processes, qemu
from lab.options import Options
from lab.workbench import Workbench, scratch_directory

from .results import Comparison, of_values

TEST = ["rdma", "dev", "add", "smi1", "type", "SMI", "parent", "mlx5_0"]
EDITED = "hw/mlx5/qp/transitions.cpp"


def _seconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def _bare_boot(bench: Workbench) -> None:
    """The same machine with no devices and no initramfs: it ends where init would start."""
    ours, theirs = socket.socketpair()
    with ours, theirs, ours.makefile("rb") as console:
        command = qemu.from_root(bench, qemu.machine(bench, theirs.fileno()))
        with processes.spawn(command, pass_fds=[theirs.fileno()], stderr=subprocess.DEVNULL):
            theirs.close()
            if not any(b"Unable to mount root" in line for line in console):
                raise RuntimeError("the bare kernel did not boot")


def compare(rounds: int) -> list[Comparison]:
    with tempfile.TemporaryDirectory() as temporary, scratch_directory() as directory:
        copy = Path(temporary) / "planar"
        shutil.copytree(cache.PROJECT, copy, ignore=shutil.ignore_patterns(".git"))
        bench = Workbench(directory, Options())

        def lab(*words: str) -> None:
            subprocess.run(
                [copy / "tools/planar-lab", *words],
                cwd=copy,
                check=True,
                capture_output=True,
                stdin=subprocess.DEVNULL,
            )

        def edit() -> None:
            with open(copy / EDITED, "a", encoding="utf-8") as file:
                print(f"static_assert({time.time_ns()} != 0);", file=file)

        def edit_and_run() -> None:
            edit()
            lab("run", "--", *TEST)

        def edit_and_reload() -> None:
            edit()
            lab("reload", "--name", "bench")
            lab("exec", "--name", "bench", "--", *TEST)

        lab("prepare")
        works = [lambda: _bare_boot(bench), lambda: lab("run", "--", "true"), edit_and_run]
        bare, cold, edited = map(
            list, zip(*([_seconds(work) for work in works] for _ in range(rounds)))
        )
        lab("up", "--name", "bench")  # only now: even an idle guest slows another's boot
        try:
            reloaded = [_seconds(edit_and_reload) for _ in range(rounds)]
        finally:
            lab("down", "--name", "bench")
    return [
        of_values("Starting", 1 / 2, "s", {"run -- true": cold, "a bare boot": bare}),
        of_values("An edit", 3, "s", {"reload, exec": reloaded, "a cold run": edited}),
        of_values("An edit", 3, "s", {"reload, exec": reloaded, "run -- true": cold}),
    ]
