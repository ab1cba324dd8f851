# SPDX-License-Identifier: GPL-2.0
"""Port counters through sysfs, netlink, the wire and node_exporter."""

import json
import re

from harness import SYSFS, fields

ERRORS = """symbol_error link_error_recovery link_downed port_rcv_errors port_xmit_discards
port_rcv_remote_physical_errors port_rcv_switch_relay_errors port_xmit_constraint_errors
port_rcv_constraint_errors local_link_integrity_errors excessive_buffer_overrun_errors
VL15_dropped""".split()


def counters(guest, port):
    lines = guest.sh(f"cd {SYSFS}/{port}/counters; grep '' *").splitlines()
    return {name: int(value) for name, value in (line.split(":") for line in lines)}


def test_every_port_has_all_counters(smi):
    for port in ("mlx5_0/ports/1", "mlx5_1/ports/1", "smi1/ports/1", "smi1/ports/4"):
        assert len(counters(smi, port)) == 21


def test_each_error_counter_is_its_own_file(xdr):
    xdr.sh("; ".join(f"simctl counter mlx5_1 {name} {n}" for n, name in enumerate(ERRORS, 1)))
    found = counters(xdr, "mlx5_1/ports/1")
    assert [found[name] for name in ERRORS] == list(range(1, len(ERRORS) + 1))


def test_narrow_counters_stop_at_all_ones(xdr):
    xdr.sh("simctl counter mlx5_1 symbol_error 70000; simctl counter mlx5_1 link_downed 300")
    found = counters(xdr, "mlx5_1/ports/1")
    assert (found["symbol_error"], found["link_downed"]) == (0xFFFF, 0xFF)


def test_errors_of_a_plane(smi):
    smi.sh("simctl counter mlx5_0 --plane 3 symbol_error 7")
    planes = smi.read("smi1/ports/*/counters/symbol_error")
    asks_for_plane_0 = smi.is_stock and not smi.is_later_stock
    assert planes == (["7"] * 4 if asks_for_plane_0 else ["0", "0", "7", "0"])
    assert smi.read("mlx5_0/ports/1/counters/symbol_error") == ["7"]


def test_data_is_octets_over_four(smi):
    smi.sh(
        "simctl counter mlx5_0 xmit_octets 0; "
        f"simctl counter mlx5_0 --plane 2 xmit_octets {2**34 + 400}"
    )
    assert smi.read("mlx5_0/ports/1/counters/port_xmit_data") == [str(2**32 + 100)]
    assert smi.read("smi1/ports/*/counters/port_xmit_data") == ["0", str(2**32 + 100), "0", "0"]


def test_counters_follow_the_traffic_of_their_plane(smi):
    before = [counters(smi, f"smi1/ports/{plane}") for plane in (3, 4)]
    smi.sh("smpquery -C smi1 -P 3 -D nodedesc 0,3")
    used, idle = (counters(smi, f"smi1/ports/{plane}") for plane in (3, 4))
    grown = {
        name: value - before[0][name] for name, value in used.items() if value != before[0][name]
    }
    words = 2 * (8 + 12 + 8 + 256 + 4) // 4  # it asks for NodeInfo first
    assert grown == {
        "port_xmit_data": words,
        "port_rcv_data": words,
        "port_xmit_packets": 2,
        "port_rcv_packets": 2,
        "unicast_xmit_packets": 2,
        "unicast_rcv_packets": 2,
    }
    assert idle == before[1]


def test_failed_query_is_an_error_and_not_zero(xdr):
    read = f"cat {SYSFS}/mlx5_0/ports/1/counters/symbol_error"
    assert xdr.sh(f"{read}; simctl fail mlx5_0 ACCESS_REG --times 100").strip().isdigit()
    assert xdr.refusal(read).endswith("symbol_error: Invalid argument\n")


def test_hw_counters_and_rdma_statistic(smi):
    names = smi.sh(f"ls {SYSFS}/mlx5_0/ports/1/hw_counters").split()
    assert {"out_of_buffer", "rx_write_requests", "lifespan"} <= set(names)
    assert [name for name in names if name.startswith(("np_", "rp_"))] == []
    assert all(value.isdigit() for value in smi.read("mlx5_0/ports/1/hw_counters/*"))
    (shown,) = json.loads(smi.sh("rdma -j statistic show link mlx5_0/1"))
    assert set(shown) - {"ifname", "port", "ifindex"} == set(names) - {"lifespan"}
    smi.refusal(f"ls {SYSFS}/smi1/ports/1/hw_counters")


