# SPDX-License-Identifier: GPL-2.0
"""Each plane's own link. mlx5_ib shows a dead plane as healthy."""

import json

import pytest
from harness import eventually

PERIOD = "/sys/module/planar_core/parameters/link_poll_seconds"
MARK = "echo test: mark >/dev/kmsg"


@pytest.fixture
def planes(planar):
    planar.sh(f"echo 1 >{PERIOD}; rdma dev add smi1 type SMI parent mlx5_0; {MARK}")
    yield planar
    planar.sh(f"rdma dev del smi1; simctl link mlx5_0 up; echo 5 >{PERIOD}")


def logged(guest):
    log = guest.sh("dmesg --notime").rpartition("test: mark")[2]
    return [line.partition("planar: ")[2] for line in log.splitlines() if "planar: " in line]


def test_link_is_that_of_the_planes_own_cable(planes):
    planes.sh("simctl link mlx5_0 down --plane 3")
    assert planes.read("smi1/ports/*/planar/link") == ["up", "up", "down", "up"]
    assert planes.read("mlx5_0/ports/1/planar/link") == ["up"]
    planes.sh("simctl link mlx5_0 down")
    assert planes.read("mlx5_0/ports/1/planar/link", "smi1/ports/*/planar/link") == ["down"] * 5


def test_planarctl_status_has_each_planes_link_and_errors(planes):
    planes.sh("simctl link mlx5_0 down --plane 3; simctl counter mlx5_0 --plane 2 VL15_dropped 6")
    [adapter] = json.loads(planes.sh("planarctl status --json mlx5_0"))
    shown = [(each["link"], each["errors"]["VL15_dropped"]) for each in adapter["plane_ports"]]
    assert shown == [("up", 0), ("up", 6), ("down", 0), ("up", 0)]
    rows = {
        row[0]: row[1:] for row in map(str.split, planes.sh("planarctl status").splitlines()) if row
    }
    assert rows["smi1/3"][0] == "down" and "VL15_dropped=6" in rows["smi1/2"]
    planes.sh("simctl counter mlx5_0 VL15_dropped 0")


def test_each_change_is_logged_once_although_nobody_asks(planes):
    down, up = "smi1: the link of plane 2 is down", "smi1: the link of plane 2 is up again"
    planes.sh("simctl link mlx5_0 down --plane 2")
    assert eventually(lambda: logged(planes)) == [down]
    planes.sh("cat /sys/class/infiniband/smi1/ports/2/planar/link; simctl link mlx5_0 up")
    eventually(lambda: logged(planes) == [down, up])


def test_polling_can_be_turned_off(planes):
    planes.sh(f"echo 0 >{PERIOD}; sleep 1.5")
    before = planes.stats()["commands"]
    planes.sh("sleep 2.5")
    assert planes.stats()["commands"] == before
