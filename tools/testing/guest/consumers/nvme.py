# SPDX-License-Identifier: GPL-2.0
"""NVMe over RDMA: a shared receive queue, fast registration and remote invalidation."""

import glob
import os

from storage import CONFIGFS, Storage, block_device
from system import load, put, run, until

SUBSYSTEM, PORT = f"{CONFIGFS}/nvmet/subsystems/lab", f"{CONFIGFS}/nvmet/ports/1"
SERVICE = 4420


class Nvme(Storage):
    modules = ("nvme_rdma", "nvmet_rdma")

    def start(self):
        run("modprobe nvmet_rdma use_srq=1 srq_size=256")
        load("nvme_rdma")
        self.make_file()
        os.makedirs(f"{SUBSYSTEM}/namespaces/1")
        put(f"{SUBSYSTEM}/attr_allow_any_host", 1)
        for name, value in dict(device_path=self.file, buffered_io=1, enable=1).items():
            put(f"{SUBSYSTEM}/namespaces/1/{name}", value)
        os.mkdir(PORT)
        # A port on one address would go with its device.
        address = dict(trtype="rdma", adrfam="ipv4", traddr="0.0.0.0", trsvcid=SERVICE)
        for name, value in address.items():
            put(f"{PORT}/addr_{name}", value)
        os.symlink(SUBSYSTEM, f"{PORT}/subsystems/lab")
        self._connect()

    def _connect(self):
        options = (
            f"transport=rdma,traddr={self.target.address},trsvcid={SERVICE},nqn=lab,"
            "nr_io_queues=1,queue_size=16,keep_alive_tmo=15,reconnect_delay=1"
        )
        until("nvme connects", lambda: put("/dev/nvme-fabrics", options) or True)
        self.wait_for_disk()

    def path(self):
        return block_device("/sys/block/nvme[0-9]n[0-9]")

    def replace(self, adapter):
        """A controller that was between two connections has outlived its device."""
        if not os.listdir("/sys/class/nvme"):
            self._connect()

    def stop(self):
        for controller in glob.glob("/sys/class/nvme/*"):
            put(f"{controller}/delete_controller", 1)
        os.unlink(f"{PORT}/subsystems/lab")
        for directory in PORT, f"{SUBSYSTEM}/namespaces/1", SUBSYSTEM:
            os.rmdir(directory)
