# SPDX-License-Identifier: GPL-2.0
"""Virtual functions, on Ethernet and InfiniBand, and the representors of switchdev mode."""

import json
import re

import pytest
from harness import FOR_POLLING, GUEST, PROJECT, SYSFS

EVENT = re.compile(r"\[(?:NETDEV_)?(\w+)\]\tdev (\d+) (\S+)(?: port (\d+))?(?: netdev (\d+))?")
# Each event is its kind, its device's number, and its port.
STREAM = {
    "mode switchdev": "UNREGISTER 0, REGISTER 0, ATTACH 0/6",
    "vfs 2": "ATTACH 0/2, ATTACH 0/3, REGISTER 2, ATTACH 2/1, REGISTER 3, ATTACH 3/1",
    "vfs 0": "UNREGISTER 2, UNREGISTER 3, DETACH 0/2, DETACH 0/3",
    "mode legacy": "DETACH 0/6, UNREGISTER 0, REGISTER 0, ATTACH 0/1",
}
PF = "pci/0000:00:08.0"


def call(guest, script):
    return guest.on_ethernet(f". {GUEST}/sriov.sh; {script}")


@pytest.fixture
def ethernet(shared_guest, driver):
    guest = shared_guest("sriov", driver, *FOR_POLLING, "--hardware", "sriov")
    yield guest
    call(guest, "as_at_boot; within has mlx5_0")
    assert guest.devices() == ["mlx5_0", "mlx5_1"]


@pytest.fixture
def infiniband(shared_guest, driver):
    hardware = PROJECT / "tools/testing/sriov-infiniband.toml"
    guest = shared_guest("sriov-ib", driver, *FOR_POLLING, "--hardware", hardware, "--sm")
    call(guest, "modprobe ib_ipoib; vfs 2")
    yield guest
    call(guest, "vfs 0")


def links(guest):
    shown = json.loads(guest.sh("rdma -j link"))
    return {(each["ifindex"], each["port"]): each.get("netdev_index") for each in shown}


def attached(by_port):
    return {port: netdev for port, netdev in by_port.items() if netdev}


def test_stream_is_the_manuals_and_replays_to_rdma_link(ethernet):
    believed = attached(links(ethernet))
    for step, expected in STREAM.items():
        events = EVENT.findall(call(ethernet, f"watch {step}"))
        words = [f"{kind} {name[5:]}/{port}".rstrip("/") for kind, _, name, port, _ in events]
        assert ", ".join(words) == expected
        for kind, index, _, port, netdev in events:
            if kind == "UNREGISTER":
                believed = {key: each for key, each in believed.items() if key[0] != int(index)}
            elif port:
                believed[int(index), int(port)] = int(netdev or 0)
        assert attached(believed) == attached(links(ethernet))


def test_ports_of_an_eswitch_are_ethernet_without_roce(ethernet):
    call(ethernet, "vfs 2; mode switchdev; ip link set $(representor 1) up")
    assert ethernet.read("mlx5_0/ports/*/link_layer") == ["Ethernet"] * 6
    assert ethernet.read("mlx5_0/ports/*/cap_mask") == ["0x00000000"] * 6
    assert not ethernet.sh(f"find {SYSFS}/mlx5_0/ports/*/gids -type f")
    assert "mlx5_0" not in ethernet.sh("cat /sys/class/infiniband_mad/*/ibdev").split()
    call(ethernet, "within grep -q ACTIVE $sysfs/mlx5_0/ports/3/state")
    assert ethernet.read("mlx5_0/ports/[124]/state") == ["1: DOWN"] * 3


@pytest.mark.parametrize("metadata", ["true", pytest.param("false", marks=pytest.mark.full)])
def test_frames_between_vports_and_their_ports(ethernet, probe, record_property, metadata):
    setting = f"devlink dev param set {PF} name esw_port_metadata value {metadata} cmode runtime"
    call(ethernet, f"{setting}; mode switchdev; vfs 2; all_up")
    record_property("cases", probe(ethernet, "Representors.*"))


