# SPDX-License-Identifier: GPL-2.0
"""Our firmware commands against mlx5_ib's. test_manual plants a difference."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import DRIVERS, GUEST, PROJECT, lab, ok
from lab import builds, diff, differences, root
from testing.programs import PROBE


@pytest.mark.full
def test_no_new_difference_and_no_idle_excuse(tmp_path):
    older = tmp_path / "6dx.toml"
    text = (PROJECT / "tools/lab/hardware/roce-off.toml").read_text()
    older.write_text(text.replace("[[adapter]]", '[[adapter]]\nmodel = "connectx-6dx"'))
    builds.tools(root.prepare(), tmp_path, [PROBE])
    scenarios = {
        "xdr": ("--sm", "--", "sh", GUEST / "scenario.sh"),
        "roce": ("--hardware", "roce-off", "--", "sh", GUEST / "ethernet_scenario.sh"),
        "6dx": ("--hardware", older, "--", "sh", GUEST / "ethernet_scenario.sh"),
    }

    def compare(name):
        trace = tmp_path / name
        done = lab(
            "diff", "--dir", tmp_path, "--trace", trace, *scenarios[name], tmp_path / PROBE.name
        )
        assert "output is the same; firmware commands: 0 new differences" in ok(done)
        assert "exited with status" not in done.stderr
        sides = [differences.read_trace(open(f"{trace}.{side}")) for side in DRIVERS]
        return list(differences.compare(*sides))

    with ThreadPoolExecutor(2) as pool:
        found = sum(pool.map(compare, scenarios), [])
    accepted = differences.read_accepted(diff.ACCEPTED)
    assert [entry for entry in accepted if not any(map(entry.covers, found))] == []


@pytest.mark.parametrize("seed", range(5))
def test_comparison_ignores_numbers_and_addresses_but_no_other_field(seed):
    chance = random.Random(seed)

    def trace(qkeys):
        for qkey in qkeys:
            qpn = chance.randrange(1, 1 << 24)
            fields = {
                "qpc.st": 7,
                "qpc.pd": chance.randrange(1, 99),
                "pas": [chance.randrange(1, 1 << 28) << 12],
            }
            for opcode, given in (
                ("CREATE_QP", fields),
                ("RST2INIT_QP", {"qpn": qpn, "qpc.q_key": qkey}),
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
            differences.compare(*(differences.read_trace(trace(qkeys)) for qkeys in (one, other)))
        )

    qkeys = chance.sample(range(1, 1000), 20)
    assert compare(qkeys, qkeys) == []
    changed = list(qkeys)
    changed[chance.randrange(20)] = 1000
    assert [(each.subject, each.field) for each in compare(qkeys, changed)] == [
        ("RST2INIT_QP QP0", "qpc.q_key")
    ]


def queue(opcode, context, pages, **fields):
    given = {f"{context}.{name}": value for name, value in fields.items() if value}
    return opcode, given | {"pas": pages}


def cq(pages, **fields):
    """Of 16 KiB."""
    return queue("CREATE_CQ", "cq_context", pages, log_cq_size=8, **fields)


def rq(pages, **fields):
    return queue("CREATE_RQ", "ctx.wq", pages, log_wq_sz=8, log_wq_stride=6, **fields)


def mkey(pages, log_page_size, start_addr):
    fields = {"access_mode_1_0": 1, "len": 16384, "log_page_size": log_page_size}
    _, given = queue("", "memory_key_mkey_entry", [], start_addr=start_addr, **fields)
    del given["pas"]
    return "CREATE_MKEY", given | {"klm_pas_mtt": "".join(f"{page | 3:016x}" for page in pages)}


SMALL = [0x10000, 0x30000, 0x50000, 0x70000]


@pytest.mark.parametrize(
    "right, other, found",
    [
        (cq(SMALL), cq([0x200000], log_page_size=4, page_offset=8), []),
        (cq(SMALL), cq(SMALL, log_page_size=1), ["too many"]),
        (cq(SMALL), cq([0x200000]), ["too few"]),
        (cq(SMALL), cq([0x11000, 0x30000], log_page_size=1), ["misaligned"]),
        (cq(SMALL), cq([*SMALL, 0x90000], page_offset=1), ["64"]),
        (rq(SMALL), rq([0x200000], log_wq_pg_sz=2), []),
        (rq(SMALL), rq(SMALL, log_wq_pg_sz=2), ["too many"]),
        (mkey(SMALL, 12, 0x7000), mkey([0x200000, 0x400000], 21, 0x1FF000), []),
        (mkey(SMALL, 12, 0x7000), mkey(SMALL, 13, 0x7000), ["too many"]),
        (("NOP", {}), mkey(SMALL, 12, 0x7000), ["sent"]),
        (("NOP", {}), mkey(SMALL, 12, 0x7001), ["sent", "too few"]),
    ],
)
def test_page_sizes_and_offsets_are_compared_by_what_they_mean(right, other, found):
    def trace(opcode, given):
        line = {"kind": "command", "adapter": "a", "status": "OK", "opcode": opcode, "out": {}}
        return differences.read_trace([json.dumps(line | {"in": given})])

    assert [each.after for each in differences.compare(trace(*right), trace(*other))] == found


def test_free_keys_may_come_in_any_order_but_not_in_other_sizes():
    def trace(*sizes):
        line = {
            "kind": "command",
            "adapter": "a",
            "status": "OK",
            "opcode": "CREATE_MKEY",
            "out": {},
        }
        field = differences.IN_ANY_ORDER[1]
        given = ({"memory_key_mkey_entry.free": 1, field: size} for size in sizes)
        return differences.read_trace(json.dumps(line | {"in": each}) for each in given)

    assert list(differences.compare(trace(2, 16, 4), trace(4, 2, 16))) == []
    assert [each.after for each in differences.compare(trace(2, 4), trace(16, 2))] == ["2, 16"]
