# SPDX-License-Identifier: GPL-2.0
"""Firmware commands, counted against mlx5_ib's in the same run. No clock is involved."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ADD, DRIVERS, PROJECT, booted

pytestmark = pytest.mark.full

LOAD = {
    "stock": "modprobe mlx5_ib",
    "planar": "cd /run/planar/modules; insmod planar_core.ko; insmod planar_mlx5.ko",
}
WORK = {"add": ADD, "ibstat": "ibstat", "smpquery": "smpquery -C smi1 -P 3 -D nodedesc 0,3"}


def commands_when_quiet(guest, pause):
    last = None
    while (now := guest.stats()["commands"]) != last:
        last = now
        time.sleep(pause)
    return now


def costs_under(driver, hardware):
    spent = {}
    with booted(f"costs-{driver}", "none", "--hardware", hardware) as guest:
        guest.sh("modprobe --all ib_umad ib_uverbs")
        before = commands_when_quiet(guest, 0)
        for name, work in ({"bind": LOAD[driver]} | WORK).items():
            guest.sh(work)
            # mlx5_ib goes on making mkeys long after it has bound.
            after = commands_when_quiet(guest, 3 if name == "bind" else 0)
            spent[name], before = after - before, after
    return spent


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    """By driver, for xdr's first adapter alone."""
    hardware = tmp_path_factory.mktemp("costs") / "one.toml"
    hardware.write_text(
        (PROJECT / "tools/lab/hardware/xdr.toml").read_text().rpartition("[[adapter]]")[0]
    )
    with ThreadPoolExecutor() as pool:
        return dict(zip(DRIVERS, pool.map(costs_under, DRIVERS, [hardware] * 2)))


@pytest.mark.parametrize(
    "work, factor", [("bind", 50), ("add", 10), ("ibstat", 6), ("smpquery", 6)]
)
def test_ours_asks_less(costs, record_property, work, factor):
    spent = {driver: costs[driver][work] for driver in DRIVERS}
    record_property("figure", f"firmware commands for {work}: {spent}")
    assert 0 < spent["planar"] * factor <= spent["stock"]
