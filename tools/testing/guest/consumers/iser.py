# SPDX-License-Identifier: GPL-2.0
"""iSCSI over RDMA. The host logs in, and in again, through open-iscsi's daemon."""

import os

from storage import CONFIGFS, Scsi, block_device
from system import get, load, put, run, until

NAME = "iqn.2003-01.lab.planar:target"
TARGET = f"{CONFIGFS}/target/iscsi/{NAME}"
GROUP, SESSIONS = f"{TARGET}/tpgt_1", f"{TARGET}/fabric_statistics/iscsi_instance/sessions"
# A portal on one address would go with its device.
PORTAL = f"{GROUP}/np/0.0.0.0:3260"
OPEN_TO_ALL = dict(
    authentication=0, generate_node_acls=1, cache_dynamic_acls=1, demo_mode_write_protect=0
)
SETTINGS = """
node.session.cmds_max = 16
node.session.timeo.replacement_timeout = 5
node.conn[0].timeo.noop_out_interval = 5
node.conn[0].timeo.noop_out_timeout = 15
"""


class Iser(Scsi):
    modules = ("ib_iser", "ib_isert")

    def _node(self, action):
        run(f"iscsiadm -m node -T {NAME} -p {self.target.address}:3260,1 -I iser {action}")

    def start(self):
        load(*self.modules)
        self.make_store()
        os.makedirs(GROUP)
        self.add_unit(GROUP)
        for name, value in OPEN_TO_ALL.items():
            put(f"{GROUP}/attrib/{name}", value)
        os.mkdir(PORTAL)
        put(f"{PORTAL}/iser", 1)
        put(f"{GROUP}/enable", 1)

        put("/etc/iscsi/initiatorname.iscsi", "InitiatorName=iqn.2003-01.lab.planar:host\n")
        put("/etc/iscsi/iscsid.conf", SETTINGS)
        run("iscsid")
        self._node("-o new")
        self._node("--login")
        self.wait_for_disk()

    def path(self):
        return block_device("/sys/class/iscsi_session/*/device/target*/*/block/*")

    def stop(self):
        self._node("--logout")
        self._node("-o delete")
        run("iscsiadm --killiscsid 0")
        # Removing the group would free it under a session that is still logging out.
        until("the target has no session", lambda: get(SESSIONS) == "0")
        os.rmdir(PORTAL)
        self.remove_unit(GROUP)
        os.rmdir(GROUP)
        os.rmdir(TARGET)
        self.remove_store()
