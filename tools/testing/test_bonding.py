# SPDX-License-Identifier: GPL-2.0
"""Ethernet ports: `rdma monitor`, port events, bonds and the vport."""

import json
import random
import re

import pytest
from harness import GUEST, booted

BOND = ["UNREGISTER mlx5_0", "UNREGISTER mlx5_1", "REGISTER mlx5_bond_0", "ATTACH mlx5_bond_0 eth0"]
EVENT = re.compile(r"\[(?:NETDEV_)?(\w+)\]\tdev (\d+) (\S+)(?: port 1)?(?: netdev (\d+) (\S+))?")


def as_at_load(*numbers):
    return [line for n in numbers for line in (f"REGISTER mlx5_{n}", f"ATTACH mlx5_{n} eth{n}")]


def events(guest, command):
    found = EVENT.findall(guest.on_ethernet(f"watch {command}"))
    return [" ".join(filter(None, (kind, device, netdev))) for kind, _, device, _, netdev in found]


def port_events(guest, device, *steps):
    output = guest.on_ethernet(
        f"""stdbuf -oL ibv_asyncwatch -d {device} >/tmp/heard &
        within grep -qs FD /tmp/heard; {"; sleep 1.5; ".join(steps)}; sleep 1.5
        kill $!; cat /tmp/heard"""
    )
    return re.findall(r"IBV_EVENT_PORT_(\w+)", output)


@pytest.fixture
def bonding(roce):
    yield roce
    roce.on_ethernet(
        """simctl link mlx5_0 up; simctl link mlx5_1 up
        [ ! -e /sys/class/net/bond0 ] || dissolve; [ ! -e /run/netns/far ] || disconnect
        usual_names"""
    )


def test_unload_and_load(roce):
    assert "monitor on" in roce.sh("rdma sys")
    assert sorted(events(roce, roce.unload)) == [f"UNREGISTER mlx5_{n}" for n in range(3)]
    loaded = events(roce, roce.load)
    roce.on_ethernet("usual_names")
    assert [line[:-1] for line in loaded] == [line[:-1] for line in as_at_load(0, 1, 2)]
    assert sorted(line[-4:] for line in loaded[1::2]) == ["eth0", "eth1", "eth2"]


def test_active_backup_from_forming_to_dissolving(bonding):
    assert events(bonding, "bond active-backup eth0 eth1") == BOND
    assert events(bonding, "simctl link mlx5_0 down") == ["ATTACH mlx5_bond_0 eth1"]
    assert "state ACTIVE physical_state LINK_UP netdev eth1" in bonding.sh("rdma link")
    holders = bonding.sh("cat /sys/class/infiniband/mlx5_bond_0/ports/1/gid_attrs/ndevs/* || true")
    assert set(holders.split()) == {"bond0"}
    assert bonding.read("mlx5_bond_0/ports/1/lid") == ["0x0"]
    # Stock asks the first member, which is down.
    rate = "40 Gb/sec (4X QDR)" if bonding.is_stock else "400 Gb/sec (4X NDR)"
    assert bonding.read("mlx5_bond_0/ports/1/rate") == [rate]

    steps = ["simctl link mlx5_1 down", "simctl link mlx5_1 up", "simctl link mlx5_0 up"]
    # Stock takes a new device's port to be down, whatever it is.
    expected = ["ACTIVE"] if bonding.is_stock else ["ERR", "ACTIVE"]
    assert port_events(bonding, "mlx5_bond_0", *steps) == expected
    bonding.sh("ip link set bond0 mtu 9000")
    assert re.search(r"active_mtu:\s+4096", bonding.sh("ibv_devinfo -d mlx5_bond_0"))
    assert events(bonding, "dissolve") == ["UNREGISTER mlx5_bond_0", *as_at_load(0, 1)]


def test_second_member_that_is_active_from_the_start(bonding):
    assert events(bonding, "bond active-backup eth1 eth0") == [*BOND, "ATTACH mlx5_bond_0 eth1"]

    # A driver that binds now has missed being told which member is active.
    bonding.sh(f"{bonding.unload}; {bonding.load}")
    links = bonding.sh("rdma link show mlx5_bond_0/1")
    assert f"netdev {'eth0' if bonding.is_stock else 'eth1'}" in links


