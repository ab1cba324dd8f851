# SPDX-License-Identifier: GPL-2.0
"""Queries to an adapter's firmware, through mlx5_core's files in debugfs.

Those files work whichever RDMA driver holds the adapter, and also if none does. The places of
fields are firmware's own, so they are the same under every kernel.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .adapters import Adapter
from .system import Failure

DEBUGFS = Path("/sys/kernel/debug")
QUERY_HCA_CAP, QUERY_ADAPTER, QUERY_HCA_VPORT_CONTEXT, ACCESS_REG = 0x100, 0x101, 0x762, 0x805
HEADER_SIZE = 16
READ_REGISTER = 1

# Where each field that planarctl reads starts in its layout of mlx5_ifc.h, and its bits.
FIELDS = {
    "cmd_hca_cap.hca_cap_2": (0x20, 1),
    "cmd_hca_cap.event_cap": (0x90, 1),
    "cmd_hca_cap.debug": (0x183, 1),
    "cmd_hca_cap.ib_virt": (0x1A2, 1),
    "cmd_hca_cap.nic_flow_table": (0x1A6, 1),
    "cmd_hca_cap.eswitch_manager": (0x1A7, 1),
    "cmd_hca_cap.device_memory": (0x1A8, 1),
    "cmd_hca_cap.port_type": (0x1B6, 2),
    "cmd_hca_cap.ipoib_enhanced_offloads": (0x203, 1),
    "cmd_hca_cap.qos": (0x21B, 1),
    "cmd_hca_cap.eth_net_offloads": (0x21C, 1),
    "cmd_hca_cap.roce": (0x21D, 1),
    "cmd_hca_cap.atomic": (0x21E, 1),
    "cmd_hca_cap.pg": (0x227, 1),
    "cmd_hca_cap.port_selection_cap": (0x250, 1),
    "cmd_hca_cap.crypto": (0x469, 1),
    "cmd_hca_cap.ipsec_offload": (0x46A, 1),
    "cmd_hca_cap.tls_tx": (0x481, 1),
    "cmd_hca_cap.tls_rx": (0x482, 1),
    "cmd_hca_cap.adv_virtualization": (0x579, 1),
    "cmd_hca_cap_2.multiplane": (0xD8, 1),
    "hca_vport_context.has_smi": (0x101, 1),
    "hca_vport_context.grh_required": (0x103, 1),
    "hca_vport_context.num_port_plane": (0x108, 8),
    "ptys_reg.ib_link_width_oper": (0x140, 16),
    "ptys_reg.ib_proto_oper": (0x150, 16),
}


class Refused(Failure):
    """Firmware failed a query."""


def get(data: bytes, field: str) -> int:
    offset, bits = FIELDS[field]
    return int.from_bytes(data, "big") >> (8 * len(data) - offset - bits) & (1 << bits) - 1


@dataclass(frozen=True)
class Firmware:
    address: str
    files: Path

    def _query(self, what: str, opcode: int, op_mod: int, size: int, rest: bytes = b"") -> bytes:
        request = struct.pack(">H4xH", opcode, op_mod) + rest
        (self.files / "in").write_bytes(request.ljust(HEADER_SIZE, b"\0"))
        (self.files / "out_len").write_text(str(HEADER_SIZE + size))
        try:
            (self.files / "run").write_text("go")
        except OSError as error:
            raise Refused(f"{self.address} did not give {what}: {error.strerror}") from None
        return (self.files / "out").read_bytes()[HEADER_SIZE:]

    def capabilities(self, kind: int, is_current: bool) -> bytes:
        what = f"its capabilities of type {kind:#04x}"
        return self._query(what, QUERY_HCA_CAP, kind << 1 | is_current, 4096)

    def board_id(self) -> str:
        psid = self._query("its board ID", QUERY_ADAPTER, 0, 256)[-16:].partition(b"\0")[0]
        return psid.decode("ascii", errors="ignore")

    def hca_vport_context(self) -> bytes:
        return self._query("its vport's context", QUERY_HCA_VPORT_CONTEXT, 0, 512)

    def infiniband_ptys(self) -> bytes:
        ptys, local_port, infiniband, size = 0x5004, 1, 1, 64
        rest = struct.pack(f">2xH4xxBxB{size - 4}x", ptys, local_port, infiniband)
        return self._query("its port's speed", ACCESS_REG, READ_REGISTER, size, rest)


@contextlib.contextmanager
def opened(adapter: Adapter) -> Iterator[Firmware]:
    files = DEBUGFS / "mlx5" / adapter.address / "cmd"
    if not os.path.ismount(DEBUGFS):
        raise Failure(f"this needs debugfs; run: mount -t debugfs none {DEBUGFS}")
    try:
        lock = open(files / "out_len", "wb", buffering=0)
    except OSError as error:
        if error.errno == errno.EPERM:
            raise Failure(
                "the kernel refuses mlx5_core's files in debugfs, as it does when Secure Boot "
                "has locked it down"
            ) from None
        raise
    with lock:
        # mlx5_core has one request and one reply for each function, and guards neither.
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield Firmware(adapter.address, files)
