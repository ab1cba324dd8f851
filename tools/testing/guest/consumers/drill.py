# SPDX-License-Identifier: GPL-2.0
"""Runs kernel consumers between the first two cards, and prints what each saw, as JSON.

drill.py start|check|FAULT|stop host|target CONSUMER...

The second word is the part that the first card plays. Faults strike that card.
"""

import importlib
import json
import sys
import threading
import time

import adapters
from adapters import FIRST, SECOND
from consumer import WrongData
from faults import FAULTS
from system import until

ROUNDS = 2


class Load(threading.Thread):
    """Keeps a consumer's I/O in flight."""

    def __init__(self, consumer):
        super().__init__(daemon=True)
        self.consumer, self.phase = consumer, "before"
        self.passed = dict.fromkeys(("before", "during", "after"), 0)
        self.errors, self.wrong = set(), []

    def run(self):
        while self.passed["after"] < ROUNDS and not self.wrong:
            phase = self.phase
            try:
                self.consumer.exchange()
            except WrongData as error:
                self.wrong.append(str(error))
            except OSError as error:
                self.errors.add(str(error))
                time.sleep(0.5)
            else:
                if phase == self.phase and phase in self.passed:
                    self.passed[phase] += 1

    def wait_for(self, phase):
        what = f"{type(self.consumer).__name__} works {phase} the fault"
        try:
            until(what, lambda: self.passed[phase] >= ROUNDS or not self.is_alive())
        except RuntimeError as error:
            raise RuntimeError(f"{error}; it saw {self.errors}") from None
        assert self.passed[phase] >= ROUNDS, (what, self.wrong)


def check(consumer):
    """With the counters' growth, and how many connections the consumer has on each adapter."""
    ends = {"host": consumer.host, "target": consumer.target}
    before = {part: adapter.counters() for part, adapter in ends.items()}
    earlier = adapters.connections()  # a consumer may be reconnecting by the time it is asked again
    consumer.check()
    found = [(module, device) for module, device, _ in earlier | adapters.connections()]
    return {
        part: {name: count - before[part][name] for name, count in adapter.counters().items()}
        | {"connections": found.count((module, adapter.name))}
        for (part, adapter), module in zip(ends.items(), consumer.modules)
    }


def owners():
    return {module for module, _, _ in adapters.connections()}


def endure(fault, consumers):
    loads = [Load(each) for each in consumers]

    def enter(phase):
        for load in loads:
            load.phase = phase

    for load in loads:
        load.start()
    for load in loads:
        load.wait_for("before")
    fault.strike()
    enter("during")
    fault.last()
    enter("mending")
    fault.mend()
    adapters.connect()
    for each in consumers if fault.replaces_device else ():
        each.replace(FIRST)
    enter("after")
    for load in loads:
        load.wait_for("after")
    return [
        check(load.consumer) | {"passed": load.passed, "errors": sorted(load.errors)}
        for load in loads
    ]


def main(action, part, *names):
    ends = {"host": (FIRST, SECOND), "target": (SECOND, FIRST)}[part]
    consumers = [getattr(importlib.import_module(name), name.title())(*ends) for name in names]
    if action == "start":
        adapters.connect()
        for each in consumers:
            each.start()
    elif action == "stop":
        for each in consumers:
            each.stop()
        until("only SMC's links are left", lambda: owners() <= {"smc"})
        adapters.disconnect()
    elif action == "check":
        print(json.dumps(dict(zip(names, map(check, consumers)))))
    else:
        print(json.dumps(dict(zip(names, endure(FAULTS[action](FIRST, consumers), consumers)))))


if __name__ == "__main__":
    main(*sys.argv[1:])
