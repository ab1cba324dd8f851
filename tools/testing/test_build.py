# SPDX-License-Identifier: GPL-2.0
"""What a developer gets without a guest. `make lint` builds for both kernels."""

import json
import subprocess

from harness import lab, ok, scratch_copy
from lab import kernels, root


def test_plain_make_and_clean(tmp_path):
    copy = scratch_copy(tmp_path)
    before = set(copy.rglob("*"))
    kdir = f"KDIR={kernels.debian(root.prepare(), '7.3').build}"
    ok(lab("build", "--", "make", "-j2", kdir, cwd=copy))
    info = ok(lab("build", "--", "modinfo", "./planar_mlx5.ko", cwd=copy))
    assert "planar_core" in info and "vermagic:       7.3" in info and "alias:" not in info
    ok(lab("build", "--", "make", kdir, "clean", cwd=copy))
    assert set(copy.rglob("*")) == before


def test_compile_commands_serve_clang_for_c_and_cxx(tmp_path):
    copy = scratch_copy(tmp_path)
    ok(subprocess.run(["make", "compile_commands.json"], cwd=copy, capture_output=True, text=True))
    entries = {
        each["file"]: each for each in json.loads((copy / "compile_commands.json").read_text())
    }
    for name in (
        "shim/port.c",
        "hw/mlx5/shim/qp.c",
        "hw/mlx5/qp.cpp",
        "tools/sim/src/fabric/node.cpp",
    ):
        entry = entries[str(copy / name)]
        compiler, *arguments = entry["arguments"]
        argv = [f"{compiler}-19", "-fsyntax-only", "-w", *arguments]
        command = root.prepare().sandbox.command(argv, readable=[copy], cwd=entry["directory"])
        ok(subprocess.run(command, capture_output=True, text=True))
