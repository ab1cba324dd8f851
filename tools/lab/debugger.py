# SPDX-License-Identifier: GPL-2.0
"""--gdb: the root's gdb, attached to QEMU, with the symbols of every loaded module."""

import contextlib
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from . import cache, cross, qemu
from . import root as roots
from .arch import BY_NAME
from .guest import DEBUGGER_ATTACHED, Guest
from .report import LabError, say

SCRIPT = "gdb.script"
ARCH = "gdb.arch"  # `exec --gdb` does not know the guest's options
SECTIONS = (
    'cd /sys/module; grep -r "" ib_*/sections mlx5_*/sections planar_*/sections 2>/dev/null || true'
)


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'


def write_script(guest: Guest) -> list[Path]:
    """Returns the guest's directory, then those that gdb needs to read."""
    bench = guest.bench
    sections: dict[str, dict[str, str]] = defaultdict(dict)
    for line in guest.script("finding the modules", SECTIONS).splitlines():
        path, _, address = line.rpartition(":")
        sections[Path(path).parts[0]][Path(path).name] = address
    lines = [
        "set confirm off",
        "set pagination off",
        f"set architecture {bench.options.arch.gdb[1]}",
        f"directory {_quoted(cache.PROJECT)}",
    ]
    if kernel := bench.symbol_file(None):
        lines.append(f"file {_quoted(kernel)}")
    for module, addresses in sections.items():
        if file := bench.symbol_file(module):
            placed = " ".join(
                f"-s {name} {address}"
                for name, address in addresses.items()
                if name.startswith((".text", ".data", ".rodata", ".bss"))
            )
            lines.append(
                f'python gdb.execute({f"add-symbol-file {_quoted(file)} {placed}"!r}, '
                "to_string=True)"
            )
    lines += [f"target remote {qemu.GDB_SOCKET}", f"shell touch {DEBUGGER_ATTACHED}"]
    (bench.path / ARCH).write_text(bench.options.arch.name)
    (bench.path / SCRIPT).write_text("\n".join(lines) + "\n")
    return [
        bench.path,
        *bench.kernel.trees,
    ]


@contextlib.contextmanager
def attached(paths: list[Path]) -> Iterator["subprocess.Popen[bytes]"]:
    """The guest stands still from here until the user continues it. gdb has the terminal."""
    directory, *readable = paths
    marker = directory / DEBUGGER_ATTACHED
    arch = BY_NAME[(directory / ARCH).read_text()]
    argv = [arch.gdb[0], "--quiet", "--nx", "--command", SCRIPT]
    command = cross.tools_root(roots.prepare(), arch).sandbox.command(
        argv, readable=readable, writable=[directory], cwd=directory
    )
    say("the guest is stopped: set breakpoints, then type continue")
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is now gdb's
    with subprocess.Popen(command, stdout=sys.stderr) as gdb:
        try:
            while not marker.exists():
                if gdb.poll() is not None and not marker.exists():
                    raise LabError("gdb could not attach to the guest")
                time.sleep(0.05)
            yield gdb
        finally:
            gdb.terminate()
            marker.unlink(missing_ok=True)
            signal.signal(signal.SIGINT, usual)
