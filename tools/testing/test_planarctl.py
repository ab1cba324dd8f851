# SPDX-License-Identifier: GPL-2.0
"""planarctl from its package, in guests that stand for test hosts: udev, DKMS and mlx5_ib."""

import json

import pytest
from harness import GUEST, NO_MKEY_CACHE, SYSFS, booted, eventually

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


SSH = """ip netns add far; ip link add link ib1 name far1 type ipoib pkey 0xffff
    ip link set far1 netns far; ip -n far address add 10.1.0.6/24 dev far1
    ip -n far link set far1 up
    ip netns exec far python3 -Sc 'import socket, time
server = socket.create_server(("", 22)); time.sleep(600)' >/dev/null 2>&1 &
    trap "kill $!; ip -n far link del far1; ip netns del far" EXIT
    until ping -q -c 1 10.1.0.6 && grep -q ':0016 .* 0A ' /proc/$!/net/tcp; do :; done >/dev/null
    bash -c 'exec 3<>/dev/tcp/10.1.0.6/22; planarctl try ibp8 -- echo ran || exit 1'"""


def test_connection_over_ipoib_is_not_cut(host):
    host.wait_until_active()
    assert "in use by the connection to 10.1.0.6:22 (through fabric)" in host.refusal(SSH)


def test_what_cannot_be_restored_is_named_and_refused(host):
    things = {
        "ip address {} 10.6.0.5/24 dev fabric valid_lft 900 preferred_lft 900": "lease of 10.6.0.5",
        "ip route {} 10.7.0.0/16 nexthop via 10.1.0.1 nexthop via 10.1.0.2": "multipath route",
        "tc qdisc {} dev storage root pfifo": "tc (on storage)",
        "ip link {} guest link fabric type ipoib pkey 0x8002": "",
    }
    add, delete = ("; ".join(each.format(verb) for each in things) for verb in ("add", "del"))
    complaint = host.refusal(
        f"""{add}; ip netns add box; ip link set guest netns box
        trap 'ip -n box link set guest netns 1; ip netns del box; {delete}' EXIT
        planarctl selftest --report /dev/null ibp8"""
    )
    for sign in (*things.values(), "guest (in another namespace)"):
        assert sign in complaint


def test_sub_device_does_not_stand_for_its_parent(host):
    assert "planes is a sub-device; " in host.refusal("planarctl use planar planes")


def test_long_name_of_a_sub_device_comes_back_whole(host):
    name = "planes_of_the_first_adapter"
    script = f"planarctl try ibp8 -- ls {SYSFS}; rdma dev set {name} name planes"
    assert name in host.sh(f"rdma dev set planes name {name}; {script}").split()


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
    signs = (
        "OFED",
        "signatures",
        "lacks RDMA sub-devices",
        "clang",
        "CONFIG_MLX5_INFINIBAND",
        "g++ 11",
    )
    signs += ("switchdev", "multiport")
    assert len(lines := output.splitlines()) == 2 * len(signs), output
    for sign, what, remedy in zip(signs, lines[::2], lines[1::2]):
        assert sign in what and remedy.startswith("    remedy: ")


@pytest.mark.parametrize(
    "depends, cause",
    [
        ("*planar_mlx5*", "Planar is built against a vendor's OFED stack, which does not run here"),
        ("*mlx5_core", "a vendor's OFED stack is installed, but the kernel's own runs"),
    ],
)
def test_check_sees_modules_and_a_stack_that_do_not_fit(host, depends, cause):
    fake = f'case $* in *depends{depends}) echo mlx_compat ;; *) /usr/sbin/modinfo "$@" ;; esac'
    script = f"""mkdir -p /tmp/fakes; printf '#!/bin/sh\\n%s\\n' '{fake}' >/tmp/fakes/modinfo
        chmod +x /tmp/fakes/modinfo; PATH=/tmp/fakes:$PATH planarctl check"""
    assert cause in host.refusal(script).splitlines()[0]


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


def test_persistent_names_come_back_and_each_gets_its_own_sub_device(tmp_path):
    hardware = tmp_path / "two.toml"
    hardware.write_text("[[adapter]]\nplanes = 2\ncables = []\n" * 2)
    with booted("names", "stock", "--hardware", hardware, "--udev", *NO_MKEY_CACHE) as guest:
        before = call(
            guest,
            """rm /etc/udev/rules.d/60-rdma-persistent-naming.rules
            rm /etc/udev/rules.d/80-net-setup-link.rules; udevadm control --reload
            modprobe ib_ipoib; udevadm trigger --action=add -s infiniband -s net --settle
            ip address add 10.1.0.5/24 dev ibp0s8; snapshot""",
        )
        assert guest.devices() == ["ibp0s8", "ibp0s9"]
        assert "10.1.0.5" in guest.sh("planarctl try ibp0s8 -- ip address show ibp0s8")
        assert call(guest, "snapshot") == before
        guest.sh("for n in 8 9; do rdma dev set ibp0s$n name ibP2p193s0f$n; done; planarctl smi")
        assert guest.devices()[2:] == ["smi_bP2p193s0f8", "smi_bP2p193s0f9"]


def test_ethernet_netdev_keeps_what_others_set_meanwhile(shared_guest):
    guest = shared_guest("host-roce", "stock", "--hardware", "roce", "--udev")
    others = "ip link set eth0 mtu 1400 up; ip address add 10.8.0.1/24 dev eth0"
    after = guest.sh(
        f"""planarctl try mlx5_0 -- sh -ec '{others}; ip route add 10.9.0.0/16 via 10.8.0.2'
        ip address show eth0; ip route; ip address flush eth0; ip link set eth0 mtu 1500 down"""
    )
    assert all(sign in after for sign in ("mtu 1400", "10.8.0.1/24", "10.9.0.0/16 via"))


def test_choice_lasts_through_a_reload_without_udev(shared_guest):
    guest = shared_guest("host-no-udev", "stock", "--hardware", "ndr")
    reload = f"devlink dev reload pci/{ADDRESS}"
    guest.sh(f"planarctl use planar mlx5_0; {reload}")
    eventually(lambda: drivers(guest) == [OURS, STOCK])
    guest.sh(f"planarctl use stock {ADDRESS}; while pgrep -f 'ctl[.]keeper'; do sleep 1; done")
    unkept = f"sh -c 'pkill -f ctl[.]keeper; {reload}'"
    done = guest.attempt(f"planarctl try {ADDRESS} -- {unkept} || echo $?")
    assert done.stdout == "125\n" and "so the command did not test Planar" in done.stderr
    assert drivers(guest) == [STOCK, STOCK]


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
