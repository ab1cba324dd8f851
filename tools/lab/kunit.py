# SPDX-License-Identifier: GPL-2.0
"""`kunit`: the KUnit suites, in a guest with the debug kernel."""

import fnmatch
import re
from dataclasses import replace

from . import cache, kernels, provision, results
from .console import message
from .options import Options
from .report import LabError, Status, say
from .symbols import Symbolizer

KTAP = re.compile(r" *(KTAP version|\d+\.\.\d+$|(not )?ok \d+|# )|    +\S")
CASE = re.compile(r" +(not )?ok \d+ (.*)")
RUN = f"""
insmod {provision.MODULES}/planar_core.ko
insmod {provision.MODULES}/planar_kunit.ko
rmmod planar_kunit planar_core
"""
# kmemleak reports nothing younger than five seconds, and only what two scans agree on.
SCAN = """
leaks=/sys/kernel/debug/kmemleak
[ -e $leaks ] || exit 0
sleep 5; echo scan >$leaks; echo scan >$leaks; cat $leaks
"""
# Filling ib_mad's usual 512 receives for each port would be most of the suites' time.
SHORT_MAD_QUEUES = ("ib_core.recv_queue_size=64", "ib_core.send_queue_size=64")
PARAMETERS = ("kunit.enable=1", *SHORT_MAD_QUEUES)
DEFAULT_SECONDS = 900


def glob_for(wanted: str) -> str:
    """KUnit's own filter is SUITE or SUITE.CASE. A bare word may also be part of either name."""
    if not re.fullmatch(r"[\w.*?\[\]-]+", wanted, re.ASCII):
        raise LabError(f"{wanted!r} is not a pattern such as core_gating or '*.refuses*'")
    if "." in wanted:
        return wanted
    pattern = wanted if set(wanted) & set("*?[") else f"*{wanted}*"
    suites = re.findall(
        r"^\s+SUITE\((\w+)\)", (cache.PROJECT / "kunit/shim/suites.c").read_text(), re.MULTILINE
    )
    return pattern if fnmatch.filter(suites, pattern) else f"*.{pattern}"


def count(ktap: list[str]) -> tuple[int, int]:
    """Passed and failed cases. One that was skipped, or announced and never seen, has failed."""
    planned = sum(int(match[1]) for line in ktap if (match := re.fullmatch(r" +1\.\.(\d+)", line)))
    passed = sum(
        1
        for line in ktap
        if (case := CASE.fullmatch(line)) and not case[1] and "# SKIP" not in case[2]
    )
    return passed, planned - passed


def run(options: Options, wanted: str | None) -> int:
    parameters = (f"kunit.filter_glob={glob_for(wanted)}",) if wanted else ()
    options = replace(options, driver="kunit", append=options.append + parameters + PARAMETERS)
    with results.recorded(options, ["kunit", wanted or "*"]) as (bench, record):
        if "CONFIG_KUNIT" not in kernels.read_config(bench.kernel.config):
            raise LabError(f"kernel {bench.kernel.release} lacks CONFIG_KUNIT")
        with provision.start(bench) as guest:
            since = len(guest.console.lines)
            try:
                guest.script("running the suites", RUN, timeout=options.timeout or DEFAULT_SECONDS)
                guest.sync_console()
            finally:
                ktap = [
                    line for line in map(message, guest.console.lines[since:]) if KTAP.match(line)
                ]
                print("".join(f"{line}\n" for line in ktap), end="", flush=True)
            guest.judge()
            passed, failed = count(ktap)
            if passed + failed == 0:
                raise LabError(f"no KUnit case matches {wanted!r}")
            if leaks := "" if failed else guest.script("looking for leaks", SCAN):
                raise LabError(
                    "kmemleak found leaks",
                    Symbolizer(bench).explain(leaks.splitlines()),
                    Status.FAULT,
                )
        say(f"kunit: {passed} passed, {failed} failed")
        return record.conclude(1 if failed else 0)
