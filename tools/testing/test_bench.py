# SPDX-License-Identifier: GPL-2.0
"""How `make bench` judges and reports. Nothing here is timed."""

import random
from xml.etree import ElementTree

import pytest
from bench import allocations, chart, contender, instructions, results
from lab.options import Options
from lab.provision import NO_MKEYS_IN_ADVANCE


def compared(ours, theirs, factor=3):
    return results.of_values("A <b> & c", factor, "s", {"ours": ours, "theirs": theirs})


@pytest.mark.parametrize(
    "ours, theirs, verdict",
    [
        ([1], [3], "met"),
        ([1], [2.9], "MISSED"),
        ([0.8, 0.9, 1, 1.1, 1.2], [2.4, 2.6, 2.8, 3, 3.2], "within the spread"),
        ([0.1, 1, 1, 1, 1], [2, 2, 2, 2, 90], "MISSED"),
    ],
)
def test_verdict_goes_by_quartiles(ours, theirs, verdict):
    assert compared(ours, theirs).verdict("theirs") == verdict


def test_slower_work_never_gets_a_better_verdict():
    chance, order = random.Random(1), ["MISSED", "within the spread", "met"]
    for _ in range(500):
        ours, theirs = ([chance.uniform(1, most) for _ in range(7)] for most in (2, 9))
        slower = [each + chance.random() for each in ours]
        before, after = (compared(each, theirs).verdict("theirs") for each in (ours, slower))
        assert order.index(after) <= order.index(before)


def test_table_json_and_chart_tell_the_same():
    comparison = compared([0.001, 0.002, 0.003], [0.004] * 3)
    row = [cell.strip() for cell in results.table([comparison]).splitlines()[2].split("|")]
    assert row[1:-1] == ["A <b> & c", "2 ms ±25%", "4 ms ±0%", "2 (MISSED)", "3"]
    assert comparison.as_json()["ratios"] == {"theirs": 2}
    assert "A <b> & c" in ElementTree.fromstring(chart.draw([comparison])).itertext()


def test_instructions_are_taken_once_and_named_by_their_function(tmp_path):
    symbols = instructions.Symbols("10 T first\n30 t a::b (anonymous)\t[planar_mlx5]\n20 t second")
    (tmp_path / instructions.FILE).write_text("16 3\n31 4\n50 5\n16 1\n")
    named = symbols.by_function(instructions.take(tmp_path))
    assert named == {"first": 8, "a::b (anonymous) [planar_mlx5]": 5}
    assert not instructions.take(tmp_path)


def test_memory_is_the_drivers_if_it_asked_and_nobody_freed_it():
    def event(text, *frames):
        return "".join(f" => {each}\n" for each in frames) + text + "\n"

    ours, kernel = "make+0x1/0x2 [planar_mlx5]", "__kmalloc+0x1/0x2"
    kmalloc = "kmalloc: call_site=x ptr={} bytes_req=9 bytes_alloc={} gfp_flags=GFP_KERNEL".format
    pages = "mm_page_alloc: page=ff pfn={} order=1 migratetype=0".format
    trace = [
        event(kmalloc("a1", 16), kernel, ours),
        event(kmalloc("a2", 32), kernel, "mlx5_db_alloc+0x1/0x2 [mlx5_core]", ours),
        event(kmalloc("a3", 64), kernel, "ib_mad_port_open+0x1/0x2 [ib_core]", ours),
        event(kmalloc("a4", 128), kernel, ours),
        event("kfree: call_site=x ptr=a4"),
        event(pages("0x1"), "alloc_pages+0x1/0x2", ours),
        event(pages("0x3"), "allocate_slab+0x1/0x2", ours),
    ]
    assert allocations.held("".join(trace)) == {"make": 16 + 32 + 8192}


@pytest.mark.full
def test_counts_of_the_same_work_agree():
    with contender.start(Options(append=(NO_MKEYS_IN_ADVANCE,)), is_counting=True) as guest:
        guest.actor.do("open mlx5_0", "make pd", "reg-mr 4096", "destroy")
        few, many = (guest.timed("reg-mr 4096 , destroy", times) for times in (50, 200))
        functions = instructions.Symbols(guest.sh(instructions.LIST_SYMBOLS)).by_function
    assert few.commands == many.commands == 0 and min(few.doorbells, many.doorbells) >= 2
    counts = [functions(each.instructions)["ib_umem_get [ib_uverbs]"] for each in (few, many)]
    assert counts[0] == pytest.approx(counts[1]) and counts[0] > 10
