# SPDX-License-Identifier: GPL-2.0
"""Every value that a driver may keep, across its change."""

import contextlib

from harness import ADD, SYSFS, eventually, fields

PORTS = ["mlx5_0/ports/1", *(f"smi1/ports/{plane}" for plane in range(1, 5))]


def on_every_port(guest, name):
    return guest.read(*(f"{port}/{name}" for port in PORTS))


def restart_opensm(guest, options=""):
    guest.sh(
        f"""pkill -KILL opensm; while pgrep opensm >/dev/null; do sleep 0.1; done
        opensm --guid 0x0a02c90300a00100 --daemon --pidfile /run/opensm.pid {options}"""
    )


@contextlib.contextmanager
def opensm_with(guest, options):
    restart_opensm(guest, options)
    yield
    restart_opensm(guest)


def test_port_stays_up_while_any_plane_is(fabric):
    fabric.sh("simctl link mlx5_0 down --plane 3")
    assert on_every_port(fabric, "state") == ["4: ACTIVE"] * 5
    fabric.refusal("smpquery -C smi1 -P 3 -t 100 -D nodedesc 0,3")
    assert fabric.sh("smpquery -C smi1 -P 4 -D nodedesc 0,4").endswith("plane 4\n")
    fabric.sh("simctl link mlx5_0 up --plane 3")
    assert fields(fabric.sh("smpquery -C smi1 -P 3 -D portinfo 0,3 1"))["LinkState"] == "Active"


def test_state_is_never_stale(fabric):
    fabric.sh("simctl link mlx5_0 down")
    assert on_every_port(fabric, "state") == ["1: DOWN"] * 5
    assert on_every_port(fabric, "phys_state") == ["2: Polling"] * 5
    assert all(value.isdigit() for value in fabric.read("*/ports/*/counters/*"))
    assert on_every_port(fabric, "rate") == ["800 Gb/sec (4X XDR)"] + ["200 Gb/sec (1X XDR)"] * 4
    fabric.sh("simctl link mlx5_0 up")
    fabric.wait_until_active()
    eventually(lambda: fabric.attempt("saquery -C mlx5_0 -t 200 NR").returncode == 0)


def test_pkeys_follow_the_subnet_manager(fabric):
    assert on_every_port(fabric, "pkeys/1") == ["0x0000"] * 5
    fabric.sh("printf 'Default=0x7fff: ALL=full;\\nblue=0x123: ALL=full;\\n' >/tmp/partitions")
    with opensm_with(fabric, "--Pconfig /tmp/partitions"):
        eventually(lambda: on_every_port(fabric, "pkeys/1") == ["0x8123"] * 5)
    eventually(lambda: on_every_port(fabric, "pkeys/1") == ["0x0000"] * 5)


def test_gids_follow_the_subnet_manager(fabric):
    def prefixes():
        return [gid[:19] for gid in on_every_port(fabric, "gids/0")]

    old, new = "fe80:0000:0000:0000", "fe80:0000:0000:0007"
    fabric.sh("echo 'subnet_prefix 0xfe80000000000007' >/tmp/opensm.conf")
    with opensm_with(fabric, "--config /tmp/opensm.conf"):
        # mlx5_ib tells its sub-device nothing, so ib_core's copy there goes stale.
        eventually(lambda: prefixes() == [new] + [old if fabric.is_stock else new] * 4)
    eventually(lambda: prefixes() == [old] * 5)


def test_lid_follows_the_subnet_manager(fabric):
    def assign(lid):
        fabric.sh(
            f"""pkill -KILL opensm
            sed -i '/0x0a02c90300a00000/s/ .*/ {lid:#06x} {lid:#06x}/' /var/cache/opensm/guid2lid
            ibportstate -C smi1 -P 1 -D 0 1 lid {lid} >/dev/null"""
        )
        assert on_every_port(fabric, "lid") == [hex(lid)] * 5
        fabric.sh("opensm --guid 0x0a02c90300a00100 --daemon --pidfile /run/opensm.pid")
        eventually(lambda: "mlx5_0" in fabric.attempt(f"smpquery -C mlx5_1 -t 100 nd {lid}").stdout)

    usual = fabric.lid("mlx5_0")
    assign(0x77)
    assign(usual)


def test_sub_device_added_later_starts_with_current_values(fabric):
    fabric.sh(f"rdma dev del smi1; {ADD}")
    assert len(set(on_every_port(fabric, "gids/0"))) == 1
    assert fabric.sh(f"cat {SYSFS}/smi1/ports/2/sm_lid") == f"{fabric.lid('mlx5_1'):#x}\n"
