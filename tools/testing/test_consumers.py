# SPDX-License-Identifier: GPL-2.0
"""The kernel's own RDMA consumers, all at once, with their data checked and through faults."""

import errno
import json

import pytest
from harness import DRIVERS, FEW_RECEIVES, GUEST, NO_MKEY_CACHE, booted

DRILL = f"python3 -SB {GUEST}/consumers/drill.py"
QUICK = (*NO_MKEY_CACHE, "--append", FEW_RECEIVES)
# NFS comes first, so that its server's grace period passes while the others start.
ON_INFINIBAND = ("nfs", "rds", "nvme", "srp", "iser")
CONSUMERS = {"roce": (*ON_INFINIBAND, "smc"), "xdr": ON_INFINIBAND}
SIZE = 128 << 10
STATE = "ip rule; ip -4 -br address; ip -br link show up; sysctl -ar 'accept_local|arp_ignore'"


class Rig:
    """Restarts the consumers only for other ones, or to give the first card the other part."""

    def __init__(self, guest, hardware):
        self.guest, self.hardware, self._running = guest, hardware, None

    def drill(self, action, part, names):
        wanted = " ".join((part, *names))
        if wanted != self._running:
            self.stop()
            self.guest.sh(f"{DRILL} start {wanted}")
            self._running = wanted
        results = json.loads(self.guest.sh(f"{DRILL} {action} {wanted}"))
        assert tuple(results) == names
        return results

    def stop(self):
        running, self._running = self._running, None
        if running:
            self.guest.sh(f"{DRILL} stop {running}")


@pytest.fixture(
    scope="module",
    params=[(hardware, driver) for hardware in CONSUMERS for driver in DRIVERS],
    ids="-".join,
)
def rig(request):
    hardware, driver = request.param
    options = ("--package", "open-iscsi", *QUICK, *(["--sm"] if hardware == "xdr" else []))
    with booted("consumers", driver, "--hardware", hardware, *options) as guest:
        made = Rig(guest, hardware)
        yield made
        made.stop()


def assert_went_by_rdma(results):
    """The drill has compared the data. Only RDMA moves the counters of reads and writes."""
    for name, seen in results.items():
        for end in seen["host"], seen["target"]:
            assert min(end["sent"], end["received"]) >= SIZE and end["connections"], (name, seen)
        assert seen["host"]["writes"], (name, seen)
        assert seen["target"]["writes"] if name == "smc" else seen["host"]["reads"], (name, seen)


def assert_survived(results):
    assert_went_by_rdma(results)
    for name, seen in results.items():
        # Otherwise the fault has missed it.
        assert seen["passed"]["during"] == 0, (name, seen)
        # Two promise to hide an outage, but NFS passes on what mlx5_core says of dead firmware.
        if name in ("nfs", "rds"):
            allowed = f"[Errno {errno.ENOLINK}]" if name == "nfs" else ()
            assert all(error.startswith(allowed) for error in seen["errors"]), (name, seen)


def test_rds(roce_guest):
    rig = Rig(roce_guest("planar"), "roce")
    before = rig.guest.sh(STATE)
    try:
        assert_went_by_rdma(rig.drill("check", "host", ("rds",)))
    finally:
        rig.stop()
    assert rig.guest.sh(STATE) == before


@pytest.mark.full
@pytest.mark.parametrize("fault", ["pull", "unbind", "crash"])
def test_targets_survive(rig, fault):
    assert_survived(rig.drill(fault, "target", CONSUMERS[rig.hardware]))


@pytest.mark.full
@pytest.mark.parametrize("fault", ["pull", "unbind"])
def test_hosts_survive(rig, fault):
    assert_survived(rig.drill(fault, "host", CONSUMERS[rig.hardware]))


@pytest.mark.full
def test_hosts_survive_a_crash(rig):
    names = CONSUMERS[rig.hardware]
    if rig.guest.is_stock:  # the last test has its other two
        names = tuple(name for name in names if name not in ("nfs", "srp"))
    assert_survived(rig.drill("crash", "host", names))


@pytest.mark.full
def test_removal_just_after_firmware_died(driver):
    """Each removal waits a minute for a command that firmware will never answer."""
    with booted("removal", driver, "--sm", *QUICK) as guest:
        rig = Rig(guest, "xdr")
        for removal in "reload", "remove":
            results = rig.drill(removal, "host", ("nvme", "ipoib"))
            assert results.pop("ipoib")["passed"]["during"] == 0
            assert_survived(results)


@pytest.mark.full
def test_mlx5_ib_warns_for_srp_and_hangs_for_nfs_after_a_crash():
    """NFS is loaded last, so it is removed first, and SRP's removal never gets to panic."""
    with booted("doomed", "stock", "--hardware", "roce", *QUICK, ends_with=None) as guest:
        assert_went_by_rdma(Rig(guest, "roce").drill("check", "host", ("srp", "nfs")))
        script = """sysctl -qw kernel.hung_task_timeout_secs=20; simctl crash mlx5_0
            until dmesg | grep -q ' rpcrdma_remove_one+'; do sleep 2; done; dmesg"""
        done = guest.lab("exec", "--timeout", 300, "--", "sh", "-ec", script)
    assert done.returncode == 123, done.stderr
    assert "got unsolicited completion" in done.stdout and "blocked for more than" in done.stdout
