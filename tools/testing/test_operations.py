# SPDX-License-Identifier: GPL-2.0
"""The `ib_device_ops` of live devices under both drivers, against the manual's list."""

import re

import pytest
from harness import DRIVERS, NO_MKEY_CACHE, PROJECT, SYSFS, lab, ok
from lab import kernels, root

pytestmark = pytest.mark.full

# One kprobe takes only so much text.
PER_PROBE = 40


def all_operations(kernel):
    header = (kernels.debian(root.prepare(), kernel).source / "include/rdma/ib_verbs.h").read_text()
    table = re.search(r"^struct ib_device_ops \{.*?^\};", header, re.M | re.S)[0]
    return re.findall(r"^\t\w[^(;]*\(\*(\w+)\)\(", table, re.M)


def installed(driver, kernel, hardware):
    """A kprobe reads each member by its name, through the kernel's BTF."""
    names = all_operations(kernel)
    probes = "\n".join(
        f"p:ops/part{start} ib_query_port "
        + " ".join(f"op{n}=device->ops.{names[n]}" for n in range(len(names))[start:][:PER_PROBE])
        for start in range(0, len(names), PER_PROBE)
    )
    script = f"""cd /sys/kernel/tracing; echo '{probes}' >kprobe_events; echo 1 >events/ops/enable
        cat {SYSFS}/mlx5_0/ports/1/state >/dev/null; echo 0 >events/ops/enable; cat trace"""
    options = ["--driver", driver, "--kernel", kernel, "--hardware", hardware, "--cpus", 1]
    trace = ok(lab("run", *options, *NO_MKEY_CACHE, "--", "sh", "-ec", script))
    values = {names[int(n)]: int(value, 16) for n, value in re.findall(r" op(\d+)=(\w+)", trace)}
    assert len(values) == len(names) > 100
    return {name for name, value in values.items() if value}


@pytest.mark.parametrize("kernel, hardware", [("6.12", "roce"), ("latest", "xdr")])
def test_manual_lists_each_operation_that_only_mlx5_ib_has(kernel, hardware):
    stock, ours = (installed(driver, kernel, hardware) for driver in DRIVERS)
    page = (PROJECT / "docs/differences.md").read_text()
    listed = set(re.findall(r"`(\w+)`", page.partition("### Operations")[2]))
    assert "post_send" in stock & ours
    assert not (unlisted := stock - ours - listed), " ".join(sorted(unlisted))
    assert not listed & ours
