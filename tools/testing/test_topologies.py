# SPDX-License-Identifier: GPL-2.0
"""--topology and `planar-lab topology`. The reader's own cases are in tools/sim/tests."""

import json
import re

import pytest
from harness import NO_MKEY_CACHE, SAMPLES, booted, eventually, fields, lab, ok, one_line

SAMPLE_COUNTS = {
    "ufm-lab-small.topo": "2 switches, 13 adapters, 16 cables",
    "topograph-ndr.topo": "40 switches, 582 adapters, 1114 cables",
    "manpage-2007-lmc.topo": "2 switches, 4 adapters, 7 cables",
    "ibsim-2sw2path4hca2port.net": "2 switches, 2 adapters, 6 cables",
}


def two_level_fabric(path, spines=8, leaves=32, adapters=582):
    """As large as topograph-ndr.topo, in ibsim's form."""
    ports = {f"spine{n}": {} for n in range(spines)} | {f"leaf{n}": {} for n in range(leaves)}
    cables = [(f"leaf{n % leaves}", f"host{n}") for n in range(adapters)]
    cables += [
        (f"leaf{leaf}", f"spine{spine}") for leaf in range(leaves) for spine in range(spines)
    ]
    for one, other in cables:
        here, there = len(ports[one]) + 1, len(ports.setdefault(other, {})) + 1
        ports[one][here], ports[other][there] = f'"{other}"[{there}]', f'"{one}"[{here}]'
    with open(path, "w") as file:
        for name, ends in ports.items():
            print(
                f'{"Hca" if name.startswith("host") else "Switch"} {len(ends)} "{name}"', file=file
            )
            print(
                *(f"[{port}] {end}" for port, end in ends.items()), sep="\n", end="\n\n", file=file
            )
    return path


def test_counts(tmp_path):
    """The public samples are read too, where they lie beside the project."""
    expected = {two_level_fabric(tmp_path / "made up.net"): "40 switches, 582 adapters, 838 cables"}
    expected |= {
        SAMPLES / name: counts for name, counts in SAMPLE_COUNTS.items() if SAMPLES.exists()
    }
    assert {path: ok(lab("topology", path)).strip() for path in expected} == expected


def test_fault_is_named_with_its_line(tmp_path):
    (tmp_path / "cut.net").write_text('Switch 8 "a"\n[1] "b"[1]\n')
    complaint = one_line(lab("topology", "cut.net", cwd=tmp_path), 1)
    assert complaint.startswith("planar-lab: cut.net:2: ") and "cut off" in complaint


def test_file_past_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(1 << 36)
    assert "limit of 256 MiB" in one_line(lab("topology", tmp_path / "huge"), 1)


def test_too_few_adapters_to_replace(tmp_path):
    (tmp_path / "one.net").write_text('Switch 8 "a"\n[1] "b"[1]\nHca 1 "b"\n[1] "a"[1]\n')
    assert "only 1 for them to replace" in one_line(
        lab("run", "--topology", tmp_path / "one.net", "--", "true")
    )


@pytest.fixture
def large(tmp_path):
    sample = SAMPLES / "topograph-ndr.topo"
    return sample if sample.exists() else two_level_fabric(tmp_path / "large.net")


@pytest.mark.full
def test_opensm_and_ibnetdiscover_on_a_large_fabric(driver, large, tmp_path):
    with booted("large", driver, *NO_MKEY_CACHE, "--topology", large, "--sm", "--smi") as guest:
        read_log = "pkill -USR1 opensm; sleep 1; cat /var/log/opensm.log"
        eventually(lambda: "SUBNET UP" in guest.sh(read_log), 600)
        dump = guest.sh("ibnetdiscover -C smi1 -P 1")
        far_lid = re.findall(r"# lid (\d+) lmc", dump)[0]
        assert "PortXmitData" in guest.sh(f"perfquery -C mlx5_0 {far_lid} 1")
        log = guest.sh(read_log)
        ask_plane_2 = "smpquery -C smi1 -P 2 -D portinfo 0,2"
        assert fields(guest.sh(f"{ask_plane_2} 0"))["Lid"] != "0"
        assert fields(guest.sh(f"{ask_plane_2} 1"))["LinkState"] == "Active"
        planes = json.loads(guest.sh("simctl fabric"))["planes"]
    assert [len(plane["switches"]) for plane in planes] == [40] * 4
    assert [line for line in log.splitlines() if " ERR " in line] == []
    lids = [int(lid) for lid in re.findall(r" lid (\d+) lmc", dump)]
    assert 0 not in lids and len(set(lids)) == len(lids) >= 40 + 582
    (tmp_path / "found").write_text(dump)
    found = ok(lab("topology", tmp_path / "found"))
    assert found.startswith("40 switches, 582 adapters") and found == ok(lab("topology", large))
