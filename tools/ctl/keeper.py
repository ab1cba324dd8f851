# SPDX-License-Identifier: GPL-2.0
"""Does the work of an adapter's udev rule on a host without udev, while the rule exists."""

from __future__ import annotations

import contextlib
import os
import sys
import time

from . import choice, records
from .adapters import Adapter
from .system import Failure, output_of

POLL_SECONDS = 0.5


def _take_back(adapter: Adapter) -> None:
    # mlx5_ib must not be unbound in the middle of a change of mode, and devlink waits for its end.
    output_of("devlink", "dev", "show", adapter.devlink)
    with records.changing_drivers():
        if choice.rule_file(adapter).exists() and adapter.driver == "stock":
            try:
                adapter.bind("planar")
            except Failure:
                choice.rule_file(adapter).unlink()  # or each poll would take the device down again
                adapter.bind("stock")


def keep(adapter: Adapter) -> None:
    """A rule that is made afresh has a keeper of its own."""
    with open(choice.rule_file(adapter), "rb") as rule:
        while os.fstat(rule.fileno()).st_nlink:
            with contextlib.suppress(Failure, OSError):  # the function has just gone
                if adapter.driver == "stock":
                    _take_back(adapter)
            time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    keep(Adapter(sys.argv[1]))
