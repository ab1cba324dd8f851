# SPDX-License-Identifier: GPL-2.0
"""xdr-pair: our driver on host a, and mlx5_ib across the wire on host b."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import (
    FEW_RECEIVES,
    GUEST,
    NO_MKEY_CACHE,
    ONE_CPU,
    booted,
    eventually,
    lab,
    ok,
    one_line,
)
from test_applications import MPIRUN, OPTIONS

pytestmark = pytest.mark.full

PAIR = ("--hardware", "xdr-pair", *NO_MKEY_CACHE, "--append", FEW_RECEIVES)
FUNCTIONS = f". {GUEST}/two_hosts.sh"
NVME_STATE = "cat /sys/class/nvme/nvme0/state"


def call(host, script):
    return host.sh(f"{FUNCTIONS}; {script}")


@pytest.fixture(scope="module")
def hosts():
    with booted("pair", "planar", *PAIR, *OPTIONS, "--driver", "b=stock", "--sm", "--smi") as guest:
        a, b = guest.on("a"), guest.on("b")
        for host in a, b:
            call(host, "join_network")
        call(a, "retrying ping -c 1 -w 2 10.0.0.2")
        yield a, b


def across(server, client, serving, asking):
    with ThreadPoolExecutor() as pool:
        served = pool.submit(server.sh, f"timeout 300 {serving}")
        return call(client, f"retrying {asking}") + served.result()


def test_each_host_has_its_own_driver_and_its_own_planes(hosts):
    script = """uname -n; ls /sys/class/infiniband; lsmod | grep -oE '^(mlx5_ib|planar_mlx5)'
        smpquery -C smi1 -P 3 -D nodedesc 0,3,{} | sed 's/.*\\.//'"""
    a, b = hosts
    assert a.sh(script.format(3)).split() == "a mlx5_0 mlx5_1 smi1 planar_mlx5 b mlx5_0".split()
    assert b.sh(script.format(1)).split() == "b mlx5_0 smi1 mlx5_ib a mlx5_0".split()
    assert "no host c; there are a, b" in one_line(a.on("c").lab("exec", "--", "true"))


@pytest.mark.parametrize("server, address", [(0, "10.0.0.1"), (1, "10.0.0.2")])
def test_ipoib_rping_and_perftest(hosts, server, address):
    server, client = hosts[server], hosts[1 - server]
    assert " 0% packet loss" in client.sh(f"ping -c 2 -s 9000 {address}")
    rping = f"rping -a {address} -C 5 -V -v"
    assert across(server, client, f"{rping} -s", f"{rping} -c").count("ping data: rdma-ping-4") == 2
    for program in "ib_write_bw", "ib_read_bw", "ib_send_bw":
        command = f"{program} -d mlx5_0 -n 20 -F"
        output = across(server, client, command, f"{command} {address}")
        assert len(re.findall(r"^ 65536 +20 ", output, re.M)) == 2


def test_mpi_job_has_a_rank_on_each_host(hosts):
    a, b = hosts
    remote = f"python3 {GUEST}/remote.py"
    received = "mlx5_0/ports/1/counters/port_rcv_data"
    before = int(b.read(received)[0])
    with ThreadPoolExecutor() as pool:
        daemon = pool.submit(b.sh, f"timeout 500 {remote} --serve 10.0.0.2")
        call(b, "retrying sh -c 'ss -ltn | grep -q :5140'")
        options = (
            f"--prtemca plm_ssh_agent '{remote}' --host 10.0.0.1,10.0.0.2 --map-by node -x UCX_TLS"
        )
        output = a.sh(f"UCX_TLS=rc_x,self {MPIRUN} {options} -n 2 python3 {GUEST}/allreduce.py")
        daemon.result()
    assert output.count("has the right sums") == 2
    assert 4 * (int(b.read(received)[0]) - before) >= 800_000


def test_nvme_outlives_a_crash_and_a_reboot_of_its_target(hosts):
    a, b = hosts
    call(b, "export_disk")
    assert call(a, "connect_disk; fill_disk") == b.sh("cksum </tmp/disk")

    done = b.lab("exec", "--", "sh", "-c", "echo c >/proc/sysrq-trigger")
    assert done.returncode == 123 and "host b: the kernel reported a fault" in done.stderr
    assert "planar-lab reboot --host b" in one_line(b.lab("exec", "--", "true"))
    eventually(lambda: a.sh(NVME_STATE) != "live\n", 120)
    planes = json.loads(a.sh("simctl fabric"))["planes"]
    assert [[each["up"] for each in plane["cables"]].count(False) for plane in planes] == [1] * 4

    ok(b.lab("reboot"))
    call(b, "join_network; export_disk")
    eventually(lambda: a.sh(NVME_STATE) == "live\n", 300)
    assert call(a, "fill_disk") == b.sh("cksum </tmp/disk")
    a.sh("echo 1 >/sys/class/nvme/nvme0/delete_controller")


def test_subnet_comes_back_with_the_host_of_its_manager(hosts):
    a, b = hosts
    ok(a.lab("reboot"))
    call(a, "join_network; retrying ping -c 1 -w 2 10.0.0.2")
    assert b.read("mlx5_0/ports/1/state") == ["4: ACTIVE"]


def test_each_host_has_its_own_kernel_and_is_charged_with_its_own_faults(tmp_path):
    files = ("--results", tmp_path, "--trace", tmp_path / "trace")
    options = (*PAIR, *ONE_CPU, "--kernel", "b=latest", "--driver", "b=stock", *files)
    # This breaks a rule after b's last command, so it is `down` that tells of it.
    stray_write = """python3 -c "import mmap, os
bar = mmap.mmap(os.open('/sys/bus/pci/devices/0000:00:08.0/resource0', os.O_RDWR), 0)
memoryview(bar).cast('I')[0x700000 // 4] = 1" """
    with booted("kernels", "planar", *options, "--append", "iomem=relaxed", ends_with=123) as guest:
        a, b = guest.on("a"), guest.on("b")
        assert a.sh("uname -r").startswith("6.12") and not b.sh("uname -r").startswith("6.12")
        assert json.loads(a.sh("simctl stats b:mlx5_0")) != a.stats()
        b.sh(f"(sleep 5; {stray_write}) >/dev/null 2>&1 &")
        eventually(lambda: lab("trace", tmp_path / "trace", "--kind", "violation").returncode == 0)
        a.sh("true")
    verdict = json.loads((tmp_path / "result.json").read_text())
    assert verdict["verdict"].startswith("host b: mlx5_0: the driver broke a rule (doorbell)")
    assert verdict["hosts"]["b"]["release"] in (tmp_path / "kernel.b.log").read_text()
