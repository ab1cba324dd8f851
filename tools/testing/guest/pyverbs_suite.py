# SPDX-License-Identifier: GPL-2.0
"""Runs in the guest: rdma-core's own tests, unmodified. Prints each one's outcome, as JSON.

pyverbs_suite.py DEVICE [MODULE...]
pyverbs_suite.py DEVICE --one-process    leaves the running and the report to their run_tests.py
"""

import importlib
import json
import os
import signal
import subprocess
import sys
import time
import unittest

UNPACK = "rm -rf /tmp/tests; cp -r /usr/share/doc/rdma-core/tests /tmp; gunzip /tmp/tests/*.gz"
SECONDS_EACH = 300


def run_apart(test):
    """In a process of its own, since a failure can leave objects behind or crash Python."""
    started = time.monotonic()
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        signal.alarm(SECONDS_EACH)
        result = unittest.TestResult()
        unittest.TestSuite([test]).run(result)
        problems = result.errors + result.failures
        outcome = "failed" if problems else "skipped" if result.skipped else "passed"
        reason = "".join(text for _, text in problems + result.skipped)
        os.write(writing, f"{outcome} {reason[-4000:]}".encode())
        os._exit(0)
    os.close(writing)
    status = os.waitpid(child, 0)[1]
    with os.fdopen(reading) as pipe:
        outcome, reason = (f"failed wait status {status}" if status else pipe.read()).split(" ", 1)
    return {"outcome": outcome, "reason": reason, "seconds": round(time.monotonic() - started, 2)}


device, *modules = sys.argv[1:]
report = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
subprocess.run(UNPACK, shell=True, check=True)
if modules == ["--one-process"]:
    os.execv(sys.executable, [sys.executable, "/tmp/tests/run_tests.py", "--dev", device])
sys.path[:0] = ["/tmp", "/tmp/tests"]
sys.argv = ["run_tests.py", "--dev", device]
importlib.import_module("args_parser").parser.parse_args()
tests = importlib.import_module("tests")
outcomes = {
    test.id(): run_apart(test)
    for module in [getattr(tests, name) for name in modules] or tests.__test_modules__
    for suite in unittest.TestLoader().loadTestsFromModule(module)
    for test in suite
}
json.dump(outcomes, report)
report.flush()
