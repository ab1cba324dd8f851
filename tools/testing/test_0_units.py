# SPDX-License-Identifier: GPL-2.0
"""The suites below the end-to-end tests. They run first, and count as their cases."""

import re
import subprocess

from harness import PROJECT, lab, ok, one_line
from lab import builds, root
from lab.workbench import scratch_directory
from testing.programs import SIM_TESTS


def cases_in(directory):
    return sum(
        len(re.findall(r"^TEST(_F)?\(", path.read_text(), re.M))
        for path in directory.rglob("*.cpp")
    )


def test_emulator(record_property):
    debian = root.prepare()
    with scratch_directory() as directory:
        builds.tools(debian, directory, [SIM_TESTS])
        command = debian.sandbox.command([directory / SIM_TESTS.name, "--gtest_brief=1"])
        output = ok(subprocess.run(command, capture_output=True, text=True, timeout=600))
    expected = cases_in(PROJECT / "tools/sim/tests")
    assert f"[  PASSED  ] {expected} tests." in output
    record_property("cases", expected)


def test_kunit(record_property):
    done = lab("kunit", "--memory", "512M")  # which shortens the search for leaks
    expected = cases_in(PROJECT / "kunit")
    assert len(re.findall(r"^    ok \d+ \w+$", ok(done), re.M)) == expected
    assert done.stdout.startswith("KTAP version 1\n")
    assert f"{expected} passed, 0 failed" in done.stderr
    assert "warning" not in done.stderr
    record_property("cases", expected)


def test_kunit_filter_is_no_kernel_parameter():
    assert "is not a pattern" in one_line(lab("kunit", "x init=/bin/sh"))
