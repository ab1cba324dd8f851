# SPDX-License-Identifier: GPL-2.0
"""What clusters run, from Debian's packages. docs/applications.md has the settings' reasons."""

import re

import pytest

from harness import FOR_POLLING, GUEST
from lab import root
from testing.sources import libpcap_with_rdma

pytestmark = pytest.mark.full

PACKAGES = "dpdk-dev librte-net-mlx5-25 openmpi-bin python3-mpi4py tcpdump".split()
OPTIONS = (*FOR_POLLING, *(word for name in PACKAGES for word in ("--package", name)))
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --mca pml ucx --mca pml_ucx_devices any"


@pytest.fixture
def ethernet(shared_guest, driver):
    guest = shared_guest("6dx", driver, "--hardware", "roce-6dx", *OPTIONS)
    guest.on_ethernet(
        """ip link set eth0 up; ip link set eth2 up
        within is mlx5_0 ACTIVE; within is mlx5_2 ACTIVE"""
    )
    return guest


@pytest.mark.parametrize("transport", ["dc_mlx5", "rc_x"])
def test_mpi_all_reduce_over_ucx(shared_guest, driver, transport):
    guest = shared_guest("mpi", driver, "--sm", "--hardware", "ndr", *OPTIONS)
    received = "mlx5_1/ports/1/counters/port_rcv_data"
    before = int(guest.read(received)[0])
    output = guest.sh(f"UCX_TLS={transport},self {MPIRUN} -n 2 python3 {GUEST}/allreduce.py")
    assert output.count("has the right sums") == 2
    assert 4 * (int(guest.read(received)[0]) - before) >= 800_000


def test_dpdk_bounces_frames_with_its_default_arguments(ethernet):
    output = ethernet.sh(f"python3 {GUEST}/testpmd.py")
    assert int(re.search(r"TX-packets: (\d+)", output.partition("Accumulated")[2])[1]) >= 10


def test_tcpdump_on_an_rdma_device_sees_roce(ethernet):
    libpcap = ethernet.installed(libpcap_with_rdma(root.prepare()))
    output = ethernet.on_ethernet(
        f"""connect eth0
        LD_PRELOAD={libpcap} timeout -s KILL 100 \\
            tcpdump -Z root -n -c 3 -i mlx5_0 udp port 4791 >/tmp/seen 2>/tmp/tcpdump &
        sniffer=$!
        within grep -qs listening /tmp/tcpdump
        across mlx5_0 2 ibv_rc_pingpong -n 5 -g >/dev/null
        wait $sniffer; disconnect; cat /tmp/seen"""
    )
    assert len(re.findall(r"IP 10\.1\.0\.\d\.\d+ > 10\.1\.0\.\d\.4791", output)) == 3
