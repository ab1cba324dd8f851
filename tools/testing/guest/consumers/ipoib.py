# SPDX-License-Identifier: GPL-2.0
"""UDP over IPoIB, whose removal waits for its queue pair to drain."""

import os
import socket

from consumer import SIZE, Consumer, compare

PIECE = 16 << 10


def bound(adapter):
    end = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    end.bind((adapter.address, 0))
    end.settimeout(5)
    return end


class Ipoib(Consumer):
    modules = ("ib_ipoib", "ib_ipoib")

    def start(self):
        """The addresses have brought it up."""

    def exchange(self):
        """The sockets are new, so a datagram that comes late is not taken for another."""
        with bound(self.host) as host, bound(self.target) as target:
            for sender, receiver in (host, target), (target, host):
                for _ in range(SIZE // PIECE):
                    sender.sendto(piece := os.urandom(PIECE), receiver.getsockname())
                    compare("datagram", receiver.recv(2 * PIECE), piece)

    def stop(self):
        """It goes with the addresses."""
