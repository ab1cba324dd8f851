# SPDX-License-Identifier: GPL-2.0
"""Debian's verbs programs, and our own probe, between mlx5_0 and mlx5_1."""

import json
import re

import pytest
from harness import GUEST, SYSFS, eventually

PAIR = f"sh {GUEST}/pair.sh"
# Without a terminal, Debian's build takes itself for an MPI job.
UCX = "ucx_perftest -n 50 -w 5 -f </dev/ptmx"


@pytest.fixture(params=["xdr", pytest.param("ndr", marks=pytest.mark.full)])
def hosts(request, verbs_guest, driver):
    return verbs_guest(request.param, driver)


@pytest.fixture
def ipoib(hosts):
    hosts.sh(f"[ -e /run/netns/far ] || sh {GUEST}/ipoib.sh")
    return hosts


@pytest.mark.parametrize(
    "program",
    [
        "ibv_rc_pingpong -c -s 70000",
        "ibv_rc_pingpong -c --events",
        "ibv_rc_pingpong -c --new_send --ts",
        "ibv_uc_pingpong -c",
        "ibv_ud_pingpong -c",
        "ibv_srq_pingpong -c",
    ],
)
def test_pingpong(hosts, program):
    output = hosts.sh(f"{PAIR} {program} -n 30")
    assert output.count("30 iters in") == 2 and "invalid data" not in output


def test_xsrq_pingpong(hosts):
    assert hosts.sh(f"{PAIR} ibv_xsrq_pingpong -n 30").count("success") == 2


@pytest.mark.parametrize("measure", ["bw", "lat"])
@pytest.mark.parametrize("operation", ["send", "write", "read", "atomic"])
def test_perftest(hosts, operation, measure):
    output = hosts.sh(f"{PAIR} ib_{operation}_{measure} -n 50 -F")
    assert re.search(r"^ \d+ +50 +\d", output, re.M), output


@pytest.mark.parametrize(
    "program",
    [
        "ib_write_bw -s 200 -I 220",
        "ib_send_lat -s 100 -I 220 --no_lock",
        "ib_write_bw -q 2 --no_lock",
        "ib_read_bw -s 4000 --use-null-mr",
        "ib_write_bw -c DC",
        "ib_send_lat -c DC",
        "ib_read_bw -c DC",
        "ib_write_bw --odp",
        "ib_send_bw --odp",
        "ib_read_bw --odp",
    ],
)
def test_perftest_on_the_fast_paths(hosts, program):
    output = hosts.sh(f"{PAIR} {program} -n 50 -F")
    assert re.search(r"^ \d+ +(50|100) +\d", output, re.M), output


@pytest.mark.parametrize("program", ["ibv_rc_pingpong", "ibv_srq_pingpong"])
def test_signed_requests(hosts, program):
    output = hosts.sh(f"MLX5_QP_SIGNATURE=1 MLX5_SRQ_SIGNATURE=1 {PAIR} {program} -c -n 30")
    assert output.count("30 iters in") == 2 and "invalid data" not in output


def test_paths_that_capabilities_open(hosts, probe, record_property):
    record_property("cases", probe(hosts, "HardwarePaths.*"))


def test_ping_over_ipoib(ipoib):
    assert "5008 bytes from" in ipoib.sh("ping -c 3 -i 0.2 -w 60 -s 5000 10.0.0.2")


def test_rping(ipoib):
    output = ipoib.sh(
        """ip netns exec far rping -s -C 5 -S 9000 -V &
        until ip netns exec far rdma resource show cm_id | grep -q LISTEN
        do sleep 0.1; done
        rping -c -a 10.0.0.2 -C 5 -S 9000 -V -v | cut -c-40; wait $!"""
    )
    assert output.count("ping data: rdma-ping-") == 5


@pytest.mark.parametrize(
    "transport, test",
    [("rc_verbs", "put_bw -D zcopy -s 8192"), ("ud_verbs", "am_lat"), ("dc_mlx5", "am_lat")],
)
def test_ucx(hosts, transport, test):
    output = hosts.sh(
        f"""{UCX} -x {transport} -d mlx5_1:1 -t {test} >/tmp/server 2>&1 &
        until grep -q ':3419 .* 0A ' /proc/net/tcp*; do kill -0 $!; sleep 0.1; done
        {UCX} -x {transport} -d mlx5_0:1 -t {test} 127.0.0.1; wait $!"""
    )
    assert re.search(r"^ +50 +\d", output, re.M), output


def test_data_errors_and_events(hosts, probe, record_property):
    record_property("cases", probe(hosts, "Traffic.*:Attributes.*:Regions.*"))


def test_paging_dmabuf_and_device_memory(hosts, probe, record_property):
    record_property("cases", probe(hosts, "Memory/Paging.*:Reaching.*"))


def test_migration_draining_and_dc(hosts, probe, record_property):
    record_property("cases", probe(hosts, "Paths.*"))


def test_mkey_that_firmware_keeps_is_not_called_freed(verbs_guest, driver, probe, record_property):
    record_property("cases", probe(verbs_guest("xdr", driver), "Destroy.Window*:Destroy.Huge*"))


def test_requests_are_checked(verbs_guest, probe, record_property):
    record_property(
        "cases", probe(verbs_guest("xdr", "planar"), "Requests.*:QpTypes.*:Destroy.Each*")
    )


def test_stale_rkey_opens_the_next_mr_only_under_stock(verbs_guest, driver, probe):
    guest = verbs_guest("xdr", driver)
    if guest.is_stock:
        with pytest.raises(AssertionError, match=r"poll_cq\(\).status\s+Which is: 0\n"):
            probe(guest, "Requests.StaleKey*")
    else:
        assert probe(guest, "Requests.StaleKey*") == 1


def test_ports_list_their_planes_protocols_and_qp_types(verbs_guest):
    files = verbs_guest("xdr", "planar").sh(
        f"""rdma dev add smi1 type SMI parent mlx5_0; cd {SYSFS}
        cat mlx5_?/ports/1/planar/* smi1/ports/4/planar/*; rdma dev del smi1"""
    )
    offer = "ib\nRC UC UD XRC_INI XRC_TGT DCI DCT\n"
    assert files == f"up\n4\n{offer}up\n0\n{offer}up\n0\n\n\n"


def test_umr_qp_is_listed_only_with_driver_details(verbs_guest, driver):
    guest = verbs_guest("xdr", driver)
    guest.sh(f"{PAIR} ibv_rc_pingpong -n 1")
    module = "mlx5_ib" if guest.is_stock else "planar_mlx5"
    line = rf"mlx5_0/1 lqpn \d+ type DRIVER subtype REG_UMR state RTS .*comm \[{module}\]"
    assert re.search(line, guest.sh("rdma res show qp -dd"))
    assert "DRIVER" not in guest.sh("rdma res show qp")
    plain, detailed = (
        json.loads(guest.sh(f"rdma -j {flag} res show mlx5_0"))[0]["qp"] for flag in ("", "-dd")
    )
    assert detailed == plain + 1


def test_q_counters_follow_the_traffic(verbs_guest, driver):
    guest, counter = verbs_guest("xdr", driver), "mlx5_1/ports/1/hw_counters/rx_read_requests"
    before = int(guest.read(counter)[0])
    guest.sh(f"{PAIR} ib_read_lat -n 20 -F")
    eventually(lambda: int(guest.read(counter)[0]) == before + 20)