def test_balance_xor_keeps_the_first_netdev(bonding):
    assert events(bonding, "bond balance-xor eth0 eth1") == BOND
    assert events(bonding, "simctl link mlx5_0 down") == []
    assert "state ACTIVE physical_state LINK_UP netdev eth0" in bonding.sh("rdma link")
    output = bonding.on_ethernet("connect bond0; across mlx5_bond_0 2 ibv_rc_pingpong -n 10 -g")
    assert "10 iters" in output


def test_writes_survive_the_loss_of_the_active_member(bonding):
    output = bonding.on_ethernet(
        """bond active-backup eth0 eth1; connect bond0
        got() { cat $sysfs/mlx5_2/ports/1/counters/port_rcv_packets; }
        past() { [ "$(got)" -gt "$1" ]; }
        start=$(got)
        { within past $((start + 1000)); simctl link mlx5_0 down; within uses mlx5_bond_0 eth1
          within past $(($(got) + 1000)); echo went on; } &
        across mlx5_bond_0 2 ib_write_bw -D 8 -s 8192 -F -x; wait"""
    )
    assert "went on" in output and re.search(r"^ 8192 +\d+", output, re.M), output


def test_congestion_counters_of_a_function_and_of_its_bond(bonding):
    names = ["rp_cnp_ignored", "rp_cnp_handled", "np_ecn_marked_roce_packets", "np_cnp_sent"]
    for n, name in enumerate(names, 1):
        bonding.sh(f"simctl counter mlx5_0 {name} {n}; simctl counter mlx5_1 {name} {n << 32}")

    def shown(device):
        return list(map(int, bonding.read(*(f"{device}/ports/1/hw_counters/{n}" for n in names))))

    assert shown("mlx5_0") == [1, 2, 3, 4]
    bonding.on_ethernet("bond active-backup eth0 eth1")
    assert shown("mlx5_bond_0") == [n << 32 | n for n in range(1, 5)]


def test_refused_simctl_counter_sets_nothing(roce):
    assert "has no plane 2" in roce.refusal(f"simctl counter mlx5_1 --plane 2 rcv_packets {2**40}")
    assert int(*roce.read("mlx5_1/ports/1/counters/port_rcv_packets")) < 2**40


def test_two_processes_on_one_port_need_and_get_local_loopback(roce):
    output = roce.on_ethernet(
        """raise eth2 10.1.0.2; within is mlx5_2 ACTIVE
        pingpong="timeout 100 ibv_rc_pingpong -d mlx5_2 -n 10 -g $(within gid mlx5_2 0a01:0002 2)"
        $pingpong >/dev/null & within grep -qs ' 0A ' /proc/net/tcp /proc/net/tcp6
        $pingpong 127.0.0.1; wait $!; ip address flush to 10.1.0.0/16"""
    )
    assert "10 iters" in output


def test_ethtool_reads_the_ports_statistics(roce):
    roce.sh("ip link set eth1 up; simctl counter mlx5_1 symbol_error 41")
    assert roce.sh(f"python3 -S {GUEST}/netdev.py eth1 rx_symbol_err_phy") == "41\n"


def test_each_link_change_is_one_port_event(roce):
    roce.on_ethernet("ip link set eth2 down; ip link set eth2 up; within is mlx5_2 ACTIVE; sleep 1")
    steps = ["simctl link mlx5_2 down", "simctl link mlx5_2 up", "ip link set eth2 down"]
    assert port_events(roce, "mlx5_2", *steps) == ["ERR", "ACTIVE", "ERR"]


