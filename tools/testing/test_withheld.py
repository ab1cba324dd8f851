# SPDX-License-Identifier: GPL-2.0
"""docs/models.md lists exactly the capabilities that a driver tests and no model advertises."""

import json
import re
import subprocess
from fnmatch import fnmatchcase

import pytest
from capability_names import KERNEL_DIRECTORIES, named_in
from harness import PROJECT, ok
from lab import builds, debug_kernel, root
from lab.workbench import scratch_directory
from testing.programs import SIM_TESTS
from testing.sources import libmlx5_source


def matching(pattern, names):
    """The page leaves out the structures around a field, unless it needs them."""
    return {name for name in names if fnmatchcase(f".{name}", f"*.{pattern}")}


@pytest.fixture(scope="module")
def listed():
    page = (PROJECT / "docs/models.md").read_text()
    section = page.partition("\n## Withheld capabilities\n")[2].partition("\n## ")[0]
    cells = re.findall(r"^\|[^|]*\|([^|]*)\|$", section, re.MULTILINE)
    return re.findall(r"`([^`]+)`", " ".join(cells))


@pytest.fixture(scope="module")
def tested():
    debian = root.prepare()
    linux = debug_kernel.prepare(debian).parent
    kernel = named_in(*(linux / directory for directory in KERNEL_DIRECTORIES))
    library = named_in(libmlx5_source(debian))
    assert {"cmd_hca_cap.dct", "cmd_hca_cap_2.multiplane", "roce_cap.l3_type"} < kernel
    assert {"cmd_hca_cap.qp_data_in_order", "cmd_hca_cap.umem_uid_0"} < library
    return kernel | library


@pytest.fixture(scope="module")
def advertised():
    debian = root.prepare()
    with scratch_directory() as directory:
        builds.tools(debian, directory, [SIM_TESTS])
        report = directory / "report.json"
        options = ["--gtest_filter=Models.NameWhatTheyAdvertise", f"--gtest_output=json:{report}"]
        argv = [directory / SIM_TESTS.name, *options]
        command = debian.sandbox.command(argv, writable=[directory])
        ok(subprocess.run(command, capture_output=True, text=True, timeout=600))
        [suite] = json.loads(report.read_text())["testsuites"]
    return set(suite["testsuite"][0]["advertised"].split())


def test_each_that_a_driver_tests_is_advertised_or_listed(tested, advertised, listed):
    missing = tested - advertised - {name for each in listed for name in matching(each, tested)}
    assert not missing, f"add these to docs/models.md: {' '.join(sorted(missing))}"


def test_none_that_is_listed_is_advertised(advertised, listed):
    wrong = {each: sorted(names) for each in listed if (names := matching(each, advertised))}
    assert not wrong, f"take these out of docs/models.md: {wrong}"


def test_each_that_is_listed_is_tested_by_a_driver(tested, listed):
    idle = [each for each in listed if not matching(each, tested)]
    assert listed and not idle, f"take these out of docs/models.md: {' '.join(idle)}"
