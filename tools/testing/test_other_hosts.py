# SPDX-License-Identifier: GPL-2.0
"""The rows of docs/hosts.md's table: arm64, large pages, an IOMMU, and Debian's other kernels."""

import re

import pytest
from harness import ADD, FEW_RECEIVES, FOR_POLLING, GUEST, NO_MKEY_CACHE, ONE_CPU, booted, lab, ok
from harness import one_line

from lab import backports, root

pytestmark = pytest.mark.full

HOSTS = {
    "arm64": ("--arch", "arm64", "--kernel", "6.12"),
    "arm64-16k": ("--arch", "arm64", "--kernel", "6.12-16k"),
    "iommu": ("--iommu",),
}
SIGNS = {
    "arm64": ("uname -m; getconf PAGESIZE", "aarch64 4096"),
    "arm64-16k": ("uname -m; getconf PAGESIZE", "aarch64 16384"),
    "iommu": ("cat /sys/class/infiniband/*/device/iommu_group/type", "DMA DMA"),
}
# We link and unlink a sub-device as ib_core does, so each of us takes down what the other set up.
SHARED_LIST = f"""cd /run/planar/modules; insmod planar_core.ko; insmod planar_mlx5.ko
    {ADD}; devlink dev reload pci/0000:00:08.0; rdma dev del smi1; rmmod planar_mlx5"""


def check_is_right_and_the_demo_runs(*options):
    script = f"planarctl check; sh tools/demo.sh; {SHARED_LIST}; uname -r"
    options = (*options, *ONE_CPU, "--append", FEW_RECEIVES, "--timeout", 900)
    output = ok(lab("run", *options, "--driver", "none", "--", "sh", "-ec", script))
    assert output.startswith("nothing stands in Planar's way\n")
    assert re.findall(r"\.plane (\d)", output) == list("1234")
    return output.splitlines()[-1]


@pytest.mark.parametrize("host", HOSTS)
def test_check_and_demo(host):
    check_is_right_and_the_demo_runs(*HOSTS[host])


def test_oldest_and_newest_base_kernel_and_each_series_of_backports():
    served = backports.served(root.prepare())
    newest = {re.match(r"\d+\.\d+", each)[0]: each for each in served}
    assert "6.12" in newest and len(newest) > 1
    for release in dict.fromkeys([served[0], *newest.values()]):
        assert check_is_right_and_the_demo_runs("--kernel", release).startswith(release)


@pytest.mark.parametrize("host", HOSTS)
def test_planes_and_checked_traffic(host, driver, probe, record_property):
    options = (*HOSTS[host], *FOR_POLLING, *NO_MKEY_CACHE, "--append", FEW_RECEIVES, "--sm")
    with booted("host", driver, *options) as guest:
        question, answer = SIGNS[host]
        assert guest.sh(question).split() == answer.split()
        assert "plane 3" in guest.sh(f"{ADD}; smpquery -C smi1 -P 3 -D nodedesc 0,3")
        for program in ("rc_pingpong -s 70000", "uc_pingpong", "ud_pingpong", "srq_pingpong"):
            output = guest.sh(f"sh {GUEST}/pair.sh ibv_{program} -c -n 10")
            assert output.count("10 iters in") == 2 and "invalid data" not in output
        record_property("cases", probe(guest, "Traffic.*:Regions.*:Memory/Paging.*:Reaching.*"))
        assert " 0% packet loss" in guest.sh(f"sh {GUEST}/ipoib.sh; ping -c 2 -s 9000 10.0.0.2")


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--arch riscv64", "riscv64 is not amd64 or arm64"),
        ("--kernel 6.12-16k", "needs --arch arm64"),
        ("--arch arm64 --kernel latest", "arm64 has the kernels 6.12 and 6.12-16k"),
        ("--arch arm64 --kernel debug", "the debug kernel is for amd64"),
        ("--arch arm64 --iommu", "--iommu needs an amd64 kernel"),
        ("--kernel debug --iommu", "CONFIG_INTEL_IOMMU"),
        ("--arch arm64 --hardware sriov", "virtual functions needs --arch amd64"),
    ],
)
def test_host_that_the_lab_lacks_is_refused(options, cause):
    assert cause in one_line(lab("run", *options.split(), "--", "true"))
