# SPDX-License-Identifier: GPL-2.0
"""What can befall an adapter. No data can pass it between `strike` and `mend`."""

import contextlib
import os

import adapters
from system import put, run, until


class Pull:
    replaces_device = False

    def __init__(self, adapter, consumers):
        self.adapter, self.consumers = adapter, consumers

    def strike(self):
        self.before = adapters.connections()
        run(f"simctl link {self.adapter.pci} down")

    def _has_hit_all(self):
        lost = {module for module, _, _ in self.before - adapters.connections()}
        return all(lost & set(each.modules) for each in self.consumers)

    def last(self):
        """A shorter outage would be hidden by the adapters' retries."""
        until("every consumer has lost a connection", self._has_hit_all)

    def mend(self):
        run(f"simctl link {self.adapter.pci} up")


class Crash:
    replaces_device = True

    def __init__(self, adapter, consumers):
        self.adapter, self._log = adapter, b""
        self._kmsg = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
        os.lseek(self._kmsg, 0, os.SEEK_END)

    def _has_logged(self, message):
        with contextlib.suppress(BlockingIOError):
            while True:
                self._log += os.read(self._kmsg, 8192)
        return message.encode() in self._log

    def strike(self):
        # Otherwise mlx5_core recovers only once in a while.
        run(f"devlink health set pci/{self.adapter.pci} reporter fw_fatal grace_period 0")
        run(f"simctl crash {self.adapter.pci}")

    def last(self):
        """mlx5_core ends this outage by itself."""

    def mend(self):
        until("the function has recovered", lambda: self._has_logged("health recovery succeeded"))


class Unbind:
    replaces_device = True

    def __init__(self, adapter, consumers):
        self.adapter = adapter
        function = adapters.rdma_function(adapter)
        self.name, self.driver = os.path.basename(function), os.path.realpath(f"{function}/driver")

    def strike(self):
        put(f"{self.driver}/unbind", self.name)

    def last(self):
        assert not os.path.exists(f"{self.adapter.path}/infiniband")

    def mend(self):
        put(f"{self.driver}/bind", self.name)


class Reload(Crash):
    """The function is reloaded before mlx5_core has noticed that its firmware died."""

    def last(self):
        run(f"devlink dev reload pci/{self.adapter.pci}")

    def mend(self):
        """If it noticed meanwhile, its recovery has waited for the reload."""
        if self._has_logged("Fatal error"):
            super().mend()


class Remove(Crash):
    """The same, but the PCI function is removed."""

    def last(self):
        put(f"{self.adapter.path}/remove", 1)
        assert not os.path.exists(self.adapter.path)

    def mend(self):
        put("/sys/bus/pci/rescan", 1)


FAULTS = {each.__name__.lower(): each for each in (Pull, Crash, Unbind, Reload, Remove)}
