# SPDX-License-Identifier: GPL-2.0
"""The netdev, RoCE and raw packets."""

import re
import subprocess

import pytest
from harness import ETHERNET, GUEST, NO_MKEY_CACHE, PROJECT, SYSFS, lab, ok, one_line
from lab import root

RPING = """
ip netns exec far rping -s -C 3 -S 3000 -V &
within sh -c 'ip netns exec far rdma resource show cm_id | grep -q LISTEN'
rping -c -a {} -C 3 -S 3000 -V -v | cut -c-40; wait $!
"""
TCP = """
import hashlib, random, socket, sys
if sys.argv[1] == "listen":
    data = socket.create_server(("", 7000)).accept()[0].makefile("rb").read()
else:
    data = random.Random(1).randbytes(3_000_000)
    socket.create_connection(("10.1.0.2", 7000)).sendall(data)
print(len(data), hashlib.sha1(data).hexdigest())
"""


@pytest.fixture
def linked(roce):
    roce.on_ethernet("connect eth0")
    yield roce
    roce.on_ethernet("disconnect")


def test_netdev_comes_up_at_its_speed(roce):
    output = roce.on_ethernet(
        """ip link set eth1 down; ip link set eth1 up; within is mlx5_1 ACTIVE
        cat /sys/class/net/eth1/speed $sysfs/mlx5_1/ports/1/rate"""
    )
    assert output == "400000\n400 Gb/sec (4X NDR)\n"


def stream_over_tcp(guest):
    sent, received = guest.on_ethernet(
        f"""ip netns exec far python3 -Sc '{TCP}' listen >/tmp/received &
        within grep -qs ' 0A ' /proc/$!/net/tcp; python3 -Sc '{TCP}' send; wait $!
        cat /tmp/received"""
    ).splitlines()
    assert sent == received and sent.startswith("3000000 ")


def test_tcp_arrives_whole_through_the_offloads(linked):
    stream_over_tcp(linked)


def test_tcp_arrives_whole_through_compressed_cqes(linked):
    netdev = f"ip netns exec far python3 -S {GUEST}/netdev.py eth2"
    linked.sh(f"{netdev} rx_cqe_compress on")
    stream_over_tcp(linked)
    assert int(linked.sh(f"{netdev} rx_cqe_compress_pkts; {netdev} rx_cqe_compress off")) > 0


def test_pingpong_over_both_versions(linked):
    for version in (1, 2):
        for program in ("rc_pingpong -s 9000", "uc_pingpong", "ud_pingpong -s 1000"):
            output = linked.on_ethernet(f"across mlx5_0 {version} ibv_{program} -c -n 10 -g")
            assert "10 iters in" in output and "invalid data" not in output


def test_ping_and_rping_between_namespaces_and_over_a_vlan(linked):
    linked.on_ethernet(
        """modprobe --all rdma_ucm 8021q
        ip link add link eth0 name near7 type vlan id 7; raise near7 10.1.7.1
        ip -n far link add link eth2 name far7 up type vlan id 7
        ip -n far address add 10.1.7.2/24 dev far7"""
    )
    for address in ("10.1.0.2", "10.1.7.2"):
        assert "3008 bytes from" in linked.sh(f"ping -c 2 -i 0.2 -w 30 -s 3000 {address}")
        assert linked.on_ethernet(RPING.format(address)).count("ping data: rdma-ping-") == 3
    linked.sh("ip link delete near7; ip -n far link delete far7")


def test_address_over_macsec_gets_a_gid_only_under_stock(roce):
    """Neither driver can encrypt for a netdev that is not offloaded, as this one is not."""
    holders = roce.on_ethernet(
        """modprobe --all macsec 8021q; ip link set eth0 up
        ip link add link eth0 name secure type macsec; raise secure 10.1.8.1
        ip link add link secure name above type vlan id 9; raise above 10.1.9.1
        raise eth0 10.1.10.1; within gid mlx5_0 0a01:0a01 2 >/dev/null
        cat $sysfs/mlx5_0/ports/1/gid_attrs/ndevs/* 2>/dev/null || true
        ip link delete secure; ip address flush to 10.1.0.0/16"""
    )
    assert set(holders.split()) == ({"eth0", "secure", "above"} if roce.is_stock else {"eth0"})


