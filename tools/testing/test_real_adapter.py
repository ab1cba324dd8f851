# SPDX-License-Identifier: GPL-2.0
"""xdr beside a real four-plane ConnectX-8. docs/models.md has the values' source.

Addresses are left out, since they belong to one host and its fabric.
"""

import json
import re

import pytest
from harness import DRIVERS, PROJECT, SYSFS, booted, fields

DEVINFO = {
    "fw_ver": "40.47.3576",
    "vendor_id": "0x02c9",
    "vendor_part_id": "4131",
    "hw_ver": "0x0",
    "board_id": "MT_0000001513",
    "phys_port_cnt": "1",
    "max_mr_size": "0xffffffffffffffff",
    "page_size_cap": "0xfffffffffffff000",
    "max_qp": "131072",
    "max_qp_wr": "32768",
    "device_cap_flags": "0x21361c36",
    "max_sge": "30",
    "max_sge_rd": "30",
    "max_cq": "16777216",
    "max_cqe": "4194303",
    "max_mr": "16777216",
    "max_pd": "8388608",
    "max_qp_rd_atom": "16",
    "max_res_rd_atom": "2097152",
    "max_qp_init_rd_atom": "16",
    "atomic_cap": "ATOMIC_HCA (1)",
    "max_mw": "16777216",
    "max_mcast_grp": "2097152",
    "max_mcast_qp_attach": "240",
    "max_total_mcast_qp_attach": "503316480",
    "max_ah": "2147483647",
    "max_srq": "8388608",
    "max_srq_wr": "32767",
    "max_srq_sge": "31",
    "max_pkeys": "128",
    "local_ca_ack_delay": "16",
    "general_odp_caps": "ODP_SUPPORT",
    "rc_odp_caps": "SUPPORT_SEND",
    "uc_odp_caps": "NO SUPPORT",
    "ud_odp_caps": "SUPPORT_SEND",
    "xrc_odp_caps": "SUPPORT_SEND",
    "completion timestamp_mask": "0x7fffffffffffffff",
    "hca_core_clock": "1000000kHZ",
    "max_tso": "0",
    "max_rwq_indirection_tables": "0",
    "max_wq_type_rq": "0",
    "max_cq_count": "65535",
    "max_cq_period": "4095 us",
    "maximum available device memory": "262144Bytes",
    "num_comp_vectors": "63",
    "state": "PORT_ACTIVE (4)",
    "max_mtu": "4096 (5)",
    "active_mtu": "4096 (5)",
    "link_layer": "InfiniBand",
    "max_msg_sz": "0x40000000",
    "port_cap_flags": "0xa351ec48",
    "port_cap_flags2": "0x1c32",
    "max_vl_num": "4 (3)",
    "pkey_tbl_len": "128",
    "gid_tbl_len": "8",
    "subnet_timeout": "18",
    "init_type_reply": "0",
    "active_width": "4X (2)",
    "active_speed": "200.0 Gbps (256)",
    "phys_state": "LINK_UP (5)",
}
UD_IP_CSUM, MANAGED_FLOW_STEERING = 1 << 18, 1 << 29
DEVICE_FILES = {
    "node_type": "1: CA",
    "fw_ver": "40.47.3576",
    "hca_type": "MT4131",
    "board_id": "MT_0000001513",
    "hw_rev": "0",
    "device/vendor": "0x15b3",
    "device/device": "0x1023",
    "device/class": "0x020700",
    "device/subsystem_vendor": "0x15b3",
    "device/subsystem_device": "0x0208",
}
PORT_FILES = {
    "state": "4: ACTIVE",
    "phys_state": "5: LinkUp",
    "sm_sl": "0",
    "lid_mask_count": "0",
    "link_layer": "InfiniBand",
    **{f"gids/{index}": "fe80" + ":0000" * 7 for index in range(1, 8)},
}
PORT_ENTRIES = """cap_mask counters gid_attrs gids has_smi lid lid_mask_count link_layer phys_state
pkeys rate sm_lid sm_sl state""".split()
PARENT_ENTRIES = "cm_rx_duplicates cm_rx_msgs cm_tx_msgs cm_tx_retries hw_counters".split()
COUNTERS = """VL15_dropped excessive_buffer_overrun_errors link_downed link_error_recovery
local_link_integrity_errors multicast_rcv_packets multicast_xmit_packets port_rcv_constraint_errors
port_rcv_data port_rcv_errors port_rcv_packets port_rcv_remote_physical_errors
port_rcv_switch_relay_errors port_xmit_constraint_errors port_xmit_data port_xmit_discards
port_xmit_packets port_xmit_wait symbol_error unicast_rcv_packets unicast_xmit_packets""".split()
HW_COUNTERS = """duplicate_request implied_nak_seq_err lifespan local_ack_timeout_err out_of_buffer
out_of_sequence packet_seq_err req_cqe_error req_cqe_flush_error req_remote_access_errors
req_remote_invalid_request req_rnr_retries_exceeded req_transport_retries_exceeded resp_cqe_error
resp_cqe_flush_error resp_local_length_error resp_remote_access_errors rnr_nak_retry_err
roce_adp_retrans roce_adp_retrans_to roce_slow_restart roce_slow_restart_cnps
roce_slow_restart_trans rx_atomic_requests rx_dct_connect rx_icrc_encapsulated rx_read_requests
rx_write_requests""".split()
DEVICES = pytest.mark.parametrize(
    "device, ports, rate, width, cap_mask",
    [("mlx5_0", 1, "800", "4X", "0xa751ec48"), ("smi1", 4, "200", "1X", "0xa750e848")],
    ids=["parent", "planes"],
)


