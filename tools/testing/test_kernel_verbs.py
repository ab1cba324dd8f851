# SPDX-License-Identifier: GPL-2.0
"""Verbs that the kernel's own consumers seldom or never use, from the module in loop/."""

import shutil
import tempfile
from pathlib import Path

import pytest
from harness import KERNEL, NO_MKEY_CACHE, PROJECT, booted

from lab import kernel_tree, processes, root

pytestmark = pytest.mark.full
run = "/bin/echo {} >/sys/module/planar_loop/parameters/run".format
MISTAKES = {"unmapped": "not mapped for the adapter", "read-only": "mapped only for reading"}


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
        for check in ("10", "gaps", "resize-cq", *MISTAKES):
            guest.sh(run(check))
        with guest.fault_if_stock("CREATE_QP: shared queue .* is of the other kind"):
            guest.sh(run("xrc-ini"))


def test_iommu_shows_the_mistakes_that_pass_without_one(module):
    with booted("loop", "planar", "--hardware", "ndr", "--sm", "--iommu", *NO_MKEY_CACHE) as guest:
        guest.sh(f"insmod {guest.installed(module)}; {run('gaps')}; {run('resize-cq')}")
        for mistake, complaint in MISTAKES.items():
            with pytest.raises(AssertionError, match=rf"\(dma-range\).* {complaint}"):
                guest.sh(run(mistake))
