# SPDX-License-Identifier: GPL-2.0
"""Adapters that are not quite xdr's, all in one guest."""

import pytest
from harness import MAD, SYSFS, booted, fields

ADAPTERS = [
    (2, ""),
    (0, "vport.num_port_plane = 1"),
    (2, "capabilities.multiplane_qp_ud = 0"),
    (0, "vport.has_smi = 0"),
    (0, "capabilities.ib_virt = 0\nvport.num_port_plane = 4\ncapabilities.multiplane = 1"),
    (0, 'performance_agent = "host"\nspeed = "HDR"\nwidth = 2'),
    (0, ""),
]


def hardware(path, adapters):
    text = '[[switch]]\ndescription = "plane 1"\nports = 16\n'
    text += "".join(f'[[switch]]\ndescription = "plane {n}"\nports = 16\n' for n in range(2, 10))
    for port, (planes, extra) in enumerate(adapters, 1):
        cables = [f'{{switch = "plane {n + 1}", port = {port}}}' for n in range(max(planes, 1))]
        text += f"[[adapter]]\nplanes = {planes}\ncables = [{', '.join(cables)}]\n{extra}\n"
    path.write_text(text)
    return path


@pytest.fixture
def odd(shared_guest, driver, tmp_path):
    return shared_guest(
        "odd", driver, "--sm", "--hardware", hardware(tmp_path / "odd.toml", ADAPTERS)
    )


def add(parent):
    return f"rdma dev add child type SMI parent {parent}"


def test_two_planes(odd):
    output = odd.sh(
        f"{add('mlx5_0')}; ls {SYSFS}/child/ports; "
        "smpquery -C child -P 2 -D nd 0,2; rdma dev del child"
    )
    assert output.startswith("1\n2\nNode") and output.endswith("plane 2\n")


@pytest.mark.parametrize("device", ["mlx5_1", "mlx5_4"])
def test_plane_count_without_its_capabilities_is_an_ordinary_port(odd, device):
    assert "not supported" in odd.refusal(add(device))
    assert odd.sh(f"{MAD} {device} 1 issm").startswith("/dev/infiniband/issm")
    assert odd.sh(f"smpquery -C {device} -D nodedesc 0,1").endswith("plane 1\n")


def test_planes_without_qp0_have_no_sub_device(odd):
    assert "not supported" in odd.refusal(add("mlx5_2"))


def test_smps_are_refused_without_has_smi(odd):
    assert odd.sh(f"{MAD} mlx5_3 1 register 0") == "registered\n"
    before = odd.stats("mlx5_3")["by_opcode"].get("MAD_IFC")
    odd.refusal("smpquery -C mlx5_3 -D nodedesc 0")
    assert odd.stats("mlx5_3")["by_opcode"].get("MAD_IFC") == before
    outbound = odd.sh(f"{MAD} mlx5_3 1 send 1; {MAD} mlx5_3 1 send 129; {MAD} mlx5_6 1 send 129")
    assert outbound.split() == ["EPERM", "EPERM", "posted"]


def test_adapter_without_ib_virt_is_asked_with_smps(odd):
    files = ["state", "lid", "sm_lid", "gids/0", "pkeys/0", "pkeys/127"]
    state, lid, sm_lid, gid, first, last = odd.read(*(f"mlx5_4/ports/1/{name}" for name in files))
    assert (state, first, last) == ("4: ACTIVE", "0xffff", "0x0000")
    assert gid == "fe80:0000:0000:0000:0a02:c903:00a0:0400" and int(sm_lid, 16) == odd.lid("mlx5_6")
    assert odd.sh(f"smpquery -C mlx5_6 nodedesc {lid}").endswith("lab mlx5_4\n")
    mask = odd.sh(f"exec 3<>$({MAD} mlx5_4 1 issm); cat {SYSFS}/mlx5_4/ports/1/cap_mask")
    assert int(mask, 16) & 2


def test_speed_and_width(odd):
    assert odd.read("mlx5_5/ports/1/rate") == ["100 Gb/sec (2X HDR)"]


def test_perfquery_reaches_the_host_agent(odd):
    query = f"perfquery -C mlx5_6 -t 300 {odd.lid('mlx5_5')} 1"
    odd.sh(f"simctl counter mlx5_5 xmit_octets {2**34 + 400}; simctl counter mlx5_5 symbol_error 9")
    if odd.is_stock:  # its replies lack their header
        odd.refusal(query)
        return
    narrow, wide = fields(odd.sh(query)), fields(odd.sh(f"{query} -x"))
    assert (narrow["PortXmitData"], narrow["SymbolErrorCounter"]) == (str(2**32 - 1), "9")
    assert 2**32 + 100 < int(wide["PortXmitData"]) < 2**32 + 10_000  # the replies count too
    odd.refusal(f"{query} -R")
    assert fields(odd.sh(query))["SymbolErrorCounter"] == "9"


@pytest.mark.full
def test_nine_planes_work_and_sixteen_are_refused(tmp_path):
    """Not under stock, which writes out of bounds at nine."""
    path = hardware(tmp_path / "many.toml", [(9, ""), (2, "vport.num_port_plane = 16")])
    with booted("many", "planar", "--hardware", path) as guest:
        assert guest.sh(f"{add('mlx5_0')}; smpquery -C child -P 9 -D nd 0,9").endswith("plane 9\n")
        assert "not supported" in guest.refusal("rdma dev add other type SMI parent mlx5_1")
        assert "0000:00:09.0: planar: refusing 16 planes" in guest.sh("dmesg")
