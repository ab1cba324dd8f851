# SPDX-License-Identifier: GPL-2.0
"""The hosts of one fabric. Each has a workbench of its own, and a guest that may come and go."""

import contextlib
import os
from collections.abc import Iterator

from . import emulator, provision
from .emulator import Attachment
from .guest import Guest
from .report import LabError
from .workbench import Workbench, scratch_directory


class Cluster:
    """Guests are started and ended on the main thread only: a child dies with its thread."""

    def __init__(self, first: Workbench, stack: contextlib.ExitStack) -> None:
        """`first` is for the first host that has options of its own, or else for the first host."""
        options = first.options
        self._emulator, self._adapters = stack.enter_context(emulator.serve(first))
        self.hosts = list(dict.fromkeys(each.host for each in self._adapters))
        self._usual = options.host or self.hosts[0]
        for host in (*options.named_hosts, self._usual):
            self.choose(host)
        self.benches = {}
        for host in self.hosts:
            if host == (*options.named_hosts, *self.hosts)[0]:
                self.benches[host] = first
                continue
            directory = stack.enter_context(scratch_directory())
            self.benches[host] = Workbench(directory, options.of(host))
            for function in self._attachment(host).functions:  # QEMU sees only its own workbench
                os.link(first.path / function.socket, directory / function.socket)
        self.guests: dict[str, Guest] = {}
        self._lives = {host: stack.enter_context(contextlib.ExitStack()) for host in self.hosts}

    def _attachment(self, host: str) -> Attachment:
        return Attachment(self._emulator, self._adapters, host)

    def choose(self, host: str | None) -> str:
        """Without a name, it is the one that --host gave at the start, or else the first."""
        if host is None:
            return self._usual
        if host not in self.hosts:
            known = f"there are {', '.join(self.hosts)}" if self.hosts[0] else "it names none"
            raise LabError(f"the hardware has no host {host}; {known}")
        return host

    def guest(self, host: str | None = None) -> Guest:
        return self.guests[self.choose(host)]

    def boot(self, host: str) -> None:
        """A guest that is running has its plug pulled first."""
        if host in self.guests:
            self.guests[host].retire()
        self._lives[host].close()
        starting = provision.start(self.benches[host], self._attachment(host))
        self.guests[host] = self._lives[host].enter_context(starting)

    def boot_all(self) -> None:
        """The others wait for the subnet manager, so its host goes first."""
        has_manager = self.benches[self.hosts[0]].options.sm
        first = provision.manager_among(self._adapters).host if has_manager else None
        for host in sorted(self.hosts, key=lambda host: host != first):
            self.boot(host)

    def judge(self) -> None:
        for guest in self.guests.values():
            guest.judge()


@contextlib.contextmanager
def assembled(first: Workbench) -> Iterator[Cluster]:
    """The fabric is there, and no guest is yet."""
    with contextlib.ExitStack() as stack:
        yield Cluster(first, stack)


@contextlib.contextmanager
def one_guest(bench: Workbench) -> Iterator[Guest]:
    with assembled(bench) as hosts:
        hosts.boot_all()
        yield hosts.guest()
