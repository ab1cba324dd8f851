# SPDX-License-Identifier: GPL-2.0
"""examples/provider, built where docs/provider.md says: away from this tree."""

import shutil

import pytest
from harness import GUEST, ONE_CPU, PROJECT, booted, edit, lab, ok, scratch_copy

from lab import kernels, root

pytestmark = pytest.mark.full

ASK = """modprobe ib_umad; rdma dev add smi1 type SMI parent example0
    smpquery -C smi1 -P 2 -D nodedesc 0"""


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(PROJECT / "examples/provider", tmp_path / "example")


@pytest.mark.parametrize("kernel", ["debug", "latest"])
def test_lab_loads_and_reloads_it(example, kernel):
    before = set(example.iterdir())
    options = ("--module", example, "--kernel", kernel, "--hardware", "ndr")
    with booted("provider", "none", *options) as guest:
        assert guest.sh(ASK).endswith(".2 is the plane that you asked\n")
        first, second = map(
            int, guest.sh(f"modprobe ib_uverbs; python3 {GUEST}/uverbs.py example0").split()
        )
        assert second == first + 1 > 1
        edit(example / "adapter.cpp", "that you asked", "after an edit")
        ok(guest.lab("reload"))
        assert guest.sh(ASK).endswith(".2 is the plane after an edit\n")
    assert set(example.iterdir()) == before


def test_its_own_makefile_finds_what_make_install_leaves(example, tmp_path):
    copy, kdir = scratch_copy(tmp_path), f"KDIR={kernels.debian(root.prepare()).build}"
    make = ("build", "--dir", f"{tmp_path}:rw", "--", "make", "-j2", kdir)
    install, where = ("install", f"PREFIX={tmp_path}/opt"), f"PLANAR={tmp_path}/opt/share/planar"
    ok(lab(*make, *install, cwd=copy))
    assert "has no symbol versions for Linux 6.12" in lab(*make, where, cwd=example).stderr
    ok(lab(*make, cwd=copy))
    ok(lab(*make, *install, cwd=copy))
    shutil.move(copy / "planar_core.ko", tmp_path)
    shutil.rmtree(copy)
    done = lab(*make, where, "W=1", cwd=example)
    assert done.returncode == 0 and "warning" not in done.stderr.lower(), done.stderr
    script = f"modprobe ib_uverbs; insmod planar_core.ko; insmod example/example.ko; {ASK}"
    output = ok(lab("run", "--driver", "none", *ONE_CPU, "--", "sh", "-ec", script, cwd=tmp_path))
    assert output.endswith(".2 is the plane that you asked\n")