def test_netdev_that_is_renamed_moved_or_removed(roce):
    assert events(roce, "ip link set eth2 name rack7") == []
    assert "netdev rack7" in roce.sh("rdma link; ip link set rack7 name eth2; ip netns add away")
    assert events(roce, "ip link set eth2 netns away")[0] == "DETACH mlx5_2"
    assert events(roce, "ip netns delete away")[-1] == "ATTACH mlx5_2 eth2"
    driver = "/sys/bus/auxiliary/drivers/mlx5_core.eth"
    assert events(roce, f"sh -c 'echo mlx5_core.eth.2 >{driver}/unbind'") == ["DETACH mlx5_2"]
    assert events(roce, f"sh -c 'echo mlx5_core.eth.2 >{driver}/bind'") == ["ATTACH mlx5_2 eth2"]


def test_failed_probe_is_silent_and_every_step_is_traced(roce_guest):
    guest = roce_guest("planar")
    driver = "/sys/bus/auxiliary/drivers/planar_mlx5.rdma"
    guest.sh(
        f"""mount -t tracefs none /sys/kernel/tracing
        echo 1 >/sys/kernel/tracing/events/planar/enable
        echo mlx5_core.rdma.2 >{driver}/unbind; simctl fail mlx5_2 ACCESS_REG --nth 2"""
    )
    bind = f"sh -c 'echo mlx5_core.rdma.2 >{driver}/bind || true'"
    assert events(guest, bind) == []
    assert events(guest, bind) == as_at_load(2)
    trace = guest.sh("cat /sys/kernel/tracing/trace; umount /sys/kernel/tracing")
    assert re.findall(r"planar_\w+: (.*)", trace) == [
        "device=mlx5_2 step=unregistered cause=unbind error=0",
        "device=mlx5_%d step=failed cause=bind error=-5",
        "device=mlx5_2 step=registered cause=bind error=0",
        "device=mlx5_2 port=1 netdev=eth2 cause=uplink",
    ]


def random_steps(chance, count):
    bonded = False
    for step in range(count):
        function = chance.choice(["08.0", "08.1", "09.0"])
        kind = chance.choices(["bond", "failover", "link", "rename", "reload"], [2, 8, 8, 6, 1])[0]
        if kind == "bond" or (kind == "failover" and not bonded):
            mode = chance.choice(["active-backup", "active-backup", "balance-xor"])
            yield "unbond" if bonded else f"rebond {mode}"
            bonded = not bonded
        elif kind == "failover":
            member = f"$(netdev {chance.choice(['08.0', '08.1'])})"
            # Refused in balance-xor, and for a member that is down.
            yield f"ip link set bond0 type bond active_slave {member} 2>/dev/null || true"
        elif kind == "link":
            yield f"simctl link 00:{function} {chance.choice(['up', 'up', 'down'])}"
        elif kind == "rename":
            yield f"ip link set $(netdev {function}) name n{step}"
        else:
            yield f"devlink dev reload pci/0000:00:{'09.0' if bonded else function}"


def replay(links, stream):
    for kind, index, _, netdev, _ in EVENT.findall(stream):
        assert (int(index) in links) == (kind != "REGISTER")
        links[int(index)] = int(netdev) if netdev else None
        if kind == "UNREGISTER":
            del links[int(index)]
    return links


@pytest.mark.full
def test_stream_replays_to_rdma_link_after_random_steps():
    script = """
        netdev() { ls /sys/bus/pci/devices/0000:00:$1/net; }
        single() { [ -e /sys/bus/pci/devices/0000:00:08.1/infiniband ]; }
        unbond() { ip link delete bond0; within single; }
        rebond() {
            ip link add bond0 up type bond mode $1 miimon 100
            for member in $(netdev 08.0) $(netdev 08.1); do
                ip link set $member down; ip link set $member master bond0
            done
            within has mlx5_bond_0
        }
        modprobe bonding max_bonds=0; start_monitor; rdma -j link; echo ---
        """
    script += "\n".join(random_steps(random.Random(6), 200))
    script += "\nsleep 3; kill $monitor; rdma -j link; echo ---; cat /tmp/events"
    with booted("random", "planar", "--hardware", "roce") as guest:
        before, after, stream = guest.on_ethernet(script).split("---")

    def shown(text):
        return {link["ifindex"]: link.get("netdev_index") for link in json.loads(text)}

    assert stream.count("ATTACH") > 40 and replay(shown(before), stream) == shown(after)
