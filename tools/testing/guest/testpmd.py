# SPDX-License-Identifier: GPL-2.0
"""Runs in the guest: DPDK's testpmd takes eth2's function, and must bounce frames back to eth0."""

import socket
import subprocess
from pathlib import Path

FRAMES, ETHERTYPE = 10, 0x88B5
# All of these are about the guest's size. The device gets no argument.
TESTPMD = """stdbuf -oL dpdk-testpmd --no-huge -m 256 --no-telemetry --lcores (0,1)@0
    -a 0000:00:09.0 -- --forward-mode macswap --total-num-mbufs 4096
    --rxd 64 --txd 64 --rxq 2 --txq 2"""

pipe = subprocess.PIPE
with subprocess.Popen(TESTPMD.split(), stdin=pipe, stdout=pipe, text=True) as testpmd:
    for line in testpmd.stdout:
        print(line, end="")
        if "Press enter" in line:
            break
    wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETHERTYPE))
    wire.bind(("eth0", ETHERTYPE))
    wire.settimeout(30)
    near = wire.getsockname()[4]
    far = bytes.fromhex(Path("/sys/class/net/eth2/address").read_text().replace(":", ""))
    for number in range(FRAMES):
        rest = ETHERTYPE.to_bytes(2) + bytes([number] * 50)
        wire.send(far + near + rest)
        assert wire.recv(100) == near + far + rest
    print(testpmd.communicate("\n")[0])
raise SystemExit(testpmd.returncode)
