# SPDX-License-Identifier: GPL-2.0
"""`up`: the process that keeps guests, and serves the requests of `client`."""

import contextlib
import fcntl
import functools
import json
import os
import select
import signal
import socket
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import cache, cluster, debugger, provision, report, results
from .cluster import Cluster
from .guest import Guest
from .options import Options
from .report import LabError, Status, say
from .streams import Streams
from .workbench import READ_AT_BOOT, Workbench

SOCKET = "socket"
OBITUARY = "obituary"
Request = dict[str, Any]


def home(name: str) -> Path:
    return cache.directory() / "guests" / name


@contextlib.contextmanager
def address(name: str) -> Iterator[str]:
    """A socket's path must be short, and the cache's may be long."""
    directory = os.open(home(name), os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{directory}/{SOCKET}"
    finally:
        os.close(directory)


def write_obituary(name: str, death: LabError) -> None:
    """The evidence and the status go to the first who asks. Later ones get the cause alone."""
    news = ["", Status.CANNOT_START] if death.was_shown else [death.detail, death.status]
    (home(name) / OBITUARY).write_text(json.dumps([str(death), *news]))


class Client:
    """One request. It comes with the caller's standard output and error, and perhaps its input."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        _, self.descriptors, _, _ = socket.recv_fds(connection, 1, 3, socket.MSG_CMSG_CLOEXEC)
        with connection.makefile("rb") as stream:
            self.request: Request = json.loads(stream.readline())

    def gone(self) -> bool:
        return bool(select.select([self.connection], [], [], 0)[0])

    def streams(self) -> Streams:
        output, errors, *rest = self.descriptors
        return Streams(rest[0] if rest else None, output, errors, self.request["terminal"])

    def serve(self, work: Callable[[], Any]) -> None:
        with report.redirected(self.descriptors[1]):
            try:
                answer = {"value": work()}
            except Exception as error:
                answer = {"status": report.fail(error)}
                if isinstance(error, LabError):
                    error.was_shown |= not self.gone()
        for descriptor in self.descriptors:
            os.close(descriptor)
        with self.connection, contextlib.suppress(OSError):
            self.connection.sendall(json.dumps(answer).encode())


class Resident:
    hosts: Cluster

    def __init__(self, bench: Workbench, record: results.Record) -> None:
        self._bench = bench
        self._record = record
        self._lifetime = contextlib.ExitStack()
        self._jobs: list[threading.Thread] = []
        self._unswapped: dict[str, set[str]] = defaultdict(set)  # by host
        self._unheard: dict[str, list[LabError]] = defaultdict(list)  # their client had gone

    def boot(self) -> None:
        self.stop()
        self.hosts = self._lifetime.enter_context(cluster.assembled(self._bench))
        self._record.attach_hosts(self.hosts.benches)
        self.hosts.boot_all()

    def stop(self) -> None:
        self._lifetime.close()
        for job in self._jobs:
            job.join(1)

    @property
    def _is_alone(self) -> bool:
        """Then all ends with the guest. Among several hosts, a dead one can be rebooted."""
        return len(self.hosts.hosts) == 1

    def _judge(self, guest: Guest) -> None:
        if self._unheard[guest.host]:
            raise self._unheard[guest.host].pop(0)
        guest.judge()

    def _living(self, host: str | None) -> Guest:
        """Only the first to ask is shown how a host died."""
        guest = self.hosts.guest(host)
        try:
            guest.check_alive()
        except LabError as death:
            if death.was_shown:
                remedy = f"start it with: planar-lab reboot --host {guest.host}"
                raise LabError(f"host {guest.host} is dead; {remedy}") from None
            raise
        return guest

    @contextlib.contextmanager
    def _recording(self, client: Client, command: list[str]) -> Iterator[results.Record]:
        record = self._record.about(command)
        try:
            yield record
        except Exception as error:
            record.fail(error)
            if isinstance(error, LabError) and error.status == Status.FAULT and client.gone():
                self._unheard[self.hosts.choose(client.request["host"])].append(error)
            raise

    def _execute(self, client: Client) -> int:
        request, options = client.request, self._bench.options
        with self._recording(client, request["argv"]) as record:
            guest = self._living(request["host"])
            cwd = provision.enter_directory(guest, Path(request["cwd"]))
            timeout = None if request["terminal"] else request["timeout"] or options.timeout
            status = guest.execute(
                request["argv"],
                client.streams(),
                cwd=cwd,
                env=dict(options.env) | request["env"],
                timeout=timeout,
                abandoned=client.gone,
            )
            self._judge(guest)
            if client.gone():
                record.finish(128 + signal.SIGKILL, "interrupted")
                return status
            return record.conclude(status)

    def _reload_host(self, guest: Guest) -> None:
        unswapped = self._unswapped[guest.host]
        with provision.unloading_early(guest):
            unswapped |= guest.bench.rebuild()
        if unswapped & READ_AT_BOOT:
            guest.raise_faults()  # or they would go with it
            say(guest.charged("more than modules changed, so the guest starts afresh"))
            if self._is_alone:
                self.boot()  # so that the emulator reads the kernel's mlx5_ifc.h again
            else:
                self.hosts.boot(guest.host)
        else:
            provision.swap_modules(guest, unswapped)
        unswapped.clear()

    def _reload(self, client: Client) -> int:
        with self._recording(client, ["planar-lab", "reload"]) as record:
            named = client.request["host"]
            for host in [named] if named else self.hosts.hosts:
                self._reload_host(self._living(host))
            return record.conclude(0)

    def _reboot(self, client: Client) -> int:
        """A fault that nobody has seen is shown once the new guest is up."""
        with self._recording(client, ["planar-lab", "reboot"]) as record:
            guest = self.hosts.guest(client.request["host"])
            fault = self._verdict(guest)
            self.hosts.boot(guest.host)
            self._unswapped[guest.host].clear()
            if fault and not fault.was_shown:
                raise fault
            return record.conclude(0)

    def _write_symbols(self, client: Client) -> list[str]:
        return [str(path) for path in debugger.write_script(self._living(client.request["host"]))]

    def _verdict(self, guest: Guest) -> LabError | None:
        """A guest that a debugger holds cannot answer, so only what it has said counts."""
        try:
            if guest.is_held:
                guest.raise_faults()
            else:
                self._judge(guest)
        except LabError as error:
            fault = LabError(str(error), "" if error.was_shown else error.detail, Status.FAULT)
            fault.was_shown = error.was_shown
            return fault
        return None

    def last_verdict(self) -> LabError | None:
        """Of all hosts. The last line tells of the last that has a fault."""
        faults = [fault for fault in map(self._verdict, self.hosts.guests.values()) if fault]
        if len(faults) < 2:
            return next(iter(faults), None)
        texts = [text for fault in faults for text in (fault.detail, str(fault)) if text]
        return LabError(texts[-1], "\n".join(texts[:-1]), Status.FAULT)

    def _watch(self) -> None:
        """A command that is running reports a death itself."""
        for guest in [] if self._jobs else self.hosts.guests.values():
            try:
                guest.check_alive()
            except LabError:
                if self._is_alone or guest.emulator.has_stopped:
                    raise

    def serve(self, listener: socket.socket) -> Client:
        """Returns the request to stop, which is answered once nothing is left."""
        in_turn: dict[str, Callable[[Client], Any]]
        in_turn = {"reload": self._reload, "reboot": self._reboot, "symbols": self._write_symbols}
        while True:
            self._jobs = [job for job in self._jobs if job.is_alive()]
            self._watch()
            if not select.select([listener], [], [], 0.25)[0]:
                continue
            try:
                client = Client(listener.accept()[0])
            except (OSError, ValueError):
                continue
            action = client.request["action"]
            if action == "down":
                return client
            if self._is_alone and self.hosts.guest().has_died:  # the client reads the obituary
                client.connection.close()
            elif action in in_turn:
                client.serve(functools.partial(in_turn[action], client))
            else:
                work = functools.partial(self._execute, client)
                self._jobs.append(threading.Thread(target=client.serve, args=(work,), daemon=True))
                self._jobs[-1].start()


def _keep(options: Options, ready: int) -> tuple[Client, LabError | None]:
    """Returns the request to stop, and what the guest is then found guilty of."""
    with results.recorded(options, []) as (bench, record), socket.socket(
        socket.AF_UNIX
    ) as listener:
        resident = Resident(bench, record)
        try:
            resident.boot()
            with address(options.name) as path:
                listener.bind(path)
            listener.listen()
            record.conclude(0)
            _detach(ready)
            last, fault = resident.serve(listener), resident.last_verdict()
        finally:
            resident.stop()
        if fault and not fault.was_shown:
            record.fail(fault)
        return last, fault


def _detach(ready: int) -> None:
    """Lets go of the caller's terminal and pipes, so that nobody waits for this process."""
    os.setsid()
    with open(os.devnull, "r+b") as nothing:
        for descriptor in range(3):
            os.dup2(nothing.fileno(), descriptor)
    os.write(ready, b"!")


@contextlib.contextmanager
def claim(name: str) -> Iterator[bool]:
    """Whether the name was free. A guest holds its own from before it boots until it has gone."""
    home(name).parent.mkdir(parents=True, exist_ok=True)
    with open(home(name).with_name(f".{name}.lock"), "wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            was_free = True
        except BlockingIOError:
            was_free = False
        yield was_free


def _live(options: Options, ready: int) -> int:
    directory = home(options.name)
    with claim(options.name) as was_free:
        if not was_free:
            raise LabError(f"guest '{options.name}' is already up; use down, or another --name")
        directory.mkdir(exist_ok=True)
        for name in (SOCKET, OBITUARY):
            (directory / name).unlink(missing_ok=True)
        try:
            last, fault = _keep(options, ready)
        except BaseException as error:
            if (directory / SOCKET).exists():
                write_obituary(options.name, report.explain(error))
            else:
                cache.remove(directory)
            raise
        cache.remove(directory)

    def answer() -> int:
        if fault:
            raise fault
        return 0

    last.serve(answer)
    return 0


def up(options: Options) -> int:
    """Returns once the guest is ready. Until then, interrupting this ends both processes."""
    waiting, ready = os.pipe()
    child = os.fork()
    if child == 0:
        status = report.guarded(lambda: _live(options, ready))
        os._exit(status)
    os.close(ready)
    try:
        if os.read(waiting, 1):
            return 0
    except report.Interrupted as interruption:
        os.kill(child, interruption.number)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status > 0 else report.Status.CANNOT_START
