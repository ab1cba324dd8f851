# SPDX-License-Identifier: GPL-2.0
"""What the log says of a refusal, and of an adapter that is not taken. mlx5_ib says neither."""

import re

import pytest
from harness import booted
from test_hardware_variants import hardware

CONTROL = "/proc/dynamic_debug/control"
DRIVER = "/sys/bus/auxiliary/drivers/planar_mlx5.rdma"
DEVICES = "/sys/module/planar_mlx5/parameters/devices"
REFUSED_ADD = "! rdma dev add other type SMI parent mlx5_1"
FUNCTION = "mlx5_core.rdma.1"


def logged(guest, script):
    """Our lines in the log, from while the script ran."""
    mark = "echo test: mark >/dev/kmsg"
    log = guest.sh(f"{mark}; {{ {script}; }} >/dev/null 2>&1; dmesg --notime")
    return [line for line in log.rpartition("test: mark")[2].splitlines() if "planar" in line]


@pytest.fixture
def debugging(planar):
    yield lambda modules: planar.sh(f"echo 'module {modules} +p' >{CONTROL}")
    planar.sh(f"echo 'module planar_* -p' >{CONTROL}")


def test_refused_add_says_why_only_under_dynamic_debug(planar, debugging):
    assert logged(planar, REFUSED_ADD) == []
    debugging("planar_*")
    [line] = logged(planar, REFUSED_ADD)
    assert re.fullmatch(
        r"planar_core: adapter.cpp:\d+: mlx5_1 has no planes, .* \(-EOPNOTSUPP\)", line
    )


def test_each_module_has_its_own_switch(planar, debugging):
    """libmlx5 asks for DEVX first, which the driver refuses."""
    debugging("planar_core")
    assert logged(planar, "ibv_devinfo -d mlx5_1") == []
    debugging("planar_mlx5")
    [line] = set(logged(planar, "ibv_devinfo -d mlx5_1"))
    assert re.fullmatch(
        r"planar_mlx5: ucontext.cpp:\d+: ucontext flags 0x1 .*\(-EOPNOTSUPP\)", line
    )


@pytest.fixture
def unbound(planar):
    planar.sh(f"echo {FUNCTION} >{DRIVER}/unbind")
    yield planar
    planar.sh(f"simctl fail mlx5_1 none; echo >{DEVICES}; echo {FUNCTION} >{DRIVER}/bind")


def test_every_failed_bind_is_logged_once_with_its_step(unbound):
    """There are more of them than a rate limit would let through."""
    steps = {
        "QUERY_HCA_VPORT_CONTEXT": "cannot query a port's vport",
        "QUERY_ADAPTER": "cannot query the vendor and node_desc",
        "ACCESS_REG --nth 2": "cannot read PVLC",
        "ALLOC_Q_COUNTER": "cannot allocate a queue counter",
        "QUERY_HCA_VPORT_PKEY --times 2": "ib_register_device failed",
        "CREATE_QP": "ib_mad could not start its QPs",
    }
    bind = f"! echo {FUNCTION} >{DRIVER}/bind"
    script = "; ".join(f"simctl fail mlx5_1 {command}; {bind}" for command in [*steps] * 2)
    lines = [line for line in logged(unbound, script) if "not taken" in line]
    start = "mlx5_core 0000:00:09.0: planar: not taken"
    assert lines == [f"{start}: {step} (-EIO)" for step in steps.values()] * 2


def test_adapter_that_the_parameter_leaves_out_is_logged(unbound):
    [line] = logged(unbound, f"echo none >{DEVICES}; ! echo {FUNCTION} >{DRIVER}/bind")
    assert "0000:00:09.0: planar: not taken: the parameter devices does not name it" in line


@pytest.mark.full
def test_loading_names_the_holder_or_the_capability(tmp_path):
    adapters = [(0, ""), (0, "capabilities.gid_table_size = 5")]
    path = hardware(tmp_path / "odd.toml", adapters)
    with booted("not-taken", "none", "--hardware", path) as guest:
        stock = "/sys/bus/auxiliary/drivers/mlx5_ib.rdma"
        guest.sh(f"modprobe mlx5_ib; echo {FUNCTION} >{stock}/unbind || true")
        load = "cd /run/planar/modules; insmod planar_core.ko; insmod planar_mlx5.ko"
        lines = [line for line in logged(guest, load) if "not taken" in line]
    assert sorted(line.removeprefix("mlx5_core 0000:00:") for line in lines) == [
        "08.0: planar: not taken: mlx5_ib holds it; to switch, run: "
        "planarctl use planar 0000:00:08.0 (-EBUSY)",
        "09.0: planar: not taken: cmd_hca_cap.gid_table_size is 5, and the driver takes 0 to 4 "
        "(-EINVAL)",
    ]
