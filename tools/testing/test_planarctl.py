# SPDX-License-Identifier: GPL-2.0
"""planarctl from its package, in guests that stand for test hosts: udev, DKMS and mlx5_ib."""

import json

import pytest
from harness import GUEST, SYSFS, eventually

pytestmark = pytest.mark.full
ADDRESS = "0000:00:08.0"
OURS, STOCK = "planar_mlx5.rdma", "mlx5_ib.rdma"
MAIN_JOB = """rdma dev del planes; rdma dev add smi1 type SMI parent ibp8
for plane in 1 2 3 4; do smpquery -C smi1 -P $plane -D nodedesc 0,$plane; done"""
on_both_kernels = pytest.mark.parametrize("host", ["6.12", "latest"], indirect=True)


def call(guest, script):
    return guest.sh(f". {GUEST}/host.sh; {script}")


def drivers(guest):
    return call(guest, "drivers").split()


@pytest.fixture
def host(request, shared_guest, debs):
    """Whatever a test has planarctl do, this host ends as it began."""
    kernel = getattr(request, "param", "6.12")
    options = ("--kernel", kernel, "--udev", "--sm", "--package", debs["planar-dkms"])
    guest = shared_guest(f"host-{kernel}", "stock", *options)
    before = call(guest, f"[ -e {SYSFS}/ibp8 ] || furnish; snapshot")
    other = guest.sh("rdma dev show mlx5_1; ip -oneline link show ib1")  # with their numbers
    yield guest
    assert call(guest, "snapshot") == before
    assert guest.sh("rdma dev show mlx5_1; ip -oneline link show ib1") == other


@on_both_kernels
def test_installing_builds_the_modules_and_takes_nothing(host):
    assert host.sh('dkms status -k "$(uname -r)"').strip().endswith(": installed")
    assert "/updates/dkms/planar_mlx5.ko" in host.sh("modinfo --filename planar_mlx5")
    host.sh("udevadm trigger --action=add --subsystem-match=auxiliary --settle")
    assert drivers(host) == [STOCK, STOCK] and "planar" not in host.sh("lsmod")
    assert host.sh("planarctl check") == "nothing stands in Planar's way\n"


@on_both_kernels
def test_try_runs_the_main_job_on_one_adapter(host):
    inside = f". {GUEST}/host.sh; drivers; ip -brief address show fabric; {MAIN_JOB}; exit 7"
    done = host.attempt(f"planarctl try ibp8 -- sh -ec '{inside}'")
    lines = done.stdout.splitlines()
    assert done.returncode == 7, done.stderr
    assert lines[:2] == [OURS, STOCK] and "10.1.0.5/24 fd00::5/64" in lines[2]
    assert [line.rpartition(".")[2] for line in lines[3:]] == [f"plane {n}" for n in (1, 2, 3, 4)]


def test_use_lasts_through_a_reload_and_status_tells(host):
    ours, other = json.loads(host.sh(f"planarctl use planar {ADDRESS}; planarctl status --json"))
    assert (ours["name"], ours["driver"], ours["planes"]) == ("ibp8", "planar", 4)
    assert ours["sub_devices"] == ["planes"] and "RC" in ours["qp_types"]
    assert ours["firmware"] == host.read("ibp8/fw_ver")[0]
    assert (other["driver"], other["planes"], other["qp_types"]) == ("stock", 0, None)
    host.sh(f"rdma dev del planes; devlink dev reload pci/{ADDRESS}; udevadm settle")
    assert drivers(host) == [OURS, STOCK]
    call(host, "planarctl use stock 00:08.0; furnish")


def test_holders_are_named_and_refused(host):
    complaint = host.refusal(
        """ip route add default via 10.1.0.1; trap 'ip route del default' EXIT
        sleep 600 </dev/infiniband/"$(ls /sys/class/infiniband/ibp8/device/infiniband_verbs)" &
        planarctl use planar ibp8 || { kill $!; exit 1; }"""
    )
    assert "sleep (process " in complaint and "the default route (through fabric)" in complaint


def test_failed_bind_puts_the_old_driver_back(host):
    done = host.attempt("simctl fail mlx5_0 ALLOC_PD; planarctl try ibp8 -- echo ran || echo $?")
    assert done.stdout == "125\n"
    assert f"binding planar_mlx5 to {ADDRESS} failed: Input/output error" in done.stderr


def test_lost_terminal_restores(host):
    done = host.attempt("planarctl try ibp8 -- sh -c 'kill -HUP $PPID; exec sleep 600' 2>&-")
    assert done.returncode == 129


def test_restore_after_a_kill(host):
    host.refusal("planarctl try ibp8 -- sh -c 'rdma dev set ibp8 name lost; kill -KILL $PPID'")
    assert drivers(host) == [OURS, STOCK]
    assert "run planarctl restore" in host.refusal("planarctl use stock lost")
    host.sh("planarctl restore ibp8")