def test_rping_and_perftest_between_vfs_in_two_namespaces(ethernet):
    output = call(
        ethernet,
        """modprobe rdma_ucm; vfs 3; give_mac 0; give_mac 1; ip link set eth0 up
        away=$(vf_netdev 0); send_away $away; trap 'bring_back $away' EXIT
        raise $(vf_netdev 1) 10.1.0.1; reach_far
        ip netns exec far timeout 100 rping -s -C 3 -S 3000 -V &
        within sh -c 'ip netns exec far rdma resource show cm_id | grep -q LISTEN'
        rping -c -a 10.1.0.2 -C 3 -S 3000 -V -v | cut -c-40; wait $!
        across mlx5_3 2 ib_write_bw -F -n 20 -s 65536 -x
        cd $sysfs; grep . mlx5_[234]/ports/1/counters/port_rcv_data""",
    )
    assert output.count("ping data: rdma-ping-") == 3 and re.search(r"^ 65536 +20 ", output, re.M)
    server, client, idle = (4 * int(n) for n in re.findall(r"port_rcv_data:(\d+)", output))
    assert server > 20 * 65536 > client > idle == 0


@pytest.mark.full
def test_verbs_between_an_ethernet_vf_and_its_pf(ethernet):
    output = call(
        ethernet,
        """vfs 1; away=$(vf_netdev 0); send_away $away; trap 'bring_back $away' EXIT
        raise eth0 10.1.0.1; reach_far
        across mlx5_0 2 ibv_rc_pingpong -c -n 10 -g""",
    )
    assert "10 iters in" in output and "invalid data" not in output


@pytest.mark.full
def test_vf_without_roce_has_a_raw_device(ethernet):
    call(ethernet, "vfs 1; switch_roce $(vf_address 0 | cut -c9-) false; within has mlx5_2")
    assert not ethernet.sh(f"find {SYSFS}/mlx5_2/ports/1/gids -type f")
    assert "mlx5_2" not in ethernet.sh("cat /sys/class/infiniband_mad/*/ibdev").split()
    assert re.search(r"^ 1000 +200 ", call(ethernet, "ip link set eth0 up; raw_frames"), re.M)


@pytest.mark.parametrize("driver", ["planar"])
def test_driver_that_comes_after_the_mode_finds_the_representors(ethernet):
    call(ethernet, "mode switchdev; vfs 2")
    before = ethernet.sh("rdma link | grep -o '/.*' | sort")
    call(ethernet, f"{ethernet.unload}; {ethernet.load}; usual_names")
    assert ethernet.sh("rdma link | grep -o '/.*' | sort") == before


def test_infiniband_pf_sets_and_shows_its_vfs(infiniband):
    def shown():
        return json.loads(infiniband.sh("ip -j -s link show ib0"))[0]["vfinfo_list"]

    assert [each["link_state"] for each in shown()] == ["disable"] * 2
    call(infiniband, "assign 1; ip link set ib0 vf 0 state enable")
    first, second = shown()
    assert (first["link_state"], second["link_state"]) == ("enable", "auto")
    assert second["node guid"].endswith("0c:00:02") and second["port guid"].endswith("0d:00:02")
    node, gid = infiniband.read("mlx5_3/node_guid", "mlx5_3/ports/1/gids/0")
    assert (node, gid[20:]) == ("0a02:c903:000c:0002", "0a02:c903:000d:0002")
    call(infiniband, "ip link set ib0 vf 1 state disable; within is mlx5_3 DOWN")


def test_verbs_and_counters_of_infiniband_vfs(infiniband):
    call(infiniband, "assign 0; assign 1")
    for peer in ("mlx5_0", "mlx5_1"):
        output = call(infiniband, f"between {peer} mlx5_2 ibv_rc_pingpong -c -n 10 -s 5000 -g 0")
        assert "10 iters in" in output and "invalid data" not in output
    busy, idle = map(int, infiniband.read("mlx5_[23]/ports/1/counters/port_xmit_data"))
    assert 4 * busy > 100_000 > 40 * idle
    [link] = json.loads(infiniband.sh("ip -j -s link show ib0"))
    assert link["vfinfo_list"][0]["stats"]["tx"]["tx_bytes"] > 100_000


@pytest.mark.parametrize("driver", ["planar"])
def test_bind_that_fails_leaves_the_uplink_its_netdev(ethernet):
    for _ in range(2):
        ethernet.sh("simctl fail mlx5_0 QUERY_ADAPTER --times 9")
        assert (
            call(ethernet, "mode switchdev; ls $pf/net $pf/infiniband || true").count("mlx5") == 0
        )
        assert call(ethernet, "simctl fail mlx5_0 none; ls $pf/net; mode legacy") == "eth0\n"
