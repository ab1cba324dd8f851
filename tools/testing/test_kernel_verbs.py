# SPDX-License-Identifier: GPL-2.0
"""Verbs that the kernel's own consumers seldom or never use, from the module in loop/."""

import shutil
import tempfile
from pathlib import Path

import pytest
from harness import KERNEL, NO_MKEY_CACHE, PROJECT, booted

from lab import kernel_tree, processes, root

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def module():
    kernel = kernel_tree.resolve(root.prepare(), KERNEL[1])
    with tempfile.TemporaryDirectory() as scratch:
        directory = shutil.copytree(PROJECT / "tools/testing/loop", Path(scratch) / "loop")
        command = kernel.make(["--silent", f"M={directory}", "modules"], [directory])
        processes.run("building the loop's module", command)
        yield directory / "planar_loop.ko"


def test_resized_cq_gaps_and_xrc_initiator(driver, module):
    with booted("loop", driver, "--hardware", "ndr", "--sm", *NO_MKEY_CACHE) as guest:
        guest.sh(f"insmod {guest.installed(module)}")
        run = "/bin/echo {} >/sys/module/planar_loop/parameters/run".format
        for check in ("10", "gaps", "resize-cq"):
            guest.sh(run(check))
        with guest.fault_if_stock("CREATE_QP: shared queue .* is of the other kind"):
            guest.sh(run("xrc-ini"))
