# SPDX-License-Identifier: GPL-2.0
"""Runs in the guest, and answers each line with a number: qpn | write COUNT | quit"""

import sys

import pyverbs.enums as e
from pyverbs.addr import AHAttr
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, SendWR

ACCESS = e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_WRITE


class End:
    def __init__(self, name):
        self.context = Context(name=name)
        self.pd, self.cq = PD(self.context), CQ(self.context, 16)
        self.mr = MR(self.pd, 64, ACCESS)
        self.qp = QP(self.pd, QPInitAttr(e.IBV_QPT_RC, scq=self.cq, rcq=self.cq, cap=QPCap()))

    def connect(self, peer):
        attr = QPAttr()
        attr.qp_access_flags, attr.dest_qp_num = ACCESS, peer.qp.qp_num
        attr.timeout, attr.retry_cnt = 18, 7
        attr.ah_attr = AHAttr(dlid=peer.context.query_port(1).lid, port_num=1)
        self.qp.to_rts(attr)

    def write(self, peer):
        request = SendWR(
            opcode=e.IBV_WR_RDMA_WRITE, num_sge=1, sg=[SGE(self.mr.buf, 8, self.mr.lkey)]
        )
        request.set_wr_rdma(peer.mr.rkey, peer.mr.buf)
        self.qp.post_send(request)
        while not (completions := self.cq.poll()[1]):
            pass
        assert completions[0].status == e.IBV_WC_SUCCESS


near, far = End("mlx5_0"), End("mlx5_1")
near.connect(far)
far.connect(near)
for verb, *count in map(str.split, sys.stdin):
    for _ in range(int(count[0]) if count else 0):
        near.write(far)
    print(far.qp.qp_num, flush=True)
    if verb == "quit":
        break
