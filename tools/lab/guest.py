# SPDX-License-Identifier: GPL-2.0
"""A booted guest: runs commands in it, and judges what the kernel and the adapters made of them."""

import contextlib
import functools
import itertools
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from . import processes, qemu, simctl
from .channel import Channel, Job, Kind, words
from .console import Console, message
from .emulator import Attachment
from .relay import TICK_SECONDS, Relay
from .report import LabError, Status, say
from .sandbox import ENVIRONMENT
from .streams import Streams
from .symbols import Symbolizer
from .workbench import Workbench

BOOT_SECONDS = 300
STEP_SECONDS = 300
SILENCE_SECONDS = 60
PING_SECONDS = 5
MAX_VIOLATIONS_SHOWN = 10
DEBUGGER_ATTACHED = "gdb.attached"
# Some programs fail without a word.
NAME_FAILURE = r"""trap '[ $? = 0 ] || printf "\0%s\0" "$BASH_COMMAND"' EXIT; """


class Guest:
    def __init__(
        self,
        bench: Workbench,
        attachment: Attachment,
        machine: "subprocess.Popen[bytes]",
        console: Console,
        channel: Channel,
    ) -> None:
        self.bench = bench
        self.attachment = attachment
        self.emulator, self.host = attachment.emulator, attachment.host
        self.adapters = [each for each in attachment.functions if not each.is_vf]
        self.console = console
        self._machine = machine
        self._channel = channel
        self._marks = itertools.count(1)
        self._pinged = time.monotonic()
        self._death: LabError | None = None

    def charged(self, text: str) -> str:
        return f"host {self.host}: {text}" if self.host else text

    def wait_until_booted(self) -> None:
        deadline = time.monotonic() + BOOT_SECONDS
        while not self._channel.greeted.wait(TICK_SECONDS):
            if self._machine.poll() is None and time.monotonic() < deadline:
                continue
            self.console.wait_for(None, 0, 1)
            if not any("planar-guest: " in line for line in self.console.lines):
                self.raise_faults()
            said = (self.bench.path / "qemu.log").read_text(errors="replace").strip()
            if said and not self.console.lines:
                raise LabError(f"QEMU did not start: {said.splitlines()[-1]}")
            raise LabError(self.charged("the guest did not boot"), self.console.tail(40))

    def _cause_of_death(self) -> str | None:
        """Call this often: it also keeps the guest talking."""
        now = time.monotonic()
        if self.emulator.has_stopped:
            return f"the emulator stopped: {self.emulator.last_words or 'no reason given'}"
        if self.console.is_closed or self._machine.poll() is not None:
            return "the guest died"
        # Silence is nobody's fault if a debugger holds the guest, or if the lab itself was held.
        if self.is_held or now - self._pinged > 4 * PING_SECONDS:
            self._channel.last_heard = now
        if now - self._pinged > PING_SECONDS:
            self._pinged = now
            self._channel.ping()
        if now - self._channel.last_heard > SILENCE_SECONDS:
            return f"the guest has been silent for {SILENCE_SECONDS} seconds"
        return None

    @property
    def is_held(self) -> bool:
        return (self.bench.path / DEBUGGER_ATTACHED).exists()

    @property
    def has_died(self) -> bool:
        return self._death is not None

    def retire(self) -> None:
        """Commands that still run are told why they end, and no later fault is this guest's."""
        self._death = LabError(self.charged("the guest was rebooted"))

    def check_alive(self) -> None:
        """Tells everyone who asks the same story of the guest's death."""
        if not self._death and (cause := self._cause_of_death()):
            self.console.wait_for(None, 0, 1)
            try:
                self.raise_faults()
                status = Status.CANNOT_START if self.emulator.last_words else Status.FAULT
                self._death = LabError(self.charged(cause), self.console.tail(), status)
            except LabError as fault:
                self._death = fault
        if self._death:
            raise self._death

    def _write_file(self, path: str, text: str) -> None:
        with self._channel.job() as job:
            job.send(Kind.WRITE_FILE, words([path, text]))

    def sync_console(self, seconds: float = SILENCE_SECONDS) -> bool:
        """Waits until all that the kernel has logged so far has arrived."""
        mark, since = f"planar-lab: mark {next(self._marks)}", len(self.console.lines)
        self._write_file("/dev/kmsg", f"<9>{mark}\n")
        return self.console.wait_for(mark, since, seconds)

    def raise_faults(self) -> None:
        violations = list(dict.fromkeys(self.emulator.take_violations(self.host)))
        for violation in [each for each in violations if each.allowed][:MAX_VIOLATIONS_SHOWN]:
            say(f"warning: {self.charged(str(violation))}")
        broken = [str(each) for each in violations if not each.allowed][:MAX_VIOLATIONS_SHOWN]
        if report := self.console.take_report():
            detail = "\n".join([*broken, Symbolizer(self.bench).explain(report)])
            raise LabError(self.charged("the kernel reported a fault"), detail, Status.FAULT)
        if broken:
            raise LabError(self.charged(broken[0]), "\n".join(broken[1:]), Status.FAULT)

    def judge(self) -> None:
        """Silence is a failure: only a guest that still answers can pass."""
        self.check_alive()
        answered = self.sync_console()
        self.emulator.sync()
        self.check_alive()
        self.raise_faults()
        if not answered:
            raise LabError(
                self.charged("the guest stopped answering"), self.console.tail(), Status.FAULT
            )

    def time_out(self, seconds: float) -> LabError:
        since = len(self.console.lines)
        self._write_file("/proc/sysrq-trigger", "w")
        self.sync_console(PING_SECONDS)
        self.raise_faults()
        blocked = [
            message(line) for line in self.console.lines[since:] if "planar-lab:" not in line
        ]
        tasks = (
            Symbolizer(self.bench).explain(blocked)
            if any("task:" in line for line in blocked)
            else "no task is blocked in the kernel"
        )
        return LabError(f"timed out after {seconds:g} seconds", tasks, Status.TIMEOUT)

    @contextlib.contextmanager
    def start(
        self,
        argv: Sequence[str],
        cwd: Path = Path("/"),
        env: Mapping[str, str] | None = None,
        terminal_size: str = "",
    ) -> Iterator[Job]:
        variables = [
            f"{name}={value}"
            for name, value in (ENVIRONMENT | {"PWD": str(cwd)} | dict(env or {})).items()
        ]
        with self._channel.job() as job:
            job.send(
                Kind.START, words([terminal_size, str(cwd), str(len(argv)), *argv, *variables])
            )
            yield job

    def execute(
        self,
        argv: Sequence[str],
        streams: Streams,
        *,
        cwd: Path = Path("/"),
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        abandoned: Callable[[], bool] = lambda: False,
    ) -> int:
        """Returns the command's status. `judge` says whether to believe it."""
        started = time.monotonic()
        with self.start(argv, cwd, env, streams.terminal_size()) as job:
            relay = Relay(job, streams)
            try:
                while relay.status is None and not abandoned():
                    if not relay.step():
                        self.check_alive()
                    if timeout and not job.has_exited and time.monotonic() - started > timeout:
                        raise self.time_out(timeout)
            finally:
                if relay.status is None:
                    job.send(Kind.SIGNAL, b"%d" % signal.SIGKILL)
        return 128 + signal.SIGKILL if relay.status is None else relay.status

    def script(
        self, task: str, text: str, *arguments: str | Path, timeout: float = STEP_SECONDS
    ) -> str:
        """One of the lab's own steps. `task` reads like "loading X"."""
        streams = Streams()
        argv = ["bash", "-ec", NAME_FAILURE + text, "bash", *map(str, arguments)]
        status = self.execute(argv, streams, timeout=timeout)
        output = streams.captured.decode(errors="replace")
        if status != 0:
            self.judge()
            before, _, rest = output.partition("\0")
            command, _, after = rest.partition("\0")
            silent = f"{command or 'its shell'} exited with status {status}"
            *earlier, last = (before + after).strip().splitlines() or [silent]
            raise LabError(self.charged(f"{task} failed: {last}"), "\n".join(earlier))
        return output


