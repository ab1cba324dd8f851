# SPDX-License-Identifier: GPL-2.0
"""Debian's opensm and diagnostic tools on xdr."""

import errno
import re

import pytest
from harness import ADD, NO_MKEY_CACHE, SYSFS, booted, eventually, fields

PARENT_GUID, MANAGER_GUID = "0a02c90300a00000", "0a02c90300a00100"

WRONG_CURRENT_STATE = """
from pyverbs import cq, device, enums, pd, pyverbs_error, qp

context = device.Context(name="mlx5_0")
queue = cq.CQ(context, 4)
pair = qp.QP(pd.PD(context), qp.QPInitAttr(enums.IBV_QPT_UD, scq=queue, rcq=queue))
pair.to_init(qp.QPAttr(port_num=1))
for claimed in enums.IBV_QPS_RTR, enums.IBV_QPS_RTS, enums.IBV_QPS_SQD, enums.IBV_QPS_SQE:
    mask = enums.IBV_QP_STATE | enums.IBV_QP_CUR_STATE
    mask |= enums.IBV_QP_SQ_PSN if claimed == enums.IBV_QPS_RTR else 0
    try:
        pair.modify(qp.QPAttr(enums.IBV_QPS_RTS, claimed), mask)
    except pyverbs_error.PyverbsRDMAError as error:
        print(error.error_code)
print("INIT" if pair.query(enums.IBV_QP_STATE)[0].qp_state == enums.IBV_QPS_INIT else "moved")
"""
HEAR_STRAYS = """
import os, pathlib, select, subprocess
from pyverbs import cq, device, enums, pd, qp

context = device.Context(name="mlx5_0")
domain, queue = pd.PD(context), cq.CQ(context, 64)
types = (enums.IBV_QPT_UD, enums.IBV_QPT_RAW_PACKET, enums.IBV_QPT_RC, enums.IBV_QPT_RAW_PACKET)
pairs = [qp.QP(domain, qp.QPInitAttr(each, scq=queue, rcq=queue, cap=qp.QPCap())) for each in types]
links = [link for link in pathlib.Path("/proc/self/fd").iterdir() if link.is_symlink()]
files = [int(link.name) for link in links if "infinibandevent" in os.readlink(link)]
subprocess.run(["simctl", "stray", "mlx5_0"], check=True)
print(len(files), "listening,", len(select.select(files, [], [], 2)[0]), "heard")
"""
# Without libibumad: the description of the switch at each port of the device "wide".
ASK_EVERY_SWITCH = """
import fcntl, os, pathlib, struct

nodes = pathlib.Path("/sys/class/infiniband_mad").glob("umad*")
ours = [node for node in nodes if (node / "ibdev").read_text().strip() == "wide"]
header = struct.pack("=5I", 0, 0, 5000, 0, 0) + struct.pack(">IIH26x", 0, 0, 0xFFFF)
smp = struct.pack(">4BH2BQH6x8x2H92x", 1, 0x81, 1, 1, 0, 0, 1, 7, 0x10, 0xFFFF, 0xFFFF)
for port, name in sorted((int((node / "port").read_text()), node.name) for node in ours):
    umad = os.open(f"/dev/infiniband/{name}", os.O_RDWR)
    fcntl.ioctl(umad, 0xC01C1B01, bytearray(28))
    os.write(umad, header + smp + bytes([0, port]).ljust(128, bytes(1)))
    print(os.read(umad, 512)[len(header) :][64:128].rstrip(bytes(1)).decode())
"""


def switch_lid(guest):
    return int(fields(guest.sh("smpquery -C mlx5_1 -D portinfo 0,1 0"))["Lid"])


