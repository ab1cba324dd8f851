# SPDX-License-Identifier: GPL-2.0
"""rdma-core's own suite, unmodified, with mlx5_ib's results as the bar."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import DRIVERS, GUEST, booted, ok


def outcomes(driver):
    with booted("pyverbs", driver, "--sm") as guest:
        guest.sh(f"sh {GUEST}/ipoib.sh; echo 32 >/proc/sys/vm/nr_hugepages")
        done = guest.lab(
            "exec", "--timeout", 3000, "--", "python3", GUEST / "pyverbs_suite.py", "mlx5_0"
        )
        return json.loads(ok(done))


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
