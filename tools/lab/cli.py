# SPDX-License-Identifier: GPL-2.0
"""planar-lab's command line."""

import argparse
import functools
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from . import backports, builds, client, cluster, cross, diff, emulator, kernel_source, kunit, once
from . import options, packages, report, resident, series, trace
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
        with client.attach_debugger(given) as gdb:
            gdb.wait()
    return status


def _prepare(given: Options, _: argparse.Namespace) -> int:
    with scratch_directory() as directory, cluster.assembled(
        Workbench(directory, given.of_first())
    ):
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


def _kunit(given: Options, arguments: argparse.Namespace) -> int:
    if not arguments.list:
        return kunit.run(given, arguments.filter, arguments.json, arguments.junit)
    if arguments.json or arguments.junit:
        raise LabError("--list runs nothing, so it has no results for --json or --junit")
    return kunit.list_cases(arguments.filter)


def _trace(_: Options, arguments: argparse.Namespace) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # a pager may leave early
    lists = [getattr(arguments, name) or [] for name in ("opcode", "kind", "adapter", "qp", "cq")]
    opcode, kind, adapter, qp, cq = lists
    wanted = trace.Filter(opcode, kind, adapter, qp, cq, arguments.failed)
    return trace.show(arguments.file, wanted, arguments.whole)


def _kunit_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "filter", nargs="?", metavar="FILTER", help="part of a name, or a glob SUITE.CASE"
    )
    parser.add_argument("--list", action="store_true", help="name the cases, and run none")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results there")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="likewise, as JUnit's XML")
    parser.set_defaults(kernel="debug")


def _trace_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=options.input_file, metavar="FILE")
    some = functools.partial(parser.add_argument, action="append")
    some("--opcode", metavar="GLOB", help="such as '*_QP' or RDMA_WRITE")
    some("--kind", choices=trace.KINDS)
    some("--adapter", metavar="NAME", help="such as mlx5_0, or b:mlx5_0")
    some(
        "--qp",
        type=options.queue_number,
        metavar="N",
        help="its commands, requests and completions",
    )
    some("--cq", type=options.queue_number, metavar="N")
    parser.add_argument("--failed", action="store_true", help="only errors and broken rules")
    parser.add_argument("--whole", action="store_true", help="do not shorten long values")


def _series_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] MBOX... -- COMMAND..."
    parser.add_argument(
        "mbox", type=Path, nargs="+", metavar="MBOX", help="or a directory of patches"
    )
    parser.add_argument(
        "--base", type=options.directory, metavar="DIR", help="the tree to apply it to"
    )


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
        options.add_host,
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
        options.add_host,
        options.add_environment,
    )
    add(
        "reload",
        "rebuild what changed and swap its modules",
        lambda given, _: client.reload(given),
        named,
        options.add_host,
    )
    add(
        "reboot",
        "pull its plug and boot it again",
        lambda given, _: client.reboot(given),
        named,
        options.add_host,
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
    add(
        "series",
        "run a command after each patch, and print a table",
        lambda given, args: series.run(given, args.mbox, args.base, args.command),
        everything,
        with_command,
        _series_options,
    )
    each = add(
        "source",
        "make a git tree of the guest kernel's source",
        lambda given, args: kernel_source.export(roots.prepare(), given, args.target),
        options.add_kernel,
    )
    each.add_argument("target", type=Path, metavar="DIR")
    add("trace", "print a trace for people", _trace, _trace_options)
    add(
        "kunit",
        "run the KUnit suites; KTAP on standard output",
        _kunit,
        options.add_kernel,
        options.add_size,
        options.add_timeout,
        options.add_results,
        _kunit_options,
    )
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
    drivers = [given.driver, *(given.of(host).driver for host in given.named_hosts)]
    if "none" in drivers and (given.sm or given.smi):
        raise LabError("--sm and --smi need a driver")
    if given.partitions is not None and not given.sm:
        raise LabError("--partitions needs --sm")
    return int(arguments.handler(given, arguments))


def main(argv: list[str]) -> int:
    fill_closed()
    report.interrupt_on_signals()
    return report.guarded(lambda: _dispatch(argv))
