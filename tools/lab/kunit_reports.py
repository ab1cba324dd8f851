# SPDX-License-Identifier: GPL-2.0
"""KUnit's cases, from the source or from KTAP, and their results as JSON and as JUnit's XML."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from xml.etree import ElementTree

from . import cache
from .report import printable

SUITE = re.compile(r" +# Subtest: (\w+)")
CASE = re.compile(r" +(not )?ok \d+ (\w+)(.*)")
FRAME = re.compile(r" *(KTAP version|\d+\.\.\d+$|# module: )|(not )?ok \d+|# ")
UNFINISHED = "the guest ended before this case did"


@dataclass(frozen=True)
class Case:
    suite: str
    name: str
    passed: bool
    log: str


def suites() -> list[str]:
    text = (cache.PROJECT / "kunit/shim/suites.c").read_text()
    return re.findall(r"^\s+SUITE\((\w+)\)", text, re.MULTILINE)


def written() -> list[tuple[str, str]]:
    """Each suite and case, in the order in which they run."""
    text = "".join(path.read_text() for path in sorted(cache.PROJECT.glob("kunit/*/*.cpp")))
    order = suites()
    found = re.findall(r"^TEST\((\w+),\s+(\w+)\)", text, re.MULTILINE)
    return sorted(
        (each for each in found if each[0] in order), key=lambda each: order.index(each[0])
    )


def outcomes(expected: list[tuple[str, str]], ktap: list[str]) -> list[Case]:
    """One that was skipped, or that never ended, has failed."""
    log: list[str] = []
    seen, suite = {}, ""
    for line in ktap:
        if match := SUITE.fullmatch(line):
            suite = match[1]
        elif match := CASE.fullmatch(line):
            passed = not match[1] and "# SKIP" not in match[3]
            seen[suite, match[2]] = Case(suite, match[2], passed, "\n".join(log))
            log.clear()
        elif not FRAME.match(line):
            log.append(printable(line.strip()))
    return [
        seen.get(key) or Case(*key, False, UNFINISHED) for key in dict.fromkeys([*expected, *seen])
    ]


def write_json(path: Path, cases: list[Case], fault: str) -> None:
    passed = sum(case.passed for case in cases)
    facts = {"format": 1, "passed": passed, "failed": len(cases) - passed, "fault": fault or None}
    path.write_text(json.dumps(facts | {"cases": list(map(asdict, cases))}, indent=2) + "\n")


def write_junit(path: Path, cases: list[Case], fault: str) -> None:
    """A fault is one more case, so that a reader of this file alone sees the run fail."""
    lines = "\n".join(map(printable, fault.splitlines()))
    cases = [*cases, Case("lab", "verdict", False, lines)] if fault else cases
    top = ElementTree.Element("testsuites")
    for name in dict.fromkeys(case.suite for case in cases):
        own = [case for case in cases if case.suite == name]
        counts = {"tests": str(len(own)), "failures": str(sum(not case.passed for case in own))}
        suite = ElementTree.SubElement(top, "testsuite", counts, name=name)
        for case in own:
            element = ElementTree.SubElement(suite, "testcase", classname=name, name=case.name)
            if not case.passed:
                summary = case.log.partition("\n")[0]
                ElementTree.SubElement(element, "failure", message=summary).text = case.log
    ElementTree.indent(top)
    ElementTree.ElementTree(top).write(path, encoding="utf-8", xml_declaration=True)
