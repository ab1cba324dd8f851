# SPDX-License-Identifier: GPL-2.0
"""RDS: datagrams, which it must never lose, and RDMA between two programs' buffers."""

import ctypes
import functools
import mmap
import os
import socket
import struct

from consumer import SIZE, Consumer, compare
from system import PATIENCE, load, run

SO_SNDBUFFORCE, SO_RCVBUFFORCE = 32, 33
# From linux/rds.h.
SOL_RDS, FREE_MR, SO_TRANSPORT, TRANSPORT_IB = 276, 3, 8, 0
RDMA_ARGS, RDMA_DEST, RDMA_MAP, RDMA_STATUS = 1, 2, 3, 4
WRITE, INVALIDATE, NOTIFY = 0x1, 0x4, 0x20
# So that a buffer starts and ends inside a page.
OFFSET = 100


def address_of(buffer):
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


def new_buffer():
    return memoryview(mmap.mmap(-1, OFFSET + SIZE, mmap.MAP_PRIVATE))[OFFSET:]


def bound(adapter):
    end = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
    end.setsockopt(SOL_RDS, SO_TRANSPORT, TRANSPORT_IB)
    for limit in SO_SNDBUFFORCE, SO_RCVBUFFORCE:
        end.setsockopt(socket.SOL_SOCKET, limit, 4 * SIZE)
    end.bind((adapter.address, 0))
    end.settimeout(2 * PATIENCE)
    return end


def control_message(end, kind):
    _, messages, _, _ = end.recvmsg(16, 256)
    return {number: data for _, number, data in messages}[kind]


class Rds(Consumer):
    modules = ("rds_rdma", "rds_rdma")

    def start(self):
        load("rds_rdma")

    @functools.cached_property
    def _ends(self):
        return bound(self.host), bound(self.target)

    def exchange(self):
        """The sockets stay, so a message that came twice would be taken for the next."""
        for sender, receiver in self._ends, reversed(self._ends):
            message = os.urandom(SIZE)
            sender.sendto(message, receiver.getsockname())
            compare("message", receiver.recv(2 * SIZE), message)

    def _rdma(self, cookie, buffer, flags):
        host, target = self._ends
        vector = (ctypes.c_uint64 * 2)(address_of(buffer), SIZE)
        request = cookie + struct.pack("6Q", 0, SIZE, ctypes.addressof(vector), 1, flags, 0)
        target.sendmsg([b"done"], [(SOL_RDS, RDMA_ARGS, request)], 0, host.getsockname())
        _, status = struct.unpack_from("Qi", control_message(target, RDMA_STATUS))
        if status:
            raise OSError(f"RDMA ended with status {status}")
        compare("notice", host.recv(16), b"done")

    def check(self):
        self.exchange()
        host, target = self._ends
        offered, own = new_buffer(), new_buffer()
        region = struct.pack("4Q", address_of(offered), SIZE, 0, WRITE)
        host.sendmsg([b"key"], [(SOL_RDS, RDMA_MAP, region)], 0, target.getsockname())
        cookie = control_message(target, RDMA_DEST)
        offered[:] = data = os.urandom(SIZE)
        self._rdma(cookie, own, NOTIFY)
        compare("RDMA read", bytes(own), data)
        own[:] = data = os.urandom(SIZE)
        self._rdma(cookie, own, NOTIFY | WRITE)
        compare("RDMA write", bytes(offered), data)
        host.setsockopt(SOL_RDS, FREE_MR, cookie + struct.pack("Q", INVALIDATE))

    def stop(self):
        """Nothing else ends its connections."""
        run("rmmod rds_rdma rds")
