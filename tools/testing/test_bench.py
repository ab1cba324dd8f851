# SPDX-License-Identifier: GPL-2.0
"""How `make bench` judges and reports. Nothing here is timed."""

import random
from xml.etree import ElementTree

import pytest
from bench import chart, results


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
