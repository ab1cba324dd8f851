# SPDX-License-Identifier: GPL-2.0
"""planar-lab's command line."""

import argparse
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from . import backports, builds, client, cross, diff, emulator, kunit, once, options, packages
from . import report, resident
from . import root as roots
from .options import Options
from .report import LabError, say
from .streams import Streams, fill_closed, standard_input
from .workbench import Workbench, scratch_directory

Handler = Callable[[Options, argparse.Namespace], int]
EPILOG = """Exit status: the command's own, or 123 for a kernel report or a broken adapter rule,
124 for a time-out, 125 if the lab could not build or start. The manual is docs/lab.md."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LabError(f"{message} (see {self.prog} --help)")


def _run(given: Options, arguments: argparse.Namespace) -> int:
    return once.run(given, arguments.command, Streams(standard_input(), 1, 2))


def _up(given: Options, _: argparse.Namespace) -> int:
    status = resident.up(given)
    if status == 0 and given.gdb:
        with client.attach_debugger(given.name) as gdb:
            gdb.wait()
    return status


def _prepare(given: Options, _: argparse.Namespace) -> int:
    with scratch_directory() as directory, emulator.serve(Workbench(directory, given)):
        say("ready: these options now work offline")
    return 0


def _topology(_: Options, arguments: argparse.Namespace) -> int:
    root = roots.prepare()
    with scratch_directory() as directory:
        builds.tools(root, directory, [builds.SIM])
        try:
            print(emulator.count_topology(root, directory, arguments.file))
        except ValueError as error:
            say(str(error))
            return 1
    return 0


def _build(given: Options, arguments: argparse.Namespace) -> int:
    shares = given.shares()
    root = cross.tools_root(backports.root_for(roots.prepare(), given.kernel), given.arch)
    command = packages.add(root, given.package).sandbox.command(
        arguments.command,
        readable=[share.path for share in shares if not share.writable],
        writable=[share.path for share in shares if share.writable],
        cwd=Path.cwd(),
        env=dict(given.env),
    )
    status = subprocess.run(command, check=False).returncode
    return status if status >= 0 else 128 - status


def _parser() -> Parser:
    parser = Parser(
        prog="planar-lab",
        description="Runs commands in a guest with emulated ConnectX adapters.",
        epilog=EPILOG,
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def add(
        name: str,
        summary: str,
        handler: Handler,
        *groups: Callable[[argparse.ArgumentParser], None],
    ) -> argparse.ArgumentParser:
        each = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        each.set_defaults(handler=handler)
        for group in groups:
            group(each)
        return each

    def with_command(each: argparse.ArgumentParser) -> None:
        each.usage = "%(prog)s [OPTIONS] -- COMMAND..."
        each.set_defaults(takes_command=True)

    everything, named = options.add_all, options.add_name
    add(
        "run", "build what is stale, boot, run a command, power off", _run, everything, with_command
    )
    add("up", "boot a guest that stays", _up, everything)
    add(
        "exec",
        "run a command in that guest",
        lambda given, args: client.execute(given, args.command),
        named,
        options.add_timeout,
        options.add_environment,
        options.add_gdb,
        with_command,
    )
    add(
        "shell",
        "open a shell in it",
        lambda given, _: client.shell(given),
        named,
        options.add_environment,
    )
    add(
        "reload",
        "rebuild what changed and swap its modules",
        lambda given, _: client.reload(given),
        named,
    )
    add("down", "judge it, and power it off", lambda given, _: client.down(given), named)
    each = add(
        "diff",
        "run a command under both drivers, and compare",
        lambda given, args: diff.run(given, args.base_kernel, args.command),
        everything,
        with_command,
    )
    each.add_argument(
        "--base-kernel",
        type=options.kernel,
        metavar="DIR",
        help="compare it with --kernel, under one driver",
    )
    each = add(
        "kunit",
        "run the KUnit suites; KTAP on standard output",
        lambda given, args: kunit.run(given, args.filter),
        options.add_kernel,
        options.add_size,
        options.add_timeout,
        options.add_results,
    )
    each.add_argument(
        "filter", nargs="?", metavar="FILTER", help="part of a name, or a glob SUITE.CASE"
    )
    each.set_defaults(kernel="debug")
    each = add("topology", "check a topology file and count its parts", _topology)
    each.add_argument("file", type=options.input_file, metavar="FILE")
    add("prepare", "download and build all that these options need", _prepare, everything)
    add(
        "build",
        "run a command in the guest's root, at host speed",
        _build,
        options.add_kernel,
        options.add_software,
        with_command,
    )
    return parser


def _dispatch(argv: list[str]) -> int:
    """argparse never sees the command, so its words arrive exactly as typed."""
    split = argv.index("--") if "--" in argv else len(argv)
    arguments, unknown = _parser().parse_known_args(argv[:split])
    arguments.command = argv[split + 1 :]
    takes_command = hasattr(arguments, "takes_command")
    if unknown and (unknown[0].startswith("-") or not takes_command):
        raise LabError(f"unknown option {unknown[0]} (see planar-lab {arguments.action} --help)")
    if takes_command and (unknown or not arguments.command):
        raise LabError(f"give the command after --, as in: planar-lab {arguments.action} -- ibstat")
    if arguments.command and not takes_command:
        raise LabError(f"{arguments.action} takes no command")
    given = Options.given(arguments)
    if given.driver == "none" and (given.sm or given.smi):
        raise LabError("--sm and --smi need a driver")
    if given.partitions is not None and not given.sm:
        raise LabError("--partitions needs --sm")
    return int(arguments.handler(given, arguments))


def main(argv: list[str]) -> int:
    fill_closed()
    report.interrupt_on_signals()
    return report.guarded(lambda: _dispatch(argv))