def test_opensm_brings_every_port_up_without_an_error(fabric):
    assert fabric.read("*/ports/*/state") == ["4: ACTIVE"] * 6
    assert len(set(fabric.read("mlx5_0/ports/1/lid", "smi1/ports/*/lid"))) == 1
    assert 0 != fabric.lid("mlx5_0") != fabric.lid("mlx5_1")
    log = fabric.sh("pkill -USR1 opensm; sleep 0.5; cat /var/log/opensm.log")
    assert "SUBNET UP" in log and "ERR" not in log


@pytest.mark.full
def test_ndr(driver):
    with booted("ndr", driver, *NO_MKEY_CACHE, "--hardware", "ndr", "--sm") as guest:
        assert guest.read("*/ports/1/rate") == ["400 Gb/sec (4X NDR)"] * 2
        assert guest.sh(f"smpquery -C mlx5_0 nodedesc {guest.lid('mlx5_1')}").endswith(
            "lab mlx5_1\n"
        )
        control = "ibportstate -C mlx5_1 -D 0,1 1"
        guest.sh(f"{control} width 1; {control} reset")
        eventually(lambda: guest.read("mlx5_0/ports/1/rate") == ["100 Gb/sec (1X NDR)"])
        assert fields(guest.sh(f"{control} query"))["LinkWidthActive"] == "1X"


@pytest.mark.full
def test_limited_member_reaches_the_subnet_administrator(driver):
    with booted("limited", driver, *NO_MKEY_CACHE, "--hardware", "ndr") as guest:
        guest.sh(
            f"""echo 'Default=0x7fff: ALL=limited, SELF=full;' >/tmp/partitions
            opensm --daemon -P /tmp/partitions --guid 0x{MANAGER_GUID} >/dev/null"""
        )
        guest.wait_until_active()
        assert guest.read("mlx5_[01]/ports/1/pkeys/0") == ["0x7fff", "0xffff"]
        assert "lab mlx5_1" in guest.sh("saquery -C mlx5_0 -N")
        assert "PortXmitData" in guest.sh(f"perfquery -C mlx5_0 {guest.lid('mlx5_1')} 1")


@pytest.mark.full
def test_libibumad_opens_nine_planes_and_the_kernel_serves_fifteen(tmp_path):
    """Not under stock, which writes out of bounds at nine."""
    text = "".join(f'[[switch]]\ndescription = "plane {n}"\n' for n in range(1, 16))
    for port, planes in enumerate((9, 10, 15), 1):
        cables = ", ".join(f'{{switch = "plane {n + 1}", port = {port}}}' for n in range(planes))
        text += f"[[adapter]]\nplanes = {planes}\ncables = [{cables}]\n"
    (tmp_path / "many.toml").write_text(text)
    with booted("planes", "planar", "--cpus", 1, "--hardware", tmp_path / "many.toml") as guest:
        guest.sh(ADD)
        assert guest.sh("smpquery -C smi1 -P 9 -D nodedesc 0,9").endswith("plane 9\n")
        assert fields(guest.sh("ibstat smi1"))["Number of ports"] == "9"
        for parent, planes in ("mlx5_1", 10), ("mlx5_2", 15):
            guest.sh(f"rdma dev add wide type SMI parent {parent}")
            switches = guest.sh(f"python3 -S - <<'END'{ASK_EVERY_SWITCH}END").splitlines()
            assert switches == [f"plane {n + 1}" for n in range(planes)]
            assert "stat of IB device 'wide' failed" in guest.sh("ibstat wide 2>&1")
            assert "Failed to open" in guest.refusal("smpquery -C wide -P 1 -D nodedesc 0,1")
            assert guest.sh("smpquery -C smi1 -P 9 -D nodedesc 0,9").endswith("plane 9\n")
            guest.sh("rdma dev del wide")


@pytest.mark.full
def test_stray_event_reaches_no_queue_that_only_shares_its_number():
    """Not under stock, which oopses at a completion for a QP that it does not know."""
    with booted("strays", "planar", "--cpus", 1, "--hardware", "roce") as guest:
        assert guest.sh(f"python3 - <<'END'{HEAR_STRAYS}END") == "1 listening, 0 heard\n"


