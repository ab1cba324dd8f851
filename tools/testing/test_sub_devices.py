# SPDX-License-Identifier: GPL-2.0
"""Planes and sub-devices. Where the drivers are meant to differ, a test states both results."""

import json

import pytest
from harness import ADD, MAD, SYSFS, fields

IS_SM, IS_SM_DISABLED, IS_CM = 1 << 1, 1 << 10, 1 << 16


def capabilities(guest, port):
    return int(guest.read(f"{port}/cap_mask")[0], 16)


def test_drivers_start_without_a_warning(xdr):
    start = xdr.sh("dmesg --raw").partition("planar-lab: mark")[0].splitlines()
    warnings = [line for line in start if line[:3] in ("<2>", "<3>", "<4>")]
    assert any("mlx5_core" in line for line in start)
    assert [line for line in warnings if "mlx5" in line or "infiniband" in line] == []
    assert xdr.devices() == ["mlx5_0", "mlx5_1"]


def test_child_has_a_port_for_each_plane(smi):
    devices = {each["ifname"]: each for each in json.loads(smi.sh("rdma -j dev"))}
    assert (devices["smi1"]["type"], devices["smi1"]["parent"]) == ("smi", "mlx5_0")
    assert devices["smi1"]["node_guid"] == devices["mlx5_0"]["node_guid"]
    assert [line.strip() for line in smi.sh("rdma link | grep smi1").splitlines()] == [
        f"link smi1/{plane} state INIT physical_state LINK_UP" for plane in range(1, 5)
    ]
    assert smi.read("smi1/ports/*/rate") == ["200 Gb/sec (1X XDR)"] * 4
    assert smi.sh(f"readlink -f {SYSFS}/smi1/device").endswith("0000:00:08.0\n")


def test_each_plane_reaches_its_own_switch(smi):
    for plane in range(1, 5):
        query = f"smpquery -C smi1 -P {plane} -D"
        answers = fields(smi.sh(f"{query} nodedesc 0,{plane}; {query} nodeinfo 0"))
        assert (answers["Node Description"], answers["LocalPort"]) == (f"plane {plane}", str(plane))


def test_tools_find_the_child_through_its_parent(smi):
    assert fields(smi.sh("smpquery -C mlx5_0 -D nodedesc 0,1"))["Node Description"] == "plane 1"


def test_more_smps_than_any_queue_holds(smi):
    assert smi.sh(f"{MAD} smi1 2 flood 1500") == "1500\n"


def test_monitor_reports_child_before_parent(xdr):
    events = xdr.sh(
        f"""stdbuf -oL rdma monitor >/tmp/events & sleep 1
        {ADD}; rdma dev del smi1; {ADD}; {xdr.unload}; sleep 0.5; kill $!; {xdr.load}
        cat /tmp/events"""
    )
    seen = [
        (line.split()[0], line.split()[-1]) for line in events.splitlines() if "mlx5_1" not in line
    ]
    child = [("[REGISTER]", "smi1"), ("[UNREGISTER]", "smi1")]
    assert seen == [*child, *child, ("[UNREGISTER]", "mlx5_0")]


def test_unloading_leaves_no_object_in_the_adapter(smi):
    assert smi.stats()["live_objects"]["qp"] == 6  # QP1, its sender, and a QP0 for each plane
    smi.sh(smi.unload)
    left = [smi.stats(device)["live_objects"] for device in ("mlx5_0", "0000:00:09.0")]
    smi.sh(smi.load)
    for objects in left:
        assert objects.pop("eq") <= 5 and objects.pop("uar") == 1  # mlx5_core's own
        assert set(objects.values()) == {0}


