# SPDX-License-Identifier: GPL-2.0
"""What only kernels after 6.12 ask of a driver."""

import re

import pytest
from harness import FOR_POLLING, GUEST, SYSFS

pytestmark = pytest.mark.full


@pytest.fixture
def infiniband(shared_guest, driver):
    return shared_guest("latest", driver, "--kernel", "latest", "--sm")


@pytest.fixture
def ethernet(shared_guest, driver):
    options = ("--kernel", "latest", "--hardware", "roce", *FOR_POLLING)
    return shared_guest("latest-roce", driver, *options)


def has_speed(probe, guest, device, gbps):
    return probe(guest, "Latest.PortHasItsSpeed", f"DEVICE={device} GBPS={gbps}")


def test_rates_and_speed_of_a_port(infiniband, probe):
    assert probe(infiniband, "Latest.EveryStaticRate*")
    assert has_speed(probe, infiniband, "mlx5_0", 800)


def test_paging_dmabuf_and_device_memory(infiniband, probe, record_property):
    record_property("cases", probe(infiniband, "Memory/Paging.*:Reaching.*"))


def test_function_that_is_reloaded_into_a_namespace_is_there(infiniband):
    on_host, inside = infiniband.sh(
        f"""pkill -KILL opensm; rdma system set netns exclusive; ip netns add box
        devlink dev reload pci/0000:00:08.0 netns box
        echo $(ls {SYSFS}); ip netns exec box ls {SYSFS}"""
    ).splitlines()
    assert (on_host, inside) == ("mlx5_1", "mlx5_0")


def test_speed_of_a_bond_is_that_of_its_working_members(ethernet, probe):
    ethernet.on_ethernet("ip link set eth2 up; within is mlx5_2 ACTIVE")
    assert has_speed(probe, ethernet, "mlx5_2", 400)
    if ethernet.is_stock:  # it reads a speed that only an e-switch's firmware keeps
        return
    for step, gbps in (("bond balance-xor eth0 eth1", 800), ("simctl link mlx5_0 down", 400)):
        ethernet.on_ethernet(f"{step}; within grep -qx {gbps}000 /sys/class/net/bond0/speed")
        assert has_speed(probe, ethernet, "mlx5_bond_0", gbps)


def test_vfs_have_their_ports_in_switchdev(shared_guest, driver):
    guest = shared_guest("latest-sriov", driver, "--kernel", "latest", "--hardware", "sriov")
    for step in ("mode switchdev; vfs 2", f"{guest.unload}; {guest.load}; usual_names"):
        links = guest.on_ethernet(f". {GUEST}/sriov.sh; {step}; rdma link")
        assert re.findall(r"link mlx5_0/(\d) .* netdev", links) == ["2", "3", "6"]
    guest.on_ethernet(f". {GUEST}/sriov.sh; as_at_boot")
    assert sorted(guest.devices()) == ["mlx5_0", "mlx5_1"]
