# SPDX-License-Identifier: GPL-2.0
"""planarctl capture, and the twins that the lab makes of its files."""

import re
import tomllib

import pytest
from ctl import firmware
from harness import NO_MKEY_CACHE, SYSFS, booted, lab, ok
from lab import kernels, root

CAPTURE = "planarctl capture"
# Each differs from its model, so that a twin which ignored its capture would show.
PLANES = """
planes = 2
speed = "XDR"
width = 2
cables = [{ switch = "a", port = 1 }, { switch = "b", port = 1 }]
firmware = "40.45.0012"
board_id = 'OEM_"7"'
subsystem_vendor = 0x1028
capabilities.log_max_cq = 20
capabilities.xrc = 0
vport.grh_required = 1
"""
ETHERNET = """
model = "connectx-6dx"
link = "ethernet"
cables = []
capabilities.max_lso_cap = 17
[[adapter]]
link = "ethernet"
function = "second"
roce = false
cables = []
"""
ORIGINAL = """
[[switch]]
description = "a"
[[switch]]
description = "b"
[[adapter]]
description = "secret-host"
guid = "0xb83fd20300c0ffee"
"""


def saved(path, text):
    path.write_text(text)
    return path


def boot(driver, path):
    return booted(path.stem, driver, *NO_MKEY_CACHE, "--cpus", 1, "--hardware", path)


def layout(header, name):
    """Only for a layout that holds no other."""
    body = re.search(rf"struct mlx5_ifc_{name}_bits {{(.*?)\n}};", header, re.DOTALL)[1]
    offset, fields = 0, {}
    for field, bits in re.findall(r"u8\s+(\w+)\[(\w+)\]", body):
        fields[field] = (offset, int(bits, 0))
        offset += int(bits, 0)
    return fields


def test_fields_lie_where_the_kernel_has_them():
    header = (kernels.debian(root.prepare()).mlx5_headers / "mlx5_ifc.h").read_text()
    for name, place in firmware.FIELDS.items():
        structure, field = name.split(".")
        assert layout(header, structure)[field] == place, name


@pytest.mark.full
@pytest.mark.parametrize("adapter", [PLANES, ETHERNET], ids=["planes", "ethernet"])
def test_round_trip(driver, adapter, tmp_path):
    shown = f"""cd {SYSFS}/mlx5_0; cat fw_ver board_id device/subsystem_vendor ports/1/link_layer
        ibv_devinfo -v -d mlx5_0 | grep -E 'vendor_part_id|max_cq:|XRC'"""
    with boot(driver, saved(tmp_path / "original.toml", ORIGINAL + adapter)) as guest:
        before = guest.stats()["by_opcode"]
        captured = guest.sh(f"{CAPTURE} mlx5_0")
        sent = {name for name, n in guest.stats()["by_opcode"].items() if n != before.get(name)}
        original = guest.sh(shown)
    assert "QUERY_HCA_CAP" in sent and all(re.match("QUERY_|ACCESS_REG", each) for each in sent)
    assert not re.search("c0ffee|b83f|secret", re.sub(r"\s", "", captured))
    assert len(tomllib.loads(captured)["adapter"]) == adapter.count("cables") + 1
    with boot(driver, saved(tmp_path / "twin.toml", captured)) as twin:
        assert twin.sh(f"{CAPTURE} mlx5_0") == captured
        assert twin.sh(shown) == original


@pytest.mark.full
def test_twin_of_an_adapter_that_can_do_everything_works(xdr, tmp_path):
    captured = xdr.sh(f"{CAPTURE} mlx5_0")
    [general, *_] = tomllib.loads(captured)["adapter"][0]["capture"]
    everything = bytearray(b"\xff" * 4096)
    everything[firmware.FIELDS["cmd_hca_cap.port_type"][0] // 8] = 0xFC
    path = saved(tmp_path / "all.toml", captured.replace(general["current"], everything.hex(), 1))
    options = (*NO_MKEY_CACHE, "--cpus", 1, "--hardware", path, "--sm", "--smi")
    script = "smpquery -C smi1 -P 3 -D nodedesc 0,3; ibv_devinfo -v -d mlx5_0"
    done = lab("run", "--driver", xdr.driver, *options, "--", "sh", "-ec", script)
    assert "plane 3\n" in ok(done) and re.search(r"max_cq:\s+16777216\n", done.stdout)
    [lacking] = re.findall("mlx5_.: of its capture, the twin lacks (.*)", done.stderr)
    assert {"fpga", "sho", "log_max_cq=31 (the twin has 24)"} <= set(lacking.split(", "))


@pytest.mark.full
def test_no_rdma_driver_is_needed_and_obstacles_are_named(xdr):
    captured = xdr.sh(f"{CAPTURE} mlx5_0")
    alone = f"{xdr.unload}; trap '{xdr.load}' EXIT; {CAPTURE} 00:08.0"
    assert xdr.sh(alone) == captured
    hidden = f"unshare --mount sh -c 'umount /sys/kernel/debug; {CAPTURE} mlx5_0'"
    assert "run: mount -t debugfs" in xdr.refusal(hidden)
    assert "capture needs root" in xdr.refusal(f"setpriv --reuid 1000 {CAPTURE} mlx5_0")
    failed = xdr.refusal(f"simctl fail mlx5_0 QUERY_HCA_CAP; {CAPTURE} mlx5_0")
    assert failed.startswith("planarctl: 0000:00:08.0 did not give its capabilities of type 0x00")
