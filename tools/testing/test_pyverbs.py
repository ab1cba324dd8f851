# SPDX-License-Identifier: GPL-2.0
"""rdma-core's own suite, unmodified and in one process, with mlx5_ib's results as the bar.

There the garbage collector frees objects in any order, such as a UAR before its queues.
"""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import DRIVERS, ETHERNET, GUEST, booted

pytestmark = pytest.mark.full

SET_UP = {
    "ndr": f"sh {GUEST}/ipoib.sh",
    "roce": f"{ETHERNET}; raise eth0 10.1.0.1; within gid mlx5_0 0a01:0001 2",
}
# docs/applications.md says why these can fail under mlx5_ib.
BEYOND_STOCK = re.compile(r"\.test_(dc_atomic|odp_implicit_\w+)$")
RUN = f"echo 32 >/proc/sys/vm/nr_hugepages; sh {GUEST}/pyverbs.sh -v"


def outcomes(driver, hardware):
    options = ("--hardware", hardware, *([] if hardware == "roce" else ["--sm"]))
    with booted("pyverbs", driver, *options) as guest:
        guest.sh(SET_UP[hardware])
        done = guest.lab("exec", "--timeout", 3000, "--", "sh", "-ec", RUN)
    assert done.returncode in (0, 1), done.stderr[-4000:]  # 1 if any of rdma-core's tests failed
    line = r"^test\w+ \((\S+)\).*?(?: \.\.\. |^)(ok$|skipped |FAIL$|ERROR$)"
    found = {name: word.strip() for name, word in re.findall(line, done.stderr, re.M | re.S)}
    assert len(found) == int(re.search(r"^Ran (\d+) tests", done.stderr, re.M)[1])
    return found


def test_ours_fails_none_and_passes_all_that_stock_does(record_property):
    passed = {driver: set() for driver in DRIVERS}
    for hardware in SET_UP:
        with ThreadPoolExecutor() as pool:
            results = dict(zip(DRIVERS, pool.map(outcomes, DRIVERS, [hardware] * 2)))
        for driver, found in results.items():
            counts = dict(Counter(found.values()))
            record_property("figure", f"pyverbs on {hardware} under {driver}: {counts}")
            failed = [name for name in found if found[name] not in ("ok", "skipped")]
            assert [
                each for each in failed if driver != "stock" or not BEYOND_STOCK.search(each)
            ] == []
            passed[driver] |= {(name, hardware) for name in found if found[name] == "ok"}
    assert passed["stock"] <= passed["planar"]
    assert len(dict(passed["stock"])) >= 175
