# SPDX-License-Identifier: GPL-2.0
"""--kernel latest and --kernel SERIES, with whatever Debian's backports serves today."""

import re

import pytest
from harness import ONE_CPU, lab, ok

pytestmark = pytest.mark.full


def test_latest_is_newer_and_also_has_the_name_of_its_series():
    release = ok(lab("run", *ONE_CPU, "--kernel", "latest", "--smi", "--", "uname", "-r")).strip()
    series = re.match(r"(\d+)\.(\d+)", release)
    assert (int(series[1]), int(series[2])) > (6, 12)
    headers = ok(lab("build", "--kernel", series[0], "--", "ls", "/usr/src"))
    assert f"linux-headers-{series[0]}." in headers


def test_plain_root_needs_no_kernel_from_backports():
    [release] = ok(lab("build", "--", "ls", "/usr/lib/modules")).split()
    assert release.startswith("6.12.")


def test_series_that_debian_lacks_is_refused_with_the_choices():
    done = lab("prepare", "--kernel", "5.4")
    assert done.returncode == 125
    assert re.search(r"has no Linux 5.4; choose latest or 6.12, \d.*\n$", done.stderr), done.stderr
