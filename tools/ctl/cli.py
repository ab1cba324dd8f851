# SPDX-License-Identifier: GPL-2.0
"""planarctl's command line."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path

from . import adapters, capture, check, layout, records, selftest, status, switching, trying
from .adapters import DRIVERS, Adapter
from .system import Failure, run, say

TRY_FAILED = 125  # the others are the command's


def _named_or_all(given: argparse.Namespace) -> list[Adapter]:
    return [adapters.find(given.device)] if given.device else adapters.everyone()


def _to_switch(given: argparse.Namespace) -> Adapter:
    adapter = adapters.find(given.device)
    if given.device in [each.name for each in adapter.sub_devices]:
        raise Failure(
            f"{given.device} is a sub-device; to switch all of its adapter, name {adapter}"
        )
    return adapter


def _check(given: argparse.Namespace) -> int:
    chosen = _named_or_all(given)
    obstacles = check.obstacles(chosen)
    for each in obstacles:
        print(f"{each.what}\n    remedy: {each.remedy}")
    if not obstacles:
        print("nothing stands in Planar's way")
    if not chosen:
        say("mlx5_core drives no adapter on this host")
    return 1 if obstacles else 0


def _status(given: argparse.Namespace) -> int:
    described = [status.describe(each) for each in _named_or_all(given)]
    if given.json:
        print(json.dumps(described, indent=1))
    else:
        print(status.table(described) if described else "mlx5_core drives no adapter on this host")
    return 0


def _capture(given: argparse.Namespace) -> int:
    print(capture.hardware_file(adapters.find(given.device)))
    return 0


def _use(given: argparse.Namespace) -> int:
    with trying.signals_noted():
        switching.use(_to_switch(given), given.driver, given.force)
    return 0


def _try(given: argparse.Namespace) -> int:
    return trying.run(_to_switch(given), given.command, given.force)


def _recorded(name: str) -> Adapter:
    """The device may have lost its name, or be gone."""
    for adapter in records.waiting():
        if adapters.canonical(name) == adapter.address or records.load(adapter).layout.name == name:
            return adapter
    return adapters.find(name)


def _restore(given: argparse.Namespace) -> int:
    chosen = [_recorded(given.device)] if given.device else records.waiting()
    failures = 0
    with trying.signals_noted():
        for adapter in chosen:
            try:
                switching.restore(adapter)
            except Failure as failure:
                say(str(failure))
                failures += 1
    if not chosen:
        say("there is nothing to restore")
    return 1 if failures else 0


def _selftest(given: argparse.Namespace) -> int:
    return selftest.run(_to_switch(given), given.report, given.force)


def _smi(given: argparse.Namespace) -> int:
    for adapter in _named_or_all(given):
        if adapter.is_multi_plane and not adapter.sub_devices:
            taken = {device.name for each in adapters.everyone() for device in each.devices}
            name = layout.sub_device_name(str(adapter), taken)
            run("rdma", "dev", "add", name, "type", "SMI", "parent", adapter)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="planarctl",
        description="Tries Planar on this host's adapters, and gives them back as they were.",
        epilog="DEVICE is an RDMA device's name, a PCI address, or a subfunction's name.",
    )
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def add(
        name: str,
        handler: Callable[[argparse.Namespace], int],
        summary: str,
        switches: bool = False,
    ) -> argparse.ArgumentParser:
        each = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        each.set_defaults(handler=handler)
        if name == "use":
            each.add_argument("driver", choices=DRIVERS)
        each.add_argument(
            "device", metavar="DEVICE", nargs=None if switches or name == "capture" else "?"
        )
        if switches:
            each.add_argument("--force", action="store_true", help="even if it is in use")
        return each

    add("check", _check, "name what stands in Planar's way; changes nothing")
    each = add(
        "status", _status, "each adapter's driver and QP types, and its planes' links and errors"
    )
    each.add_argument("--json", action="store_true")
    add("capture", _capture, "print a hardware file for the adapter's twin; changes nothing")
    add("use", _use, "switch one adapter's driver, until the next reboot", switches=True)
    each = add("try", _try, "run a command with the adapter under Planar", switches=True)
    each.usage = "%(prog)s [--force] DEVICE -- COMMAND..."
    add("restore", _restore, "finish what a planarctl that was killed left undone")
    each = add("selftest", _selftest, "run safe checks under Planar, and report", switches=True)
    each.add_argument("--report", type=Path, metavar="FILE", help="default: in this directory")
    add("smi", _smi, "give each multi-plane adapter a sub-device, if it has none")
    return parser


def main(argv: list[str]) -> int:
    split = argv.index("--") if "--" in argv else len(argv)
    parser = _parser()
    given, unknown = parser.parse_known_args(argv[:split])
    given.command = argv[split + 1 :]
    if given.action == "try" and not given.command:
        parser.error("give the command after --, as in: planarctl try mlx5_0 -- ibstat")
    if stray := unknown or (given.command if given.action != "try" else []):
        parser.error(f"unrecognized arguments: {' '.join(stray)}")
    try:
        if given.action not in ("check", "status") and os.geteuid() != 0:
            raise Failure(f"{given.action} needs root")
        return int(given.handler(given))
    except Failure as failure:
        say(str(failure))
    except OSError as error:
        say(
            f"{error.filename}: {error.strerror}"
            if error.filename
            else error.strerror or str(error)
        )
    except KeyboardInterrupt:
        return 130
    return TRY_FAILED if given.action == "try" else 1
