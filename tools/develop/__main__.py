# SPDX-License-Identifier: GPL-2.0
import sys
from pathlib import Path

from bench import cli as bench
from lab import report
from soak import cli as soak

from . import compile_commands, coverage, deb, fuzz, lint, mutate, suites

ACTIONS = {
    "test": lambda: suites.run(sys.argv[2:], is_full=False),
    "test-full": lambda: suites.run(sys.argv[2:], is_full=True),
    "lint": lint.check,
    "format": lint.reformat,
    "soak": lambda: soak.run(sys.argv[2:]),
    "mutate": lambda: mutate.run(sys.argv[2:]),
    "coverage": coverage.run,
    "deb": lambda: deb.build(Path(sys.argv[2])),
    "bench": lambda: bench.run(sys.argv[2:]),
    "fuzz": lambda: fuzz.run(sys.argv[2]),
    "compile-commands": compile_commands.write,
}

report.interrupt_on_signals()
sys.exit(report.guarded(ACTIONS[sys.argv[1]]))
