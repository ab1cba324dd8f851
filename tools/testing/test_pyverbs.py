# SPDX-License-Identifier: GPL-2.0
"""rdma-core's own suite, unmodified, with mlx5_ib's results as the bar."""

import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import DRIVERS, GUEST, booted, ok

pytestmark = pytest.mark.full


def run_suite(driver, hardware, *words):
    with booted("pyverbs", driver, "--sm", "--hardware", hardware) as guest:
        guest.sh(f"sh {GUEST}/ipoib.sh; echo 32 >/proc/sys/vm/nr_hugepages")
        command = ("python3", GUEST / "pyverbs_suite.py", "mlx5_0", *words)
        return guest.lab("exec", "--timeout", 3000, "--", *command)


def outcomes(driver):
    return json.loads(ok(run_suite(driver, "xdr")))


def test_all_that_passes_under_stock_passes_under_ours(record_property):
    with ThreadPoolExecutor() as pool:
        stock, ours = pool.map(outcomes, DRIVERS)
    for driver, results in zip(DRIVERS, (stock, ours)):
        counts = Counter(each["outcome"] for each in results.values())
        summary = ", ".join(f"{counts[each]} {each}" for each in ("passed", "skipped", "failed"))
        record_property("figure", f"pyverbs under {driver}: {summary}")
    lost = {
        name: ours[name]["reason"]
        for name, result in stock.items()
        if result["outcome"] == "passed" and ours[name]["outcome"] != "passed"
    }
    assert lost == {}
    assert sum(each["outcome"] == "passed" for each in ours.values()) >= 90


def test_one_process_breaks_no_rule(driver):
    """There the garbage collector frees objects in any order, such as a UAR before its queues."""
    done = run_suite(driver, "ndr", "--one-process")
    assert done.returncode in (0, 1), done.stderr[-4000:]  # 1 if any of rdma-core's tests failed
    assert int(re.search(r"^Ran (\d+) tests", done.stderr, re.M)[1]) >= 300