def test_selftest_reports(host):
    host.wait_until_active()
    output = host.sh("cd /tmp; planarctl selftest ibp8")
    assert "passed  plane 4's neighbour answers an SMP" in output
    assert " 0 failed, " in output.splitlines()[-1]
    report = host.sh("cat /tmp/planar-selftest-0000-00-08.0.txt")
    assert "== the host\nLinux 6.12" in report and report.count("NodeType:") == 8


def test_check_names_each_obstacle_with_a_remedy(host):
    output = host.refusal(f". {GUEST}/host.sh; obstructed planarctl check {ADDRESS}")
    signs = ("OFED", "signatures", "Linux 6.12", "g++ 11", "switchdev", "multiport")
    assert len(lines := output.splitlines()) == 2 * len(signs), output
    for sign, what, remedy in zip(signs, lines[::2], lines[1::2]):
        assert sign in what and remedy.startswith("    remedy: ")


def test_bad_input(host):
    assert "this host has ibp8, mlx5_1" in host.refusal("planarctl use planar 'x; reboot'")
    assert "use needs root" in host.refusal("setpriv --reuid 1000 planarctl use planar ibp8")


@pytest.mark.parametrize("driver", ["stock", "planar"])
def test_rule_gives_each_multi_plane_adapter_a_sub_device(host, driver):
    rule = "/etc/udev/rules.d/70-planar-smi.rules"
    script = f"""rdma dev del planes; ln -s /usr/share/planarctl/70-planar-smi.rules {rule}
        udevadm control --reload; udevadm trigger --action=add --subsystem-match=infiniband --settle
        rm {rule}; udevadm control --reload; ls {SYSFS}
        rdma dev del smi_ibp8; rdma dev add planes type SMI parent ibp8"""
    script = script if driver == "stock" else f"planarctl try ibp8 -- sh -ec '{script}'"
    assert host.sh(script).split() == ["ibp8", "mlx5_1", "smi_ibp8"]


def test_choice_lasts_through_a_new_bond(shared_guest):
    """With the planarctl that every guest has."""
    guest = shared_guest("host-roce", "stock", "--hardware", "roce", "--udev")
    guest.on_ethernet("planarctl use planar mlx5_0; bond active-backup eth0 eth1")
    eventually(lambda: drivers(guest) == [OURS, STOCK] and "mlx5_bond_0" in guest.devices())
    guest.on_ethernet("udevadm settle; dissolve")
    eventually(lambda: drivers(guest) == [OURS, STOCK, STOCK])


FURNISH_VFS = """modprobe --all sch_ingress 8021q; mode switchdev; vfs 2; udevadm settle
    rdma dev set mlx5_0 name eswitch; ip link set $(representor 1) name tenant mtu 1400 up
    ip address add 10.4.0.1/24 dev tenant; ip link set eth0 vf 1 mac 02:00:00:00:00:07"""


@pytest.fixture(params=["6.12", "latest"])
def switchdev(request, shared_guest):
    options = ("--kernel", request.param, "--hardware", "sriov", "--udev")
    guest = shared_guest(f"host-sriov-{request.param}", "stock", *options)
    prepare = f". {GUEST}/sriov.sh; [ -e {SYSFS}/eswitch ] || {{ {FURNISH_VFS}; }}"
    state = "snapshot; rdma link | sort; ip link show eth0 | grep -o 'vf .* brd'"
    before = call(guest, f"{prepare}; {state}")
    yield guest
    assert call(guest, state) == before


def test_try_and_selftest_in_switchdev_with_vfs(switchdev):
    assert "switchdev" not in switchdev.attempt("planarctl check eswitch").stdout
    inside = switchdev.sh(
        f"planarctl try eswitch -- sh -ec '. {GUEST}/host.sh; drivers; rdma link'"
    )
    assert inside.split()[:4] == ["planar_mlx5.rep", STOCK, STOCK, STOCK]
    assert "eswitch/3 state ACTIVE physical_state LINK_UP netdev tenant" in inside
    assert " 0 failed, " in switchdev.sh("cd /tmp; planarctl selftest eswitch")


@pytest.mark.parametrize("switchdev", ["6.12"], indirect=True)
def test_what_legacy_mode_would_lose_is_named_and_refused(switchdev):
    complaint = switchdev.refusal(
        """tc qdisc add dev tenant ingress
        ip link add link tenant name tenant7 type vlan id 7
        trap 'ip link del tenant7; tc qdisc del dev tenant ingress' EXIT
        planarctl use planar eswitch"""
    )
    assert "tc (on tenant)" in complaint and "tenant7 (over tenant)" in complaint


def test_choice_lasts_through_changes_of_mode(shared_guest):
    guest = shared_guest("host-modes", "stock", "--hardware", "sriov", "--udev")
    guest.sh("planarctl use planar mlx5_0")
    for mode, bound, ports in (("switchdev", "planar_mlx5.rep", 6), ("legacy", OURS, 1)):
        guest.sh(f". {GUEST}/sriov.sh; mode {mode}; udevadm settle")
        assert drivers(guest) == [bound, STOCK]
        assert len(guest.read("mlx5_0/ports/*/planar/qp_types")) == ports