@pytest.mark.full
def test_wrong_current_state_is_the_programs_mistake(fabric):
    """The emulator refuses each step, and blames no driver for passing it on."""
    before = fabric.stats()["by_opcode"].get("RTS2RTS_QP", 0)
    output = fabric.sh(f"python3 - <<'END'{WRONG_CURRENT_STATE}END")
    assert output.split() == [str(errno.EINVAL)] * 4 + ["INIT"]
    assert fabric.stats()["by_opcode"]["RTS2RTS_QP"] == before + 1


@pytest.mark.full
def test_crash_soon_after_a_recovery_is_recovered_from(driver):
    with booted("crashes", driver, *NO_MKEY_CACHE, "--hardware", "ndr") as guest:
        for crashes in 1, 2, 3:
            guest.sh("simctl crash mlx5_0")
            eventually(lambda: guest.sh("dmesg").count("health recovery succeeded") == crashes, 120)
            assert guest.devices() == ["mlx5_0", "mlx5_1"]


def test_ibstat(fabric):
    port = fields(fabric.sh("ibstat mlx5_0"))
    expected = {
        "CA type": "MT4131",
        "Firmware version": "40.47.3576",
        "State": "Active",
        "Rate": "800",
        "Base lid": str(fabric.lid("mlx5_0")),
        "SM lid": str(fabric.lid("mlx5_1")),
        "Port GUID": f"0x{PARENT_GUID}",
    }
    assert {name: port[name] for name in expected} == expected


def test_smpquery_by_lid_stays_in_its_plane(fabric):
    lid = switch_lid(fabric)
    assert fabric.sh(f"smpquery -C smi1 -P 3 nodedesc {lid}").endswith("plane 3\n")
    assert (
        fields(fabric.sh(f"smpquery -C mlx5_1 nodeinfo {fabric.lid('mlx5_0')}"))["Guid"]
        == f"0x{PARENT_GUID}"
    )
    assert fabric.sh(f"smpquery -C mlx5_1 -c nodedesc {lid} 0,1").endswith("lab mlx5_0\n")


def test_each_planes_switch_counts_its_own_packets(fabric):
    lid = fields(fabric.sh("smpquery -C smi1 -P 3 -D portinfo 0,3 0"))["Lid"]
    assert int(lid) not in (0, switch_lid(fabric))

    def received_after(plane):
        ask = f"smpquery -C smi1 -P {plane} -D nodedesc 0,{plane} >/dev/null"
        return int(fields(fabric.sh(f"{ask}; perfquery -C mlx5_0 {lid} 1"))["PortRcvPkts"])

    first, idle, used = map(received_after, (1, 1, 3))
    assert used - idle == idle - first + 2  # smpquery asks for NodeInfo first


def test_m_key_guards_the_port_from_all_but_its_own_driver(xdr):
    control, ask = "ibportstate -C mlx5_1 -D 0 1", "smpquery -C mlx5_1 -t 100 -D portinfo 0"
    xdr.sh(f"{control} mkey 0x1234 mkeyprot 2")
    try:
        xdr.refusal(ask)
        assert int(fields(xdr.sh(f"{ask} -y 0x1234"))["MkeyViolations"]) > 0
        assert xdr.read("mlx5_1/ports/1/phys_state") == ["5: LinkUp"]
    finally:
        xdr.sh(f"{control} -y 0x1234 mkey 0 mkeyprot 0")
    assert fields(xdr.sh(ask))["ProtectBits"] == "0"


def test_switch_says_at_once_that_it_lacks_a_class(fabric):
    refusal = fabric.refusal(f"vendstat -C mlx5_1 -e -N {switch_lid(fabric)}")
    assert "error status 0xc" in refusal


