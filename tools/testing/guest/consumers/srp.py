# SPDX-License-Identifier: GPL-2.0
"""SCSI over RDMA. It connects through ib_cm on InfiniBand, and through rdma_cm on Ethernet."""

import glob
import os

from storage import CONFIGFS, Scsi, block_device
from system import get, load, put, run, until

SRPT = f"{CONFIGFS}/target/srpt"
PORT = 5555


def port_guid(adapter):
    return adapter.read("gids/0")[20:]


class Srp(Scsi):
    modules = ("ib_srp", "ib_srpt")

    def start(self):
        run("modprobe ib_srp reconnect_delay=1 fast_io_fail_tmo=2")
        load("ib_srpt")
        self.make_store()
        os.makedirs(SRPT, exist_ok=True)
        if self.target.is_ethernet:
            put(f"{SRPT}/discovery_auth/rdma_cm_port", PORT)
        self._export()
        self._connect()

    @property
    def _group(self):
        return f"{SRPT}/{port_guid(self.target)}/tpgt_1"

    @property
    def _client(self):
        """Through rdma_cm, ib_srpt names a client after the address that it called."""
        name = self.target.address if self.host.is_ethernet else port_guid(self.host)
        return f"{self._group}/acls/{name}"

    def _export(self):
        os.makedirs(self._group)
        self.add_unit(self._group)
        os.makedirs(f"{self._client}/lun_0")
        os.symlink(f"{self._group}/lun/lun_0", f"{self._client}/lun_0/unit")
        put(f"{self._group}/enable", 1)

    def _withdraw(self):
        put(f"{self._group}/enable", 0)
        os.unlink(f"{self._client}/lun_0/unit")
        os.rmdir(f"{self._client}/lun_0")
        os.rmdir(self._client)
        self.remove_unit(self._group)
        os.rmdir(self._group)
        os.rmdir(os.path.dirname(self._group))

    def _connect(self):
        service = get("/sys/module/ib_srpt/parameters/srpt_service_guid").removeprefix("0x")
        if self.target.is_ethernet:
            route = f"dest={self.target.address}:{PORT}"
        else:
            gid = self.target.read("gids/0").replace(":", "")
            route = f"dgid={gid},pkey=ffff,service_id={service}"
        options = f"id_ext={service},ioc_guid={service},{route},queue_size=16,ch_count=1"
        file = f"/sys/class/infiniband_srp/srp-{self.host.name}-1/add_target"
        until("srp connects", lambda: put(file, options) or True)
        self.wait_for_disk()

    def path(self):
        return block_device("/sys/class/srp_host/*/device/target*/*/block/*")

    def replace(self, adapter):
        if adapter is self.host:
            self._connect()
        else:
            self._withdraw()
            self._export()

    def stop(self):
        for port in glob.glob("/sys/class/srp_remote_ports/*"):
            put(f"{port}/delete", 1)
        until("srp has no host", lambda: not os.listdir("/sys/class/srp_host"))
        self._withdraw()
        self.remove_store()
