# SPDX-License-Identifier: GPL-2.0
"""OFA_DIR and --ofa-dir, with a stand-in for a vendor's stack that is made of Debian's modules."""

import re
import shutil
import subprocess

import pytest
from harness import ONE_CPU, lab, ok, one_line, scratch_copy

from lab import initramfs, kernels, root, vendor

# As a real stack does it: the options that it was built without are taken back.
AUTOCONF = "#ifdef __OFED_BUILD__\n#undef CONFIG_BONDING_MODULE\n#endif\n"
COMPAT = """#include <linux/module.h>
#if !defined(CONFIG_BONDING_MODULE) && defined(CONFIG_NET)
MODULE_INFO(stack, "stand-in");
#endif
"""


@pytest.fixture
def stack(tmp_path):
    kernel, top = kernels.debian(root.prepare()), tmp_path / "ofa"
    modules = [
        each
        for each in initramfs.with_dependencies(kernel.modules, vendor.NEEDED)
        if initramfs.module_name(each) in vendor.NEEDED
    ]
    texts = {
        "configure.mk.kernel": f"CWD=/built/elsewhere\nKVERSION={kernel.release}\n",
        "modules.order": "".join(f"/built/elsewhere/{name}.o\n" for name in vendor.NEEDED),
        "Module.symvers": "",
        "include/generated/autoconf.h": AUTOCONF,
        "include/linux/compat-2.6.h": COMPAT,
    } | {
        f"include/linux/mlx5/{each.name}": each.read_text()
        for each in kernel.mlx5_headers.iterdir()
    }
    for name, text in texts.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    for module in modules:
        shutil.copy(module, top)
    return top


@pytest.mark.full
def test_guest_runs_the_stack_and_ours_is_built_against_it(stack):
    script = """sh tools/demo.sh; modinfo --filename mlx5_core
        modinfo --field stack /run/planar/modules/planar_mlx5.ko | uniq"""
    options = ("--ofa-dir", stack, *ONE_CPU, "--driver", "none")
    output = ok(lab("run", *options, "--", "sh", "-ec", script))
    assert re.findall(r"\.plane (\d)", output) == list("1234")
    assert output.endswith("/updates/mlx5_core.ko\nstand-in\n")


def spoil(stack, name):
    if name == "release":
        (stack / "configure.mk.kernel").write_text("KVERSION=6.8.0-31-generic\n")
    else:
        (stack / name).unlink()


@pytest.mark.parametrize(
    "name, cause",
    [
        ("release", "was built for Linux 6.8.0-31-generic, not 6.12"),
        ("configure.mk.kernel", "it lacks configure.mk.kernel"),
        ("mlx5_core.ko", "has no mlx5_core.ko"),
        ("modules.order", "name the tree in which it was built"),
    ],
)
def test_lab_refuses_a_stack_that_cannot_run(stack, name, cause):
    spoil(stack, name)
    assert cause in one_line(lab("run", "--ofa-dir", stack, "--", "true"))


@pytest.mark.parametrize(
    "name, cause",
    [
        ("release", "was built for Linux 6.8.0-31-generic, not 6.12"),
        ("Module.symvers", "it lacks Module.symvers"),
    ],
)
def test_make_refuses_a_stack_that_does_not_fit(stack, tmp_path, name, cause):
    spoil(stack, name)
    kernel, copy = kernels.debian(root.prepare()), scratch_copy(tmp_path)
    argv = ["make", f"KDIR={kernel.build}", "OFA_DIR=../ofa"]
    command = kernel.toolchain.command(argv, writable=[tmp_path], cwd=copy)
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0 and cause in done.stderr and not list(copy.rglob("*.o"))