@pytest.mark.parametrize(
    "command, error",
    [
        ("rdma dev add smi2 type SMI parent mlx5_0", "File exists"),
        ("rdma dev add smi2 type SMI parent mlx5_1", "Operation not supported"),
        ("rdma dev add smi2 type SMI parent smi1", "Operation not supported"),
        ("rdma dev del mlx5_0", "Operation not supported"),
        ("setpriv --bounding-set -net_admin rdma dev del smi1", "Operation not permitted"),
    ],
)
def test_refusals(smi, command, error):
    assert error in smi.refusal(command)
    assert smi.devices() == ["mlx5_0", "mlx5_1", "smi1"]


def test_name_in_use(xdr):
    error = xdr.refusal("rdma dev add mlx5_1 type SMI parent mlx5_0")
    stock_says = "Too many open files" if xdr.is_later_stock else "Cannot allocate memory"
    assert (stock_says if xdr.is_stock else "File exists") in error


@pytest.mark.parametrize("name, stock_makes", [("a%d", "a0"), ("a/b", "a!b")])
def test_name_that_is_not_plain(xdr, name, stock_makes):
    command = f"rdma dev add '{name}' type SMI parent mlx5_0"
    if xdr.is_stock:
        xdr.sh(f"{command}; rdma dev del '{stock_makes}'")
    else:
        assert "Invalid argument" in xdr.refusal(command)


@pytest.mark.parametrize("opcode, nth", [("ALLOC_PD", 3), ("CREATE_QP", 3), ("RTR2RTS_QP", 4)])
def test_late_failure_of_an_add(xdr, opcode, nth):
    before = xdr.stats()["live_objects"]
    done = xdr.attempt(f"simctl fail mlx5_0 {opcode} --nth {nth}; {ADD}")
    if xdr.is_stock:  # reports success, with a device that answers nothing
        assert done.returncode == 0
        xdr.refusal("smpquery -C smi1 -P 1 -D nodedesc 0,1")
        xdr.sh("rdma dev del smi1")
    else:
        assert "Input/output error" in done.stderr and "smi1" not in xdr.devices()
    assert xdr.stats()["live_objects"] == before
    assert "plane 4" in xdr.sh(f"{ADD}; smpquery -C smi1 -P 4 -D nodedesc 0,4")


@pytest.mark.parametrize(
    "device, port, qp0, qp1",
    [("mlx5_1", 1, True, True), ("mlx5_0", 1, False, True), ("smi1", 3, True, False)],
)
def test_gating(smi, device, port, qp0, qp1):
    tool = f"{MAD} {device} {port}"
    smi_agent, gsi_agent, issm = smi.sh(
        f"{tool} register 0; {tool} register 1; {tool} issm"
    ).split()
    assert [smi_agent, gsi_agent] == [
        "registered" if has else "EPROTONOSUPPORT" for has in (qp0, qp1)
    ]
    assert (issm != "None") == qp0
    mask = capabilities(smi, f"{device}/ports/{port}")
    assert (bool(mask & IS_SM_DISABLED), bool(mask & IS_CM)) == (not qp0, qp1)


def test_is_sm_follows_the_issm_of_every_plane(smi):
    show = f"cat {SYSFS}/smi1/ports/1/cap_mask"
    masks = smi.sh(
        f"""exec 3<>$({MAD} smi1 1 issm) 4<>$({MAD} smi1 2 issm)
        {show}; cat {SYSFS}/mlx5_0/ports/1/cap_mask
        exec 3>&-; {show}; exec 4>&-; {show}"""
    ).split()
    both_open, parent, one_open, none_open = (bool(int(mask, 16) & IS_SM) for mask in masks)
    assert both_open and not parent and not none_open
    assert one_open == (not smi.is_stock)


def test_is_sm_after_a_delete_with_issm_open(smi):
    smi.sh(f"exec 3<>$({MAD} smi1 1 issm); rdma dev del smi1; exec 3>&-; {ADD}")
    assert bool(capabilities(smi, "smi1/ports/1") & IS_SM) == smi.is_stock
    smi.sh(f": <>$({MAD} smi1 1 issm)")
