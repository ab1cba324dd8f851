# SPDX-License-Identifier: GPL-2.0
"""What the tests need of ethtool, which guests lack: netdev.py NETDEV STATISTIC | FLAG on|off"""

import ctypes
import fcntl
import socket
import struct
import sys

SIOCETHTOOL = 0x8946
GSTRINGS, GSTATS, GPFLAGS, SPFLAGS = 0x1B, 0x1D, 0x27, 0x28
SS_STATS, SS_PRIV_FLAGS = 1, 2
NAME_SIZE = 32


def ethtool(*words: int) -> bytes:
    data = ctypes.create_string_buffer(struct.pack(f"{len(words)}I", *words), 1 << 18)
    request = struct.pack("16sP16x", sys.argv[1].encode(), ctypes.addressof(data))
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCETHTOOL, request)
    return data.raw


def index_of(name: str, string_set: int) -> int:
    return ethtool(GSTRINGS, string_set)[12:].index(name.encode() + b"\0") // NAME_SIZE


def main(name: str, state: str | None = None) -> None:
    if state is None:
        print(*struct.unpack_from("Q", ethtool(GSTATS), 8 + 8 * index_of(name, SS_STATS)))
        return
    bit = 1 << index_of(name, SS_PRIV_FLAGS)
    (flags,) = struct.unpack_from("I", ethtool(GPFLAGS), 4)
    ethtool(SPFLAGS, flags | bit if state == "on" else flags & ~bit)


main(*sys.argv[2:])