def test_flows_and_privileges(roce, probe, record_property):
    roce.on_ethernet(
        """ip link set eth0 up; ip link set eth2 up
        within is mlx5_0 ACTIVE; within is mlx5_2 ACTIVE"""
    )
    record_property("cases", probe(roce, "Raw.*:Offloads.*:Roce.*:Unprivileged.*"))
    assert roce.stats("mlx5_2")["live_objects"]["qp"] <= 2


def test_roce_off_and_on_again(roce, probe):
    def state():
        nodes = roce.sh("cat /sys/class/infiniband_mad/*/ibdev").split()
        return "mlx5_0" in nodes, "GID[" in roce.sh("ibv_devinfo -v -d mlx5_0")

    def offer():
        if not roce.is_stock:
            probe(roce, "QpTypes.*")  # what is not listed gets EOPNOTSUPP
            return roce.read("mlx5_0/ports/1/planar/protocols", "mlx5_0/ports/1/planar/qp_types")

    roce.on_ethernet("switch_roce 08.0 false; ip link set eth0 up")
    assert state() == (False, False)
    assert roce.is_stock or offer() == ["raw_packet", "RAW_PACKET"]
    assert re.search(r"^ 1000 +200 +\d", roce.on_ethernet("raw_frames"), re.M)

    roce.on_ethernet("switch_roce 08.0 true; connect eth0")
    assert state() == (True, True)
    everything = ["roce_v1 roce_v2 raw_packet", "RC UC UD RAW_PACKET XRC_INI XRC_TGT DCI DCT"]
    assert roce.is_stock or offer() == everything
    assert "10 iters" in roce.on_ethernet("across mlx5_0 2 ibv_rc_pingpong -n 10 -g; disconnect")


@pytest.mark.full
def test_quiet_start_counters_and_capture(driver, tmp_path):
    """mlx5_2 reports as a virtual function here, so firmware refuses it the port's errors."""
    hardware = tmp_path / "vf.toml"
    text = (PROJECT / "tools/lab/hardware/roce.toml").read_text()
    hardware.write_text(text + 'function = "virtual"\n')
    script = f"""{ETHERNET}; connect eth0; cd {SYSFS}
        dmesg --level=warn,err | grep mlx5 && exit 1
        for version in 1 2; do across mlx5_0 $version ib_write_bw -n 10 -s 1024 -F -x >&2; done
        for device in mlx5_0 mlx5_2; do simctl counter $device symbol_error 7; done
        cat mlx5_0/ports/1/counters/port_xmit_data mlx5_2/ports/1/counters/port_rcv_data
        cat mlx5_0/ports/1/counters/symbol_error; cat mlx5_[01]/ports/1/counters/* | wc -l
        cat mlx5_2/ports/1/counters/symbol_error 2>&1 | grep -c 'Invalid argument'"""
    options = ["--hardware", hardware, "--driver", driver, "--pcap", tmp_path / "pcap"]
    output = ok(lab("run", *options, *NO_MKEY_CACHE, "--", "sh", "-ec", script))
    transport = 12 + 16 + 1024 + 4
    words = 10 * (14 + 40 + transport + 14 + 20 + 8 + transport) // 4
    assert list(map(int, output.split())) == [words, words, 7, 42, 1]

    columns = ["eth.type", "udp.dstport", "infiniband.bth.opcode", "infiniband.reth.dmalen"]
    argv = ["tshark", "-r", tmp_path / "pcap", "-Y", "infiniband || _ws.malformed", "-T", "fields"]
    command = root.prepare().sandbox.command(
        [*argv, *(f"-e{name}" for name in columns)], readable=[tmp_path]
    )
    assert set(ok(subprocess.run(command, capture_output=True, text=True)).splitlines()) == {
        f"{link}\t{packet}"
        for link in ("0x8915\t", "0x0800\t4791")
        for packet in ("10\t1024", "17\t")  # RDMA WRITE Only, and Acknowledge
    }


def test_topology_needs_infiniband(tmp_path):
    (tmp_path / "net").write_text('Switch 8 "s"\n[1] "h"[1]\n\nHca 1 "h"\n[1] "s"[1]\n')
    done = lab("run", "--hardware", "roce", "--topology", tmp_path / "net", "--", "true")
    assert "a topology is InfiniBand, and mlx5_0 is Ethernet" in one_line(done)
