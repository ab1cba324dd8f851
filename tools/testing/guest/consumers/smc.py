# SPDX-License-Identifier: GPL-2.0
"""SMC-R: a stream that starts as TCP, and then writes into the peer's buffer. It needs RoCE."""

import os
import socket
import struct

from consumer import SIZE, Consumer, compare
from system import load

AF_SMC = 43
TIMEOUT = 30
# This fits the buffers, so one thread can be both ends.
PIECE = 16 << 10
# Where struct tcp_info has tcpi_bytes_received.
BYTES_RECEIVED = 128


def new_socket():
    """Python must take it for AF_INET, whose addresses it uses."""
    descriptor = socket.socket(AF_SMC, socket.SOCK_STREAM).detach()
    end = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 0, descriptor)
    end.settimeout(TIMEOUT)
    return end


def receive(end, size):
    data = b""
    while len(data) < size:
        if not (more := end.recv(size - len(data))):
            raise OSError("the stream has ended")
        data += more
    return data


def received_by_tcp(end):
    info = end.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, BYTES_RECEIVED + 8)
    return struct.unpack_from("Q", info, BYTES_RECEIVED)[0]


class Smc(Consumer):
    modules = ("smc", "smc")
    _ends = ()

    def start(self):
        load("smc")

    def _connect(self):
        with new_socket() as listener:
            listener.bind((self.target.address, 0))
            listener.listen()
            host = new_socket()
            host.connect(listener.getsockname())
            target, _ = listener.accept()
        target.settimeout(TIMEOUT)
        return host, target

    def exchange(self):
        try:
            self._ends = self._ends or self._connect()
            for sender, receiver in self._ends, reversed(self._ends):
                for _ in range(SIZE // PIECE):
                    sender.sendall(piece := os.urandom(PIECE))
                    compare("stream", receive(receiver, PIECE), piece)
                if received_by_tcp(receiver) >= SIZE:
                    raise OSError("SMC fell back to TCP")
        except OSError:
            for end in self._ends:
                end.close()
            self._ends = ()
            raise

    def stop(self):
        """Its links outlast their sockets by ten minutes."""
