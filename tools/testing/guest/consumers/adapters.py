# SPDX-License-Identifier: GPL-2.0
"""The two adapters, and addresses between which traffic takes the cables."""

import glob
import json
import os

from system import get, load, put, run, until

COUNTERS = {
    "sent": "counters/port_xmit_data",
    "received": "counters/port_rcv_data",
    "reads": "hw_counters/rx_read_requests",
    "writes": "hw_counters/rx_write_requests",
}
SETTINGS = ("accept_local", "arp_ignore")
TABLE = 100
WERE_DOWN = "/run/consumers-were-down"


class Adapter:
    """Known by its PCI address, since a new RDMA device or netdev may get another name."""

    def __init__(self, pci, address):
        self.pci, self.address = pci, address
        self.path = f"/sys/bus/pci/devices/{pci}"

    def _only(self, kind):
        names = os.listdir(f"{self.path}/{kind}")
        if len(names) != 1:
            raise OSError(f"{self.pci} has {names} under {kind}")
        return names[0]

    @property
    def name(self):
        return self._only("infiniband")

    @property
    def netdev(self):
        return self._only("net")

    @property
    def is_ethernet(self):
        return self.read("link_layer") == "Ethernet"

    def read(self, file):
        return get(f"/sys/class/infiniband/{self.name}/ports/1/{file}")

    def counters(self):
        counts = {name: int(self.read(file)) for name, file in COUNTERS.items()}
        return counts | {name: 4 * counts[name] for name in ("sent", "received")}

    def _netdev_has(self, file):
        return int(get(f"/sys/class/net/{self.netdev}/{file}"), 0) & 1

    def is_up(self):
        return self._netdev_has("flags")

    def is_ready(self):
        return "ACTIVE" in self.read("state") and self._netdev_has("carrier")


FIRST, SECOND = Adapter("0000:00:08.0", "10.9.0.1"), Adapter("0000:00:09.0", "10.9.0.2")


def connect():
    """Makes whatever is missing. Most consumers work only in the first network namespace."""
    if not FIRST.is_ethernet:
        load("ib_ipoib")
    if f"lookup {TABLE}" not in run("ip rule"):
        put(WERE_DOWN, " ".join(each.pci for each in (FIRST, SECOND) if not each.is_up()))
        # What we send must find its route before the table that knows both addresses as ours.
        run(f"ip rule add priority 1 iif lo lookup {TABLE}")
        run("ip rule add priority 2 lookup local")
        run("ip rule delete priority 0")
        # While a netdev is away, a consumer would otherwise reconnect within the other adapter.
        for each in FIRST, SECOND:
            run(f"ip route add unreachable {each.address} metric 1 table {TABLE}")
    for near, far in (FIRST, SECOND), (SECOND, FIRST):
        netdev = until(f"{near.pci} has a netdev", lambda: near.netdev)
        for setting in SETTINGS:
            put(f"/proc/sys/net/ipv4/conf/{netdev}/{setting}", 1)
        run(f"ip address replace {near.address}/24 dev {netdev}")
        run(f"ip link set {netdev} up")
        run(f"ip route replace {far.address} dev {netdev} src {near.address} table {TABLE}")
    until("both ports are up", lambda: FIRST.is_ready() and SECOND.is_ready())
    until("a ping is answered", lambda: run(f"ping -c 1 -w 2 {SECOND.address}"))


def disconnect():
    run("ip rule add priority 0 lookup local")
    run(f"ip route flush table {TABLE}")
    for priority in 1, 2:
        run(f"ip rule delete priority {priority}")
    for adapter in FIRST, SECOND:
        run(f"ip address delete {adapter.address}/24 dev {adapter.netdev}")
        for setting in SETTINGS:
            put(f"/proc/sys/net/ipv4/conf/{adapter.netdev}/{setting}", 0)
        if adapter.pci in get(WERE_DOWN):
            run(f"ip link set {adapter.netdev} down")
    if not FIRST.is_ethernet:
        run("rmmod ib_ipoib")


def connections():
    """The RC queue pairs that can send, as (module, device, number)."""
    ids, pairs = (json.loads(run(f"rdma -j resource show {kind}")) for kind in ("cm_id", "qp"))
    # A queue pair that rdma_cm made bears that name, and only its identifier the consumer's.
    owners = {(each["ifname"], each.get("lqpn")): each["comm"] for each in pairs + ids}
    return {
        (owners[qp["ifname"], qp["lqpn"]].strip("[]"), qp["ifname"], qp["lqpn"])
        for qp in pairs
        if (qp["type"], qp["state"]) == ("RC", "RTS")
    }


def rdma_function(adapter):
    (path,) = glob.glob(f"{adapter.path}/mlx5_core.rdma.*")
    return path