def test_sminfo(fabric):
    answer = fabric.sh("sminfo -C smi1 -P 1")
    assert (
        f"sm lid {fabric.lid('mlx5_1')} sm guid 0x{MANAGER_GUID[1:]}" in answer
        and "SMINFO_MASTER" in answer
    )


@pytest.mark.parametrize("plane", [1, 2, 3, 4])
def test_ibnetdiscover(fabric, plane):
    dump = fabric.sh(f"ibnetdiscover -C smi1 -P {plane}")
    assert re.findall(r'^Switch.*# "(.*?)"', dump, re.M) == [f"plane {plane}"]
    assert len(re.findall(r"^Ca", dump, re.M)) == (2 if plane == 1 else 1)
    assert re.search(rf'^\[1\]\t"H-{PARENT_GUID}"\[{plane}\].* 1xXDR$', dump, re.M)


def test_iblinkinfo(fabric):
    links = fabric.sh("iblinkinfo -C mlx5_1 --switches-only")
    assert re.search(r'1\[  \] ==\( 1X +212.5 Gbps Active/  LinkUp\).*"lab mlx5_0"', links)
    assert re.search(r'2\[  \] ==\( 4X +106.25 Gbps Active/  LinkUp\).*"lab mlx5_1"', links)
    assert links.count("Down/ Polling") == 6


def test_ibportstate_disables_one_plane(fabric):
    control = "ibportstate -C mlx5_1 -D 0,1 1"
    assert fields(fabric.sh(f"{control} query"))["LinkState"] == "Active"
    fabric.sh(f"{control} disable")
    assert fields(fabric.sh(f"{control} query"))["PhysLinkState"] == "Disabled"
    assert fabric.sh("smpquery -C smi1 -P 2 -D nodedesc 0,2").endswith("plane 2\n")
    fabric.sh(f"{control} enable")
    eventually(lambda: fields(fabric.sh(f"{control} query"))["LinkState"] == "Active")


def test_ibroute_and_ibtracert(fabric):
    parent, manager = fabric.lid("mlx5_0"), fabric.lid("mlx5_1")
    table = fabric.sh(f"ibroute -C mlx5_1 {switch_lid(fabric)}")
    assert f"{parent:#06x} 001" in table and f"{manager:#06x} 002" in table
    route = fabric.sh(f"ibtracert -C mlx5_1 {manager} {parent}")
    assert re.findall(r'"(.*)"', route) == ["lab mlx5_1", "plane 1", "lab mlx5_0", "lab mlx5_0"]


def test_saquery(fabric):
    records = fabric.sh("saquery -C mlx5_0 NR")
    assert sorted(re.findall(r"NodeDescription\.+(.*)", records)) == [
        "lab mlx5_0",
        "lab mlx5_1",
        "plane 1",
    ]
    path = fabric.sh(
        f"saquery -C mlx5_0 --src-to-dst {fabric.lid('mlx5_0')}:{fabric.lid('mlx5_1')}"
    )
    assert re.search(r"dgid\.+fe80::a02:c903:a0:100\n", path)


def test_ibping(fabric):
    output = fabric.sh(
        f"ibping -S -C mlx5_1 & sleep 2; ibping -C mlx5_0 -f -c 600 {fabric.lid('mlx5_1')}; kill $!"
    )
    assert "600 packets transmitted, 600 received" in output


def test_node_description_reaches_the_fabric(fabric):
    lid = fabric.lid("mlx5_0")
    fabric.sh(f"printf 'rack 7' >{SYSFS}/mlx5_0/node_desc")
    assert fabric.sh(f"smpquery -C mlx5_1 nodedesc {lid}").endswith("rack 7\n")
    eventually(lambda: "rack 7" in fabric.sh(f"saquery -C mlx5_1 NR {lid}"))  # by its trap
    assert fabric.read("smi1/node_desc") == ["lab mlx5_0" if fabric.is_stock else "rack 7"]
    fabric.sh(f"printf 'lab mlx5_0' >{SYSFS}/mlx5_0/node_desc")