def listed_in_the_manual():
    page = (PROJECT / "docs/models.md").read_text()
    section = page.partition("\n## Beside a real")[2].partition("\n## ")[0]
    return set(re.findall(r"`([^`]+)`", " ".join(re.findall(r"^\|[^|]*", section, re.M))))


@pytest.fixture(scope="module", params=DRIVERS)
def guest(request):
    """The shared ones have the profile without a key cache, in which mlx5_core lowers max_qp."""
    with booted("real", request.param, "--sm", "--smi") as own:
        own.sh("modprobe ib_cm")
        yield own


def test_ibv_devinfo(guest):
    output = guest.sh("ibv_devinfo -v -d mlx5_0")
    # Of a list below its title, this takes the first entry.
    shown = fields(re.sub(r":\n\s+([A-Z])", r": \1", output))
    differing = {name: shown.get(name) for name in DEVINFO if shown.get(name) != DEVINFO[name]}
    assert set(differing) == listed_in_the_manual() - {"has_smi"}, differing
    lacking = int(DEVINFO["device_cap_flags"], 16) ^ int(shown["device_cap_flags"], 16)
    assert lacking == UD_IP_CSUM | MANAGED_FLOW_STEERING


@DEVICES
def test_ibstat(guest, device, ports, rate, width, cap_mask):
    head, *shown = map(fields, re.split(r"Port \d:", guest.sh(f"ibstat {device}")))
    assert head.items() >= {
        ("CA type", "MT4131"),
        ("Number of ports", str(ports)),
        ("Firmware version", "40.47.3576"),
        ("Hardware version", "0"),
    }
    expected = {
        "State": "Active",
        "Physical state": "LinkUp",
        "Rate": rate,
        "LMC": "0",
        "Capability mask": cap_mask,
        "Link layer": "InfiniBand",
        "Port GUID": head["Node GUID"],
    }
    assert [{name: port[name] for name in expected} for port in shown] == [expected] * ports


@DEVICES
def test_sysfs(guest, device, ports, rate, width, cap_mask):
    of_a_port = PORT_FILES | {"rate": f"{rate} Gb/sec ({width} XDR)", "cap_mask": cap_mask}
    expected = DEVICE_FILES | {
        f"ports/{n + 1}/{name}": value for n in range(ports) for name, value in of_a_port.items()
    }
    assert dict(zip(expected, guest.read(*(f"{device}/{name}" for name in expected)))) == expected

    def entries(directory):
        return set(guest.sh(f"ls {SYSFS}/{device}/ports/{ports}/{directory}").split())

    real = set(PORT_ENTRIES + PARENT_ENTRIES if ports == 1 else PORT_ENTRIES)
    assert entries("") - {"planar"} == real - listed_in_the_manual()
    assert entries("counters") == set(COUNTERS)
    assert ports > 1 or entries("hw_counters") == set(HW_COUNTERS)


def test_devlink_has_the_firmwares_version(guest):
    [info] = json.loads(guest.sh("devlink -j dev info pci/0000:00:08.0"))["info"].values()
    assert info["versions"]["running"]["fw.version"] == "40.47.3576"


@pytest.mark.full
def test_mstflint_refuses_with_a_message():
    with booted("mstflint", "none", "--package", "mstflint") as own:
        done = own.attempt("mstflint -d 00:08.0 query")
    assert 0 < done.returncode < 128 and "-E- " in done.stdout + done.stderr
