# SPDX-License-Identifier: GPL-2.0
"""What the drill asks of each consumer."""

# More pages than one request has segments.
SIZE = 128 << 10


class WrongData(Exception):
    pass


def compare(what, got, wanted):
    if got != wanted:
        first = next((i for i, pair in enumerate(zip(got, wanted)) if pair[0] != pair[1]), None)
        raise WrongData(f"{what}: {len(got)} bytes of {len(wanted)}, first difference at {first}")


class Consumer:
    """`start` and `stop` run in processes of their own, so what lasts is the kernel's."""

    # Those that own the host's and the target's queue pairs.
    modules: tuple[str, str]

    def __init__(self, host, target):
        self.host, self.target = host, target

    def start(self):
        raise NotImplementedError

    def exchange(self):
        """Moves SIZE fresh bytes each way, and compares them. An OSError is an honest failure."""
        raise NotImplementedError

    def check(self):
        """All that must work while nothing is wrong."""
        self.exchange()

    def replace(self, adapter):
        """What an administrator must do once that adapter has a new RDMA device."""

    def stop(self):
        raise NotImplementedError
