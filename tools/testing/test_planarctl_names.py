# SPDX-License-Identifier: GPL-2.0
"""Which names planarctl makes up, and whose events and log lines it takes for an adapter's."""

import random
import re
from fnmatch import fnmatchcase

from ctl import adapters, choice, layout, selftest
from ctl.adapters import Adapter

PF, SF = Adapter("0000:3b:00.0"), Adapter("mlx5_core.sf.2")


def test_sub_devices_get_different_names_that_the_kernel_keeps_whole():
    chance, taken = random.Random(1), set()
    for _ in range(500):
        name = layout.sub_device_name(
            "".join(chance.choices("ab", k=chance.randrange(1, 20))), taken
        )
        assert len(name) <= 15 and name not in taken
        taken.add(name)
    assert layout.sub_device_name("mlx5_0", ()) == "smi_mlx5_0"


def test_rule_of_a_function_leaves_its_subfunctions_alone():
    def matches(adapter, path):
        pattern = re.search(r'DEVPATH=="(.*?)"', choice._rule_for(adapter, "rdma"))[1]
        return fnmatchcase(f"/devices/pci0000:3a/0000:3a:00.0/{path}/mlx5_core.rdma.3", pattern)

    own, below = PF.address, f"{PF.address}/{SF.address}"
    assert [matches(each, path) for each in (PF, SF) for path in (own, below)] == [1, 0, 0, 1]


def test_subfunction_is_named_as_sysfs_and_devlink_do():
    assert adapters.canonical(" mlx5_core.sf.2\n") == SF.address
    assert adapters.canonical("mlx5_core.sf.2/../..") is None
    assert str(SF.path) == "/sys/bus/auxiliary/devices/mlx5_core.sf.2"
    assert SF.devlink == "auxiliary/mlx5_core.sf.2"


def test_selftest_counts_only_complaints_about_its_adapter():
    refusal = "mlx5_core {}: mlx5_cmd_out_err:808:(pid 7): ALLOC_PD(0x800) op_mod(0x0) failed"
    ours = [refusal.format(PF.address), " ib_dealloc_pd_user+0x2c/0x90 [ib_core]"]
    others = [
        refusal.format("0000:3b:00.1"),
        "WARNING: CPU: 1 PID: 9 at fs/xfs/xfs_aops.c:1 xfs_end_io+0x1/0x20 [xfs]",
        "Modules linked in: planar_mlx5(O) mlx5_core",
        " ? mlx5_eq_comp_int+0x1/0x20 [mlx5_core]",
    ]
    assert selftest.complaints_about(PF, "\n".join(others + ours)) == ours
