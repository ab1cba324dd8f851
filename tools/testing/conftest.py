# SPDX-License-Identifier: GPL-2.0
"""Guests are slow to boot, so each is shared, and a test leaves it as it found it."""

import contextlib
import functools
import re
import subprocess

import pytest

pytest.register_assert_rewrite("harness")

from harness import ADD, DRIVERS, FOR_POLLING, NO_MKEY_CACHE, PROJECT, booted, ok  # noqa: E402
from lab import arch, builds, root  # noqa: E402
from testing.programs import PROBE  # noqa: E402

# Files that share guests run on one worker, one after the other. Any other is a group by itself.
GROUPS = {
    "infiniband": "counters fabric leaf_and_spine plane_links port_events qp_counters refusals "
    "sub_devices",
    "ethernet": "bonding consumers ethernet",
    # Some of these build edited sources, which would outdate what lab_run has prepared.
    "checkouts": "installing lab_resident lab_run manual planarctl",
}

SEEDS = {"xdr": 1, "ndr": 2}

# The one file that `make test` also runs under mlx5_ib.
REFEREED = "test_sub_devices"


def group_of(item):
    name = item.path.stem.removeprefix("test_")
    return next((group for group, files in GROUPS.items() if name in files.split()), name)


def runs_under_stock(item):
    return hasattr(item, "callspec") and "stock" in item.callspec.params.values()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
        if runs_under_stock(item) and item.path.stem != REFEREED:
            item.add_marker(pytest.mark.full)


class Guests(contextlib.ExitStack):
    """Those of one group. Even idle ones cost processor time."""

    group, running = None, None

    def serve(self, group):
        if group != self.group:
            self.close()
            self.group, self.running = group, {}

    def get(self, name, driver, *options):
        if (name, driver) not in self.running:
            self.running[name, driver] = self.enter_context(
                booted(name, driver, *NO_MKEY_CACHE, *options)
            )
        return self.running[name, driver]


@pytest.fixture(scope="session")
def guests():
    with Guests() as running:
        yield running


@pytest.fixture(autouse=True)
def shared_guest(guests, request):
    guests.serve(group_of(request.node))
    return guests.get


@pytest.fixture(params=DRIVERS)
def driver(request):
    return request.param


@pytest.fixture
def xdr(shared_guest, driver):
    """No subnet manager, and no sub-device."""
    guest = shared_guest("xdr", driver)
    yield guest
    guest.sh("simctl fail mlx5_0 none; [ ! -e /sys/class/infiniband/smi1 ] || rdma dev del smi1")


@pytest.fixture
def smi(xdr):
    xdr.sh(ADD)
    return xdr


@pytest.fixture
def fabric(shared_guest, driver):
    """xdr with opensm and smi1."""
    return shared_guest("fabric", driver, "--sm", "--smi")


@pytest.fixture
def planar(shared_guest):
    return shared_guest("xdr", "planar")


@pytest.fixture
def verbs_guest(shared_guest):
    """With opensm, and with UCX, which is too large for everyone's root. Each has its own seed."""
    options = (*FOR_POLLING, "--sm", "--package", "ucx-utils")
    return lambda hardware, driver: shared_guest(
        f"verbs-{hardware}", driver, "--hardware", hardware, "--seed", SEEDS[hardware], *options
    )


@pytest.fixture
def roce_guest(shared_guest):
    return lambda driver: shared_guest("roce", driver, *FOR_POLLING, "--hardware", "roce")


@pytest.fixture
def roce(roce_guest, driver):
    return roce_guest(driver)


@pytest.fixture(scope="session")
def probe(tmp_path_factory):
    """Runs the matching cases of tools/testing/probe in a guest, and returns how many passed."""

    @functools.cache
    def built(architecture):
        directory = tmp_path_factory.mktemp("probe")
        builds.tools(root.prepare(), directory, [PROBE], arch.BY_NAME[architecture])
        return directory / PROBE.name

    def run(guest, cases, environment=""):
        program = guest.installed(built(guest.arch))
        output = guest.sh(f"{environment} {program} --gtest_brief=1 --gtest_filter='{cases}'")
        passed = int(re.search(r"\[  PASSED  \] (\d+) test", output)[1])
        assert passed > 0
        return passed

    return run


@pytest.fixture(scope="session")
def debs(tmp_path_factory):
    """By name. `make deb` fails if lintian has a remark."""
    directory = tmp_path_factory.mktemp("dist")
    command = ["make", "deb", f"DIST={directory}"]
    ok(subprocess.run(command, cwd=PROJECT, capture_output=True, text=True))
    return {path.name.partition("_")[0]: path for path in directory.iterdir()}


def reports(config, *outcomes):
    """None on a worker, which sends them on."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if hasattr(config, "workerinput") or not reporter:
        return []
    return [report for outcome in outcomes for report in reporter.stats.get(outcome, [])]


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    """A skipped test is not a pass."""
    if reports(session.config, "skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    for report in reports(config, "passed", "failed"):
        for name, value in report.user_properties:
            if name == "figure":
                print(value)
    # A test that runs a suite of cases counts as those cases.
    count = sum(
        dict(report.user_properties).get("cases", 1) for report in reports(config, "passed")
    )
    print(f"{count} passed, {len(reports(config, 'failed', 'error', 'skipped'))} failed")
