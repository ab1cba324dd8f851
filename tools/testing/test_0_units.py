# SPDX-License-Identifier: GPL-2.0
"""The suites below the end-to-end tests. They run first, and count as their cases."""

import json
import re
import subprocess
from xml.etree import ElementTree

from harness import PROJECT, lab, ok, one_line
from lab import builds, kunit_reports, root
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


def test_kunit(record_property, tmp_path):
    files = ("--json", tmp_path / "json", "--junit", tmp_path / "xml")
    done = lab("kunit", "--memory", "512M", *files)  # less memory shortens the search for leaks
    expected = cases_in(PROJECT / "kunit")
    assert len(re.findall(r"^    ok \d+ \w+$", ok(done), re.M)) == expected
    assert done.stdout.startswith("KTAP version 1\n")
    assert f"{expected} passed, 0 failed" in done.stderr
    assert "warning" not in done.stderr
    listed = ok(lab("kunit", "--list")).split()
    assert [name.partition(".")[2] for name in listed] == re.findall(
        r"^    ok \d+ (\w+)$", done.stdout, re.M
    )
    facts = json.loads((tmp_path / "json").read_text())
    assert (facts["passed"], facts["failed"], facts["fault"]) == (expected, 0, None)
    cases = ElementTree.parse(tmp_path / "xml").findall("*/testcase")
    assert [f"{case.get('classname')}.{case.get('name')}" for case in cases] == listed
    record_property("cases", expected)


def test_reports_have_failed_skipped_and_unfinished_cases_and_the_fault(tmp_path):
    ktap = ["KTAP version 1", "1..1", "    # Subtest: s", "    1..4", "    ok 1 good"]
    ktap += ["    # bad: a < b \x1b& c", "    not ok 2 bad", "    ok 3 left # SKIP"]
    cases = kunit_reports.outcomes([("s", name) for name in ("good", "bad", "left", "late")], ktap)
    kunit_reports.write_junit(tmp_path / "xml", cases, "Oops\0")
    found = ElementTree.parse(tmp_path / "xml").findall("*/testcase")
    assert {case.get("name"): case.findtext("failure") for case in found} == {
        "good": None,
        "bad": "# bad: a < b \\x1b& c",
        "left": "",
        "late": kunit_reports.UNFINISHED,
        "verdict": "Oops\\x00",
    }


def test_kunit_that_cannot_start_leaves_no_earlier_verdict(tmp_path):
    (tmp_path / "json").write_text('{"failed": 0}')
    one_line(lab("kunit", "--kernel", "6.12-16k", "--json", tmp_path / "json", "core_gating"))
    facts = json.loads((tmp_path / "json").read_text())
    assert facts["passed"] == 0 < facts["failed"] and "needs --arch arm64" in facts["fault"]


def test_kunit_filter_is_no_kernel_parameter():
    assert "is not a pattern" in one_line(lab("kunit", "x init=/bin/sh"))
