# SPDX-License-Identifier: GPL-2.0
"""What a developer gets without a guest. `make lint` builds for both kernels."""

import json
import re
import subprocess

import pytest
from harness import edit, lab, ok, scratch_copy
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


@pytest.mark.parametrize("option", ["CONFIG_MLX5_CORE", "CONFIG_MLX5_INFINIBAND"])
def test_kernel_without_an_option_is_refused_in_one_sentence(tmp_path, option):
    copy = scratch_copy(tmp_path)
    (copy / "without.h").write_text(f"#include <generated/autoconf.h>\n#undef {option}_MODULE\n")
    [line] = refusal(
        kernels.debian(root.prepare(), "6.12"), copy, f"KCPPFLAGS=-include {copy}/without.h"
    )
    assert line.endswith(f"mlx5_core ({option}).")


def test_kernel_built_by_clang_is_refused_in_one_sentence(tmp_path):
    [line] = refusal(kernels.debian(root.prepare()), scratch_copy(tmp_path), "CONFIG_CC_IS_CLANG=y")
    assert "Planar cannot be built for Linux 6.12" in line and "built by clang" in line


def trial_build(copy):
    """What `planarctl check` does if no modules are built, here at the host's speed."""
    kernel = kernels.debian(root.prepare())
    script = "import sys; from ctl import trial_build; trial_build.run(sys.argv[1])"
    argv = ["python3", "-Bc", script, kernel.build]
    command = kernel.toolchain.command(argv, readable=[copy], cwd=copy / "tools")
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.full
def test_trial_build_passes_and_names_the_first_error(tmp_path):
    copy = scratch_copy(tmp_path)
    ok(trial_build(copy))
    edit(copy / "shim/device.c", "ib.node_type", "ib.renamed")
    last = trial_build(copy).stderr.splitlines()[-1]
    assert re.search(r"do not build: shim/device.c:\d+.* no member named ['‘]renamed['’]", last)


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
