# SPDX-License-Identifier: GPL-2.0
"""What a developer gets without a guest. `make lint` builds for both kernels."""

import json
import subprocess

import pytest
from harness import lab, ok, scratch_copy
from lab import kernels, root
from testing import foreign_headers


@pytest.mark.full
def test_plain_make_install_and_clean(tmp_path):
    copy = scratch_copy(tmp_path)
    before = set(copy.rglob("*"))
    kernel = kernels.debian(root.prepare(), "latest")
    kdir, build = f"KDIR={kernel.build}", ("build", "--kernel", "latest")
    ok(lab(*build, "--", "make", "-j2", kdir, cwd=copy))
    info = ok(lab("build", "--", "modinfo", "./planar_mlx5.ko", cwd=copy))
    assert (
        "planar_core" in info
        and f"vermagic:       {kernel.release}" in info
        and "alias:" not in info
    )
    staging = f"DESTDIR={tmp_path}/staging"
    ok(
        lab(
            *build,
            "--dir",
            f"{tmp_path}:rw",
            "--",
            "make",
            kdir,
            staging,
            "modules_install",
            cwd=copy,
        )
    )
    installed = tmp_path.glob(f"staging/lib/modules/{kernel.release}/updates/*")
    assert sorted(path.name.partition(".")[0] for path in installed) == [
        "planar_core",
        "planar_mlx5",
    ]
    ok(lab(*build, "--", "make", kdir, "clean", cwd=copy))
    assert set(copy.rglob("*")) == before


def refusal(kernel, copy, *variables):
    """What the build says, less make's own lines."""
    argv = ["make", "--silent", "-j2", f"KDIR={kernel.build}", *variables]
    command = kernel.toolchain.command(argv, writable=[copy], cwd=copy)
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0 and not list(copy.rglob("*.o"))
    return [line for line in done.stderr.splitlines() if not line.startswith("make")]


@pytest.mark.full
def test_old_kernel_is_refused_in_one_sentence(tmp_path):
    [line] = refusal(foreign_headers.too_old(root.prepare()), scratch_copy(tmp_path))
    assert "for Linux 6.1." in line and "lacks RDMA sub-devices" in line


def test_kernel_without_mlx5_core_is_refused_in_one_sentence(tmp_path):
    copy = scratch_copy(tmp_path)
    (copy / "without.h").write_text(
        "#include <generated/autoconf.h>\n#undef CONFIG_MLX5_CORE_MODULE\n"
    )
    [line] = refusal(
        kernels.debian(root.prepare(), "6.12"), copy, f"KCPPFLAGS=-include {copy}/without.h"
    )
    assert "lacks mlx5_core (CONFIG_MLX5_CORE)." in line


@pytest.mark.full
def test_compile_commands_serve_clang_for_c_and_cxx(tmp_path):
    copy = scratch_copy(tmp_path)
    ok(subprocess.run(["make", "compile_commands.json"], cwd=copy, capture_output=True, text=True))
    entries = {
        each["file"]: each for each in json.loads((copy / "compile_commands.json").read_text())
    }
    for name in (
        "shim/port.c",
        "hw/mlx5/shim/qp.c",
        "hw/mlx5/qp/qp.cpp",
        "tools/sim/src/fabric/node.cpp",
    ):
        entry = entries[str(copy / name)]
        compiler, *arguments = entry["arguments"]
        argv = [f"{compiler}-19", "-fsyntax-only", "-w", *arguments]
        command = root.prepare().sandbox.command(argv, readable=[copy], cwd=entry["directory"])
        ok(subprocess.run(command, capture_output=True, text=True))
