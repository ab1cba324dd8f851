# SPDX-License-Identifier: GPL-2.0
"""Fabrics of several levels: their planes, simctl on their switches, and their pictures."""

import json
import re
import subprocess

import pytest
from harness import GUEST, NO_MKEY_CACHE, booted, eventually, fields, ok
from test_topologies import two_level_fabric

from lab import fabric_graph, packages, root

CHAIN = """
[[switch]]
description = "spine"
[[switch]]
description = "left"
cables = [{ from = 8, switch = "spine", port = 1 }]
[[switch]]
description = "right"
cables = [{ from = 8, switch = "spine", port = 2 }]
[[adapter]]
cables = [{ switch = "left", port = 1 }]
[[adapter]]
cables = [{ switch = "right", port = 1 }]
"""
PINGPONG = f"sh {GUEST}/pair.sh ibv_rc_pingpong -c -n 5"


def links_down(guest):
    planes = json.loads(guest.sh("simctl fabric"))["planes"]
    names = {
        each["guid"]: each["description"]
        for plane in planes
        for each in plane["switches"] + plane["adapters"]
    }
    return [
        (plane["plane"], *sorted(names[end["guid"]] for end in cable["ends"]))
        for plane in planes
        for cable in plane["cables"]
        if not cable["up"]
    ]


@pytest.mark.full
def test_four_planes_of_leaves_and_spines(driver, tmp_path):
    topology = two_level_fabric(tmp_path / "net", spines=2, leaves=2, adapters=4)
    with booted("spines", driver, *NO_MKEY_CACHE, "--topology", topology, "--sm", "--smi") as guest:
        found = guest.sh("ibnetdiscover -C smi1 -P 3")
        lids = dict(re.findall(r'^Switch.*# "(.*) plane 3".* lid (\d+)', found, re.M))
        assert sorted(lids) == ["leaf0", "leaf1", "spine0", "spine1"]
        assert len(re.findall(r"^Ca", found, re.M)) == 3  # the ordinary port is in plane 1 alone

        guest.sh("simctl counter spine1 --plane 3 --port 2 symbol_error 7")
        assert (
            fields(guest.sh(f"perfquery -C mlx5_0 {lids['spine1']} 2"))["SymbolErrorCounter"] == "7"
        )

        state = "smpquery -C smi1 -P 3 -D portinfo 0,3 3"
        guest.sh("simctl link 'leaf0 plane 3' down --port 3")
        assert links_down(guest) == [(3, "leaf0 plane 3", "spine0 plane 3")]
        assert fields(guest.sh(state))["LinkState"] == "Down"
        assert guest.sh("simctl fabric --format dot").count("label=down") == 1
        guest.sh("simctl link spine0 up --port 1 --plane 3")
        assert links_down(guest) == [] and fields(guest.sh(state))["LinkState"] == "Active"

        # Whichever spine carries the traffic, opensm finds the way round it.
        for spine in "spine0", "spine1":
            guest.sh(f"simctl link {spine} down --port 1")
            eventually(
                lambda: guest.attempt(
                    f"ibtracert -C mlx5_1 {guest.lid('mlx5_0')} {guest.lid('mlx5_1')}"
                ).returncode
                == 0
            )
            eventually(lambda: guest.attempt(PINGPONG).returncode == 0, 300)
            guest.sh(f"simctl link {spine} up --port 1")


@pytest.mark.full
def test_cables_between_the_switches_of_a_hardware_file(tmp_path):
    (tmp_path / "chain.toml").write_text(CHAIN)
    with booted("chain", "planar", "--hardware", tmp_path / "chain.toml", "--sm") as guest:
        assert guest.sh(PINGPONG).count("5 iters in") == 2
        guest.sh("simctl link right down --port 8")
        assert links_down(guest) == [(1, "right", "spine")]


def test_simctl_on_a_switch(planar):
    planar.sh("simctl link 'Plane 1' down --port 1 --plane 4")
    assert links_down(planar) == [(4, "lab mlx5_0", "plane 4")]
    planar.sh("simctl link mlx5_0 up --plane 4")
    assert links_down(planar) == []
    for words, cause in {
        "link 'plane 1' down": "is a switch; link and counter take one with --port",
        "link roof down --port 1": 'no switch "roof"',
        "link 'plane 1' down --port 9": "has no port 9: it has 8",
        "link 'plane 1' down --port 8": "has no cable",
        "counter 'plane 1' --port 1 --plane 5 symbol_error 1": "has no mirror in plane 5",
    }.items():
        assert cause in planar.refusal(f"simctl {words}")


@pytest.mark.full
def test_graphviz_shows_any_description_as_text():
    texts = ['a" color="red', "back\\", "\\N &lt; <b>"]
    switches = [{"guid": f"0x{index}", "description": text} for index, text in enumerate(texts)]
    cable = {"ends": [{"guid": "0x0", "port": 1}, {"guid": "0x1", "port": 2}], "up": False}
    picture = fabric_graph.dot(
        {"planes": [dict(plane=1, switches=switches, adapters=[], cables=[cable])]}
    )
    command = packages.add(root.prepare(), ["graphviz"]).sandbox.command(["dot", "-Tjson"])
    drawn = json.loads(ok(subprocess.run(command, input=picture, capture_output=True, text=True)))
    labels = [
        step["text"] for node in drawn["objects"] for step in node["_ldraw_"] if "text" in step
    ]
    assert labels == ["plane 1", *texts] and drawn["edges"][0]["color"] == "red"
