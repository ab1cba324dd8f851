# SPDX-License-Identifier: GPL-2.0
"""NFS 4.2 over RDMA, on a hard mount."""

import os
import time

from storage import Storage
from system import load, put, run

NFSD, MOUNT = "/proc/fs/nfsd", "/run/nfs"
PORT = 20049
# From the kernel's nfsd/export.h: insecure ports, no subtree check, and a given fsid.
EXPORT_FLAGS = 0x2 | 0x400 | 0x2000


class Nfs(Storage):
    modules = ("rpcrdma", "rpcrdma")

    def _export(self, directory):
        """Answers beforehand what the server would ask mountd."""
        expiry = int(time.time()) + 86400
        for cache, line in (
            ("auth.unix.ip", f"nfsd {self.host.address} {expiry} lab"),
            ("nfsd.export", f"lab {directory} {expiry} {EXPORT_FLAGS} 0 0 0"),
            ("nfsd.fh", f"lab 1 \\x00000000 {expiry} {directory}"),
        ):
            put(f"/proc/net/rpc/{cache}/channel", f"{line}\n")

    def start(self):
        load("nfsd", "nfsv4", "rpcrdma")
        self.make_file()
        run(f"mount -t nfsd none {NFSD}")
        put(f"{NFSD}/versions", "-3 +4\n")
        put(f"{NFSD}/nfsv4gracetime", "10\n")
        put(f"{NFSD}/portlist", f"rdma {PORT}\n")
        put(f"{NFSD}/threads", "2\n")
        self._export(os.path.dirname(self.file))
        options = (
            f"vers=4.2,proto=rdma,port={PORT},addr={self.target.address},"
            f"clientaddr={self.host.address},sec=sys,hard,timeo=150"
        )
        run(f"mount --mkdir -i -t nfs4 -o {options} {self.target.address}:/ {MOUNT}")

    def path(self):
        return f"{MOUNT}/{os.path.basename(self.file)}"

    def stop(self):
        run(f"umount {MOUNT}")
        put(f"{NFSD}/threads", "0\n")
        run(f"umount {NFSD}")
