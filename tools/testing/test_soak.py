# SPDX-License-Identifier: GPL-2.0
"""A few minutes of `make soak`."""

import contextlib
import math
import random
import re
import subprocess
from unittest import mock

import pytest
from harness import COVERAGE, PROJECT, ok
from soak import cli, rigs
from soak.runner import Runner
from soak.sweeps import NotInjected
from soak.trial import Budget, Scenario, Trial


def soak(arguments):
    command = ["make", "--silent", "soak", f"SOAK={arguments}"]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, timeout=3600)


@pytest.mark.full
def test_ours_survives_a_sample_of_each_scenario(record_property):
    done = soak(f"--quick --driver planar --guests 1 {' '.join(map(str, COVERAGE))}")
    counts = dict(re.findall(r"^planar +(.*): (\d+) of [1-9]", ok(done), re.M))
    assert list(counts) == [each.title for each in cli.SCENARIOS if cli.is_quick(each)]
    assert "ours failed 0 trials" in done.stderr
    record_property("cases", sum(map(int, counts.values())))


def test_each_run_has_a_seed_of_its_own():
    assert len({cli.parse([]).seed for _ in range(5)}) > 1
    assert cli.parse(["--seed", "7"]).seed == 7


@pytest.mark.parametrize("misses, cell", [(3, "1 of 1; a sample"), (99, "0 of 1; a sample")])
def test_sample_that_injects_nothing_is_drawn_again_and_then_fails(monkeypatch, misses, cell):
    outcomes = [NotInjected] * misses + [None]
    trial = Trial("a step", mock.Mock(side_effect=outcomes))
    scenario = Scenario("Nothing", lambda _, budget: budget.pick([trial] * 2), rigs.INFINIBAND)
    session = mock.Mock(rig=rigs.INFINIBAND, is_spent=False)
    monkeypatch.setattr("soak.session.start", lambda *_: contextlib.nullcontext(session))
    tally = Runner("planar", None).run(scenario, Budget(1, random.Random(), math.inf))
    assert str(tally) == cell and bool(tally.failures) == cell.startswith("0")


def test_unknown_scenario_is_refused():
    done = soak("--only nothing-like-it")
    assert done.returncode != 0 and "no scenario matches 'nothing-like-it'" in done.stderr
