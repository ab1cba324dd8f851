# SPDX-License-Identifier: GPL-2.0
"""`run`: one guest for one command."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from . import cluster, debugger, provision, results
from .options import Options
from .results import Record
from .streams import Streams
from .workbench import Workbench


def run(options: Options, command: Sequence[str], streams: Streams) -> int:
    with results.recorded(options, command) as (bench, record):
        return run_on(bench, record, command, streams)


def run_on(bench: Workbench, record: Record, command: Sequence[str], streams: Streams) -> int:
    options = bench.options
    with cluster.assembled(bench) as hosts:
        record.attach_hosts(hosts.benches)
        hosts.boot_all()
        guest = hosts.guest()
        with contextlib.ExitStack() as stack:
            if options.gdb:
                streams.input = None
                stack.enter_context(debugger.attached(debugger.write_script(guest)))
            status = guest.execute(
                command,
                streams,
                cwd=provision.enter_directory(guest, Path.cwd()),
                env=dict(options.env),
                timeout=options.timeout,
            )
            hosts.judge()
        return record.conclude(status)