def test_icrc_errors_are_those_of_every_plane(fabric):
    fabric.sh(
        """simctl counter mlx5_0 rx_icrc_encapsulated 5000000000
        simctl counter mlx5_0 --plane 4 rx_icrc_encapsulated 4"""
    )
    assert fabric.read("mlx5_?/ports/1/hw_counters/rx_icrc_encapsulated") == ["5000000004", "0"]


def test_perfquery_and_ibqueryerrors(fabric):
    query = f"perfquery -C mlx5_0 {fabric.lid('mlx5_1')} 1"
    fabric.sh(f"simctl counter mlx5_1 symbol_error 12; simctl counter mlx5_1 rcv_octets {2**36}")
    narrow, wide = fields(fabric.sh(query)), fields(fabric.sh(f"{query} -x"))
    assert (narrow["SymbolErrorCounter"], narrow["PortRcvData"]) == ("12", str(2**32 - 1))
    assert 2**34 < int(wide["PortRcvData"]) < 2**34 + 100_000
    report = fabric.attempt("ibqueryerrors -C mlx5_1").stdout
    assert (
        re.search(r'"lab mlx5_1"\n.*\[SymbolErrorCounter == 12 ', report)
        and "3 nodes checked" in report
    )
    assert fields(fabric.sh(f"{query} -R; {query}"))["SymbolErrorCounter"] == "0"


def test_extended_counters_stay_exact_where_narrow_ones_stop(fabric):
    fabric.sh(
        f"simctl counter mlx5_1 symbol_error 70000; simctl counter mlx5_1 port_xmit_wait {2**33}"
    )
    query = f"perfquery -C mlx5_0 -x {fabric.lid('mlx5_1')} 1"
    wide = fields(fabric.sh(query))
    assert (wide["SymbolErrorCounter"], wide["PortXmitWait"]) == ("70000", str(2**33))
    cleared = fields(fabric.sh(f"{query} -R; {query}"))
    assert (cleared["SymbolErrorCounter"], cleared["PortXmitWait"]) == ("0", "0")


def test_error_details(fabric):
    names = "port_xmit_discards port_inactive_discards port_rcv_errors port_malformed_packet_errors"
    fabric.sh(f"for name in {names}; do simctl counter mlx5_1 $name 5; done")
    query = f"perfquery -C mlx5_0 {fabric.lid('mlx5_1')} 1"
    details = fields(fabric.sh(f"{query} --xmtdisc; {query} --rcverr"))
    assert {name for name, value in details.items() if value == "5"} == {
        "PortInactiveDiscards",
        "PortMalformedPktErrors",
    }
    report = fabric.attempt("ibqueryerrors -C mlx5_1 --details --clear-errors 2>&1").stdout
    assert "[PortRcvErrors == 5 " in report and "fail" not in report.lower()


def test_perfquery_reads_and_clears_one_plane(fabric):
    fabric.sh("for n in 1 2 3 4; do simctl counter mlx5_0 --plane $n symbol_error ${n}0; done")
    query = f"perfquery -C mlx5_1 {fabric.lid('mlx5_0')}"
    assert fields(fabric.sh(f"{query} 1 -r"))["SymbolErrorCounter"] == "10"
    assert fields(fabric.sh(f"{query} 3"))["SymbolErrorCounter"] == "30"
    assert fabric.read("mlx5_0/ports/1/counters/symbol_error") == ["90"]
    fabric.sh("simctl counter mlx5_0 symbol_error 0")


def test_node_exporter_reads_every_port(fabric):
    metrics = fabric.sh(
        """prometheus-node-exporter --collector.disable-defaults --collector.infiniband \
            --web.listen-address=127.0.0.1:9100 2>/tmp/exporter &
        until grep -q Listening /tmp/exporter; do sleep 0.2; done
        bash -c 'exec 3<>/dev/tcp/127.0.0.1/9100
            printf "GET /metrics HTTP/1.0\\r\\n\\r\\n" >&3; cat <&3'
        kill $!; cat /tmp/exporter"""
    )
    assert (
        'node_scrape_collector_success{collector="infiniband"} 1' in metrics
        and "level=ERROR" not in metrics
    )
    ports = re.findall(
        r'^node_infiniband_port_data_transmitted_bytes_total\{device="(\w+)",port="(\d)"',
        metrics,
        re.M,
    )
    assert ports == [("mlx5_0", "1"), ("mlx5_1", "1"), *(("smi1", plane) for plane in "1234")]
