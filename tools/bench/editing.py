# SPDX-License-Identifier: GPL-2.0
"""The speed of the developer's loop."""

import functools
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from lab import builds, cache, in_tree, kernel_source, kernels, processes, qemu, root
from lab.options import Options
from lab.workbench import Workbench, scratch_directory

from .results import Comparison, of_values

TEST = ["rdma", "dev", "add", "smi1", "type", "SMI", "parent", "mlx5_0"]
EDITED = "hw/mlx5/qp/transitions.cpp"


def _seconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def _lab(checkout: Path, *words: str) -> None:
    command = [str(checkout / "tools/planar-lab"), *words]
    subprocess.run(command, cwd=checkout, check=True, capture_output=True, stdin=subprocess.DEVNULL)


def _edit(source: Path, line: str) -> None:
    with open(source, "a", encoding="utf-8") as file:
        print(line.format(time.time_ns()), file=file)


def _bare_boot(bench: Workbench) -> None:
    """The same machine with no devices and no initramfs: it ends where init would start."""
    ours, theirs = socket.socketpair()
    with ours, theirs, ours.makefile("rb") as console:
        command = qemu.from_root(bench, qemu.machine(bench, theirs.fileno()))
        with processes.spawn(command, pass_fds=[theirs.fileno()], stderr=subprocess.DEVNULL):
            theirs.close()
            if not any(b"Unable to mount root" in line for line in console):
                raise RuntimeError("the bare kernel did not boot")


def _editing_mlx5_ib(rounds: int) -> Comparison:
    """The file's own compile time is taken off, since no lab can save it."""
    with scratch_directory() as directory:
        debian, top = root.prepare(), directory / "linux"
        original = kernel_source.unpacked(debian, Options())[0]
        for file in builds.source_files(
            ["Kbuild", "Makefile", *in_tree.sources(original, [in_tree.MLX5_IB])], original
        ):
            (top / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original / file, top / file)
        source = Path(in_tree.MLX5_IB, "qp.c")
        options = ("--driver", "stock", "--module", str(top / source.parent))
        lab = functools.partial(_lab, cache.PROJECT)

        def edit_and_reload() -> None:
            _edit(top / source, '_Static_assert({} != 0, "");')
            lab("reload", "--name", "bench")
            lab("exec", "--name", "bench", "--", *TEST)

        def compile_alone() -> float:
            with in_tree.workspace(debian, kernels.debian(debian), top, [str(source.parent)]) as (
                kernel,
                space,
            ):
                saved = (space.path / source.with_name(f".{source.stem}.o.cmd")).read_text()
                line = saved.partition(" := ")[2].partition("\n")[0]
                command = debian.sandbox.command(
                    ["sh", "-ec", line], writable=[space.path], cwd=kernel.build
                )
                return _seconds(lambda: processes.run("compiling one file", command))

        lab("prepare", *options)
        cold = [_seconds(lambda: lab("run", *options, "--", *TEST)) for _ in range(rounds)]
        lab("up", "--name", "bench", *options)
        try:
            reloaded = [_seconds(edit_and_reload) - compile_alone() for _ in range(rounds)]
        finally:
            lab("down", "--name", "bench")
    return of_values(
        "An edit of mlx5_ib", 3, "s", {"less its compile": reloaded, "a cold run": cold}
    )


def compare(rounds: int) -> list[Comparison]:
    with tempfile.TemporaryDirectory() as temporary, scratch_directory() as directory:
        copy = Path(temporary) / "planar"
        shutil.copytree(cache.PROJECT, copy, ignore=shutil.ignore_patterns(".git"))
        bench = Workbench(directory, Options())
        lab = functools.partial(_lab, copy)
        edit = functools.partial(_edit, copy / EDITED, "static_assert({} != 0);")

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
        _editing_mlx5_ib(rounds),
    ]
