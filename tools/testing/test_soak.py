# SPDX-License-Identifier: GPL-2.0
"""A seeded few minutes of `make soak`."""

import re
import subprocess

from harness import COVERAGE, PROJECT, ok


def soak(arguments):
    command = ["make", "--silent", "soak", f"SOAK={arguments}"]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, timeout=3600)


def test_ours_survives_a_sample_of_each_scenario(record_property):
    done = soak(f"--quick --driver planar --guests 1 {' '.join(map(str, COVERAGE))}")
    counts = re.findall(r"^planar .*: (\d+) of \d+", ok(done), re.M)
    assert len(counts) >= 20 and "ours failed 0 trials" in done.stderr
    record_property("cases", sum(map(int, counts)))


def test_unknown_scenario_is_refused():
    done = soak("--only nothing-like-it")
    assert done.returncode != 0 and "no scenario matches 'nothing-like-it'" in done.stderr
