# SPDX-License-Identifier: GPL-2.0
"""`kunit`: the KUnit suites, in a guest with the debug kernel."""

import fnmatch
import re
from dataclasses import replace
from pathlib import Path

from . import cluster, kernels, kunit_reports, provision, results
from .console import message
from .options import Options
from .report import LabError, Status, explain, say
from .symbols import Symbolizer

KTAP = re.compile(r" *(KTAP version|\d+\.\.\d+$|(not )?ok \d+|# )|    +\S")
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
    return pattern if fnmatch.filter(kunit_reports.suites(), pattern) else f"*.{pattern}"


def _chosen(wanted: str | None) -> list[tuple[str, str]]:
    suite, _, case = glob_for(wanted or "*").partition(".")
    found = [
        each
        for each in kunit_reports.written()
        if fnmatch.fnmatchcase(each[0], suite) and fnmatch.fnmatchcase(each[1], case or "*")
    ]
    if not found:
        raise LabError(f"no KUnit case matches {wanted!r}")
    return found


def list_cases(wanted: str | None) -> int:
    print("".join(f"{suite}.{case}\n" for suite, case in _chosen(wanted)), end="")
    return 0


def _run(
    options: Options, wanted: str | None, expected: list[tuple[str, str]], ktap: list[str]
) -> int:
    """Whatever happens, `ktap` gets what the kernel has said."""
    parameters = (f"kunit.filter_glob={glob_for(wanted)}",) if wanted else ()
    options = replace(options, driver="kunit", append=options.append + parameters + PARAMETERS)
    with results.recorded(options, ["kunit", wanted or "*"]) as (bench, record):
        if "CONFIG_KUNIT" not in kernels.read_config(bench.kernel.config):
            raise LabError(f"kernel {bench.kernel.release} lacks CONFIG_KUNIT")
        with cluster.one_guest(bench) as guest:
            since = len(guest.console.lines)
            try:
                guest.script("running the suites", RUN, timeout=options.timeout or DEFAULT_SECONDS)
                guest.sync_console()
            finally:
                ktap += filter(KTAP.match, map(message, guest.console.lines[since:]))
                print("".join(f"{line}\n" for line in ktap), end="", flush=True)
            guest.judge()
            verdicts = [case.passed for case in kunit_reports.outcomes(expected, ktap)]
            passed, failed = verdicts.count(True), verdicts.count(False)
            if leaks := "" if failed else guest.script("looking for leaks", SCAN):
                raise LabError(
                    "kmemleak found leaks",
                    Symbolizer(bench).explain(leaks.splitlines()),
                    Status.FAULT,
                )
        say(f"kunit: {passed} passed, {failed} failed")
        return record.conclude(1 if failed else 0)


def run(
    options: Options, wanted: str | None, json: Path | None = None, junit: Path | None = None
) -> int:
    """The files are written first too, so that not even a killed lab leaves an earlier verdict."""
    expected = _chosen(wanted)
    ktap: list[str] = []

    def write(fault: str) -> None:
        cases = kunit_reports.outcomes(expected, ktap)
        for path, writer in (json, kunit_reports.write_json), (junit, kunit_reports.write_junit):
            if path:
                writer(path, cases, fault)

    write("unfinished")
    try:
        status = _run(options, wanted, expected, ktap)
    except BaseException as error:
        failure = explain(error)
        write(f"{failure}\n{failure.detail}".strip())
        raise
    write("")
    return status
