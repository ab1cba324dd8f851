# SPDX-License-Identifier: GPL-2.0
"""Our firmware commands against mlx5_ib's, and faults planted to see that they are caught."""

import json
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import DRIVERS, GUEST, edit, lab, ok, scratch_copy
from lab import diff, differences

SCENARIOS = {"scenario.sh": ["--sm"], "ethernet_scenario.sh": ["--hardware", "roce-off"]}


def test_no_new_difference_and_no_idle_excuse(tmp_path):
    def compare(name):
        trace = tmp_path / name.removesuffix(".sh")
        done = lab("diff", *SCENARIOS[name], "--trace", trace, "--", "sh", GUEST / name)
        assert "output is the same; firmware commands: 0 new differences" in ok(done)
        assert "exited with status" not in done.stderr
        sides = [differences.read_trace(open(f"{trace}.{side}")) for side in DRIVERS]
        return list(differences.compare(*sides))

    with ThreadPoolExecutor() as pool:
        found = sum(pool.map(compare, SCENARIOS), [])
    accepted = differences.read_accepted(diff.ACCEPTED)
    assert [entry for entry in accepted if not any(map(entry.covers, found))] == []


def test_planted_wrong_plane_is_caught(tmp_path):
    copy = scratch_copy(tmp_path)
    edit(
        copy / "hw/mlx5/qp_states.cpp",
        "plane_index), path_.plane)",
        "plane_index), path_.plane ? 5 - path_.plane : 0)",
    )
    done = lab("diff", "--smi", "--", "true", project=copy, cwd=copy)
    assert done.returncode == 1, done.stderr
    assert (
        "mlx5_0: INIT2RTR_QP QP0: qpc.primary_address_path.plane_index: "
        "stock 1, 2, 3, 4; planar 4, 3, 2, 1\n" in done.stdout
    )


def test_planted_broken_rule_is_named(tmp_path):
    copy = scratch_copy(tmp_path)
    edit(
        copy / "hw/mlx5/qp_states.cpp",
        "plane_index), path_.plane)",
        "plane_index), path_.plane * 2)",
    )
    done = lab("run", "--smi", "--", "true", project=copy, cwd=copy)
    assert done.returncode == 123
    assert "the driver broke a rule (plane): INIT2RTR_QP: there is no plane 6" in done.stderr


def test_planted_use_after_free_is_shown_with_its_line(tmp_path):
    copy = scratch_copy(tmp_path)
    freeing = "    *family = {};\n"
    faulty = (
        f"    Device& child = *family->child;\n{freeing}    planar_sleep_ms(child.is_child());\n"
    )
    line = edit(copy / "core/adapter.cpp", freeing, faulty) + 2
    done = lab(
        "run",
        "--kernel",
        "debug",
        "--smi",
        "--",
        "rdma",
        "dev",
        "del",
        "smi1",
        project=copy,
        cwd=copy,
    )
    assert done.returncode == 123, done.stderr
    assert "BUG: KASAN: slab-use-after-free in planar::" in done.stderr
    frame = rf"planar::Adapter::delete_child\(.*\n(.* at .*\n)*.* at core/adapter.cpp:{line}\n"
    assert re.search(frame, done.stderr), done.stderr
    assert re.search(r"at drivers/infiniband/core/\w+\.c:\d+", done.stderr)


@pytest.mark.parametrize("seed", range(5))
def test_comparison_ignores_numbers_and_addresses_but_no_other_field(seed):
    chance = random.Random(seed)

    def trace(keys):
        for key in keys:
            qpn = chance.randrange(1, 1 << 24)
            fields = {
                "qpc.st": 7,
                "qpc.pd": chance.randrange(1, 99),
                "pas": [chance.getrandbits(40)],
            }
            for opcode, given in (
                ("CREATE_QP", fields),
                ("RST2INIT_QP", {"qpn": qpn, "qpc.q_key": key}),
            ):
                yield json.dumps(
                    {
                        "kind": "command",
                        "adapter": "a",
                        "status": "OK",
                        "opcode": opcode,
                        "in": given,
                        "out": {"qpn": qpn},
                    }
                )

    def compare(one, other):
        return list(
            differences.compare(*(differences.read_trace(trace(keys)) for keys in (one, other)))
        )

    keys = chance.sample(range(1, 1000), 20)
    assert compare(keys, keys) == []
    changed = list(keys)
    changed[chance.randrange(20)] = 1000
    assert [(each.subject, each.field) for each in compare(keys, changed)] == [
        ("RST2INIT_QP QP0", "qpc.q_key")
    ]
