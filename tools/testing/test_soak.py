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
from lab.report import LabError
from soak import cli, rigs, table
from soak.actor import NotSurvived
from soak.runner import Runner
from soak.tally import Tally, Verdict
from soak.trial import Budget, NotInjected, Scenario, Trial


def soak(arguments):
    command = ["make", "--silent", "soak", f"SOAK={arguments}"]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, timeout=3600)


@pytest.fixture
def session(monkeypatch, tmp_path):
    """Stands in for every guest, and keeps the results out of the manual."""

    def start(rig, *_):
        fake.rig = rig
        return contextlib.nullcontext(fake)

    fake = mock.Mock(is_spent=False)
    fake.guest.script.return_value = ""
    monkeypatch.setattr("soak.session.start", start)
    monkeypatch.setattr(table, "PAGE", tmp_path / "page")
    table.PAGE.write_text(f"{table.HEAD}\n\n")
    return fake


def soak_of(monkeypatch, *steps):
    """Each step is a rig, and what the one trial of its scenario does."""
    scenarios = [
        Scenario(f"Row {number}", lambda *_, run=run: [Trial("a step", run)], rig)
        for number, (rig, run) in enumerate(steps)
    ]
    monkeypatch.setattr(cli, "SCENARIOS", scenarios)
    monkeypatch.setattr(cli, "TITLES", [each.title for each in scenarios])
    return cli.run(["--driver", "planar", "--guests", "1"])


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
def test_sample_that_injects_nothing_is_drawn_again_and_then_fails(session, misses, cell):
    outcomes = [NotInjected] * misses + [None]
    trial = Trial("a step", mock.Mock(side_effect=outcomes))
    scenario = Scenario("Nothing", lambda _, budget: budget.pick([trial] * 2), rigs.INFINIBAND)
    tallies = []
    runner = Runner("planar", None, tallies.append)
    runner.run(scenario, Budget(1, random.Random(), math.inf))
    runner.finish()
    (tally,) = tallies
    assert str(tally) == cell and bool(tally.failures) == cell.startswith("0")


def test_drivers_with_different_commands_get_the_same_steps_and_positions():
    def plan(seed, length):
        budget = Budget(3, random.Random(seed), math.inf, is_compared=True)
        return budget.by_position("abc", lambda step: [(step, nth) for nth in range(length)])

    for seed in range(50):
        few, many = plan(seed, 7), plan(seed, 700)
        assert few == [(step, nth // 100) for step, nth in many]
        assert [nth * 3 // 700 for _, nth in many] in ([0, 1, 2], [0, 0, 2], [0, 1, 1])


def compared(driver, *verdicts, planning=""):
    return Tally("Row", driver, True, [Verdict("planning", planning, False), *verdicts])


def test_table_compares_only_the_trials_that_both_drivers_had(monkeypatch, tmp_path):
    def row_after(*tallies):
        table.update(["Row"], list(tallies))
        return table.PAGE.read_text().splitlines()[2]

    monkeypatch.setattr(table, "PAGE", tmp_path / "page")
    table.PAGE.write_text(f"{table.HEAD}| Row | a | b | c |\n\n")
    good, bad, missed = Verdict("1"), Verdict("2", "oops"), Verdict("3", had_fault=False)
    ours = compared("planar", good, missed, good)
    assert row_after(ours) == "| Row | a | b | c |"
    assert row_after(ours, compared("stock", bad, bad, good)) == "| Row | 2 of 2 | 1 of 2 | c |"
    broken = compared("stock", planning="lockdep")
    assert row_after(ours, broken) == "| Row | 2 of 2 | fails before any fault | c |"
    assert row_after(Tally("Row", "planar", verdicts=[good])).endswith("fault | 1 of 1 |")


def test_row_is_recorded_once_its_guest_was_scanned_for_leaks(monkeypatch, session):
    def look(_):
        seen.append(re.findall(r"\d of \d", table.PAGE.read_text()))

    seen = []
    session.guest.script.side_effect = ['unreferenced object comm "trial-1"', ""]
    steps = [(rig, look) for rig in (rigs.INFINIBAND, rigs.INFINIBAND, rigs.ETHERNET)]
    assert soak_of(monkeypatch, *steps) == 1
    look(session)
    assert seen == [[], [], ["0 of 1", "1 of 1"], ["0 of 1", "1 of 1", "1 of 1"]]


def test_listed_fault_is_named_and_the_driver_is_bound_again(monkeypatch, session, capsys):
    def leak(_):
        session.site = "DEALLOC_UAR"
        raise NotSurvived("firmware objects leaked: uar")

    assert soak_of(monkeypatch, (rigs.INFINIBAND, leak)) == 0
    assert "1 beyond the driver: mlx5_core forgets a UAR" in capsys.readouterr().out
    session.restore.assert_called_once()


LEAK = 'unreferenced object comm "devlink" kmalloc+0x1/0x9 make+0x2/0x8 [{}] add+0x3/0x7 [{}]'


@pytest.mark.parametrize(
    "scan, status",
    [
        ("", 0),
        (LEAK.format("mlx5_core", "planar_mlx5"), 0),
        (LEAK.format("planar_mlx5", "mlx5_core"), 1),
        (LabError("the guest died"), 1),
    ],
)
def test_listed_kernel_report_hides_no_leak_of_ours(monkeypatch, session, scan, status):
    def warn(_):
        session.site = "SET_FLOW_TABLE_ENTRY"
        raise LabError("the kernel reported a fault", "WARNING: at del_hw_fte")

    session.guest.script.side_effect = [scan]
    assert soak_of(monkeypatch, (rigs.INFINIBAND, warn)) == status
    session.guest.script.assert_called_once()


@pytest.mark.parametrize("ends_the_guest", [False, True])
def test_leak_is_shown_once(monkeypatch, session, ends_the_guest):
    shown = []
    monkeypatch.setattr("soak.runner.show", shown.append)
    session.guest.script.return_value = LEAK.format("planar_mlx5", "mlx5_core")
    step = (rigs.INFINIBAND, lambda _: setattr(session, "is_spent", ends_the_guest))
    assert soak_of(monkeypatch, step) == 1
    assert [text.splitlines()[0] for text in shown] == ["a step: memory leaked"]


def test_failure_is_reported_with_the_headline_of_the_kernels_report():
    failure = "the kernel reported a fault\n[ 1.5] before\n[ 1.6] BUG: one\n[ 1.7] WARNING: two"
    assert str(Verdict("a step", failure)) == "a step: the kernel reported a fault: BUG: one"
    assert str(Verdict("a step", "it hung\nin sleep")) == "a step: it hung"


def test_unknown_scenario_is_refused():
    done = soak("--only nothing-like-it")
    assert done.returncode != 0 and "no scenario matches 'nothing-like-it'" in done.stderr


def test_slow_scenario_is_sampled_under_ours_and_never_passes_unrun():
    jobs = cli.plan(cli.parse(["--trials", "1", "--only", "memory flat"]))
    assert [(job.driver, job.budget.is_compared) for job in jobs] == [("planar", False)]
    done = soak("--compare --only flat")
    assert done.returncode != 0 and "too slow to be compared" in done.stderr
