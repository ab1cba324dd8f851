# SPDX-License-Identifier: GPL-2.0
"""Our firmware commands against mlx5_ib's. test_manual plants a difference."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import DRIVERS, GUEST, lab, ok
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