@contextlib.contextmanager
def _power_on(bench: Workbench, attachment: Attachment) -> Iterator[Guest]:
    """Nothing of a guest is worth keeping, so it ends by having its plug pulled."""
    with contextlib.ExitStack() as stack:
        console, agent = (
            [stack.enter_context(end) for end in socket.socketpair()] for _ in range(2)
        )
        theirs = (console[1].fileno(), agent[1].fileno())
        command = qemu.command(bench, attachment.functions, *theirs)
        with open(bench.path / "qemu.log", "wb") as log:
            machine = stack.enter_context(
                processes.spawn(command, pass_fds=theirs, stdout=log, stderr=log)
            )
        console[1].close()
        agent[1].close()
        channel = Channel(agent[0], functools.partial(simctl.run, attachment))
        guest = Guest(
            bench, attachment, machine, Console(console[0], bench.path / "kernel.log"), channel
        )
        guest.wait_until_booted()
        yield guest


@contextlib.contextmanager
def boot(bench: Workbench, attachment: Attachment) -> Iterator[Guest]:
    """A breakpoint that is really the kernel's stops the second boot too."""
    with contextlib.ExitStack() as stack:
        try:
            guest = stack.enter_context(_power_on(bench, attachment))
        except LabError as error:
            if not qemu.may_have_run_stale_code(bench.options, error.detail):
                raise
            say("the boot stopped at a breakpoint that QEMU may have left, so it starts again")
            guest = stack.enter_context(_power_on(bench, attachment))
        yield guest
