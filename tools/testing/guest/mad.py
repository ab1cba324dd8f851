# SPDX-License-Identifier: GPL-2.0
"""Runs in the guest: mad.py DEVICE PORT register QPN | issm | flood COUNT | send CLASS"""

import errno
import fcntl
import glob
import os
import struct
import sys

REGISTER_AGENT = 0xC01C1B01


def node(kind, device, port):
    for path in glob.glob(f"/sys/class/infiniband_mad/{kind}*"):
        if [open(f"{path}/{name}").read().strip() for name in ("ibdev", "port")] == [device, port]:
            return f"/dev/infiniband/{os.path.basename(path)}"
    return None


def register(device, port, qpn):
    request = bytearray(struct.pack("I16xB7x", 0, int(qpn)))
    try:
        fcntl.ioctl(os.open(node("umad", device, port), os.O_RDWR), REGISTER_AGENT, request)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "registered"


def send(device, port, management_class):
    """Posts one SMP that must leave the port: LID-routed for class 1, or directed for 129."""
    umad = os.open(node("umad", device, port), os.O_RDWR)
    fcntl.ioctl(umad, REGISTER_AGENT, bytearray(28))
    hops = int(management_class == "129")
    header = struct.pack("=5I", 0, 0, 0, 0, 0) + struct.pack(">IIH26x", 0, 0, 0xFFFF if hops else 1)
    fields = (1, int(management_class), 1, 1, 0, 0, hops, 7, 0x10, 0xFFFF, 0xFFFF)
    smp = struct.pack(">4BH2BQH6x8x2H92x", *fields) + bytes([0, 1]).ljust(128, b"\0")
    try:
        os.write(umad, header + smp)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "posted"


def flood(device, port, count):
    """Asks the port's switch for its description so many times. Returns the right answers."""
    umad = os.open(node("umad", device, port), os.O_RDWR)
    fcntl.ioctl(umad, REGISTER_AGENT, bytearray(28))
    header = struct.pack("=5I", 0, 0, 5000, 0, 0) + struct.pack(">IIH26x", 0, 0, 0xFFFF)
    right = 0
    for number in range(int(count)):
        smp = struct.pack(">4BH2BQH6x8x2H92x", 1, 0x81, 1, 1, 0, 0, 1, number, 0x10, 0xFFFF, 0xFFFF)
        os.write(umad, header + smp + bytes([0, int(port)]).ljust(128, b"\0"))
        reply = os.read(umad, 512)[len(header) :]
        right += reply[12:16] == smp[12:16] and reply[64:].startswith(f"plane {port}\0".encode())
    return right


device, port, action, *rest = sys.argv[1:]
actions = {"register": register, "flood": flood, "send": send}
actions["issm"] = lambda *where: node("issm", *where)
print(actions[action](device, port, *rest))
