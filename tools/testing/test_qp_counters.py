# SPDX-License-Identifier: GPL-2.0
"""`rdma statistic qp`, in both of its modes."""

import json

import pytest
from harness import GUEST, eventually

LINK = "link mlx5_1/1"
WRITES = "rx_write_requests"


class Writer:
    """A QP on mlx5_0 that writes to one on mlx5_1 when it is told to."""

    def __init__(self, guest):
        self.guest = guest
        guest.sh(
            f"""rm -f /tmp/orders /tmp/answers; mkfifo /tmp/orders /tmp/answers
            python3 {GUEST}/writer.py 0<>/tmp/orders 1<>/tmp/answers 2>/tmp/writer &"""
        )
        self.qpn = self.order("qpn")

    def order(self, words):
        ask = f"exec 3<>/tmp/answers; echo {words} >/tmp/orders; timeout 120 head -n 1 <&3"
        return int(self.guest.sh(f"{ask} || {{ cat /tmp/writer >&2; exit 1; }}"))


@pytest.fixture
def start(fabric):
    writers = []
    yield lambda: writers.append(Writer(fabric)) or writers[-1]
    for writer in writers:
        writer.order("quit")
    eventually(lambda: not counters(fabric))
    fabric.sh(f"rdma statistic qp set {LINK} auto off")


def counters(guest):
    return json.loads(guest.sh(f"rdma -j statistic qp show {LINK}"))


def of_port(guest):
    return int(
        guest.sh(f"sleep 0.05; cat /sys/class/infiniband/mlx5_1/ports/1/hw_counters/{WRITES}")
    )


def test_automatic_mode_counts_a_new_qp_and_its_port_keeps_the_sum(fabric, start):
    before = of_port(fabric)
    fabric.sh(f"rdma statistic qp set {LINK} auto type on")
    writer = start()
    writer.order("write 7")
    (counter,) = counters(fabric)
    assert (counter["qp-type"], counter["lqpn"], counter[WRITES]) == ("RC", [writer.qpn], 7)
    # The port alone counts this, so under mlx5_ib a QP's is a 0 that means nothing.
    assert ("rx_icrc_encapsulated" in counter) == fabric.is_stock
    assert of_port(fabric) == before + 7


def test_manual_mode_counts_between_bind_and_unbind(fabric, start):
    before = of_port(fabric)
    writer = start()
    writer.order("write 2")
    fabric.sh(f"rdma statistic qp bind {LINK} lqpn {writer.qpn}")
    writer.order("write 3")
    (counter,) = counters(fabric)
    assert counter[WRITES] == 3
    fabric.sh(f"rdma statistic qp unbind {LINK} cntn {counter['cntn']}")
    writer.order("write 4")
    assert (counters(fabric), of_port(fabric)) == ([], before + 9)
