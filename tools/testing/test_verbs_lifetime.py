# SPDX-License-Identifier: GPL-2.0
"""Kernel users, killed processes, dead firmware and unbinding. Ours runs on the debug kernel."""

import pytest
from harness import (
    ADD,
    DRIVERS,
    FEW_RECEIVES,
    FOR_POLLING,
    GUEST,
    NO_MKEY_CACHE,
    SYSFS,
    booted,
    eventually,
)

# Without these, stock makes keys and both post receives for as long as the tests take.
QUICK = (*NO_MKEY_CACHE, "--append", FEW_RECEIVES)
SCAN = "sleep 5; echo scan >{0}; echo scan >{0}; cat {0}".format("/sys/kernel/debug/kmemleak")


def objects(guest):
    return [guest.stats(device)["live_objects"] for device in ("mlx5_0", "mlx5_1")]


def strict_guest(name, driver, *options):
    kernel = "6.12" if driver == "stock" else "debug"
    return booted(name, driver, *FOR_POLLING, "--kernel", kernel, *QUICK, *options)


def assert_kills_leave_nothing(guest, probe, suite, case="KilledAtAnyPoint"):
    probe(guest, f"{suite}.UsesEachKindOnce")
    before = objects(guest)
    probe(guest, f"{suite}.{case}")
    after = objects(guest)
    if guest.is_stock:  # it keeps keys for reuse
        for counts in before + after:
            del counts["mkey"]
    assert after == before


@pytest.fixture(scope="module", params=DRIVERS)
def guest(request):
    with strict_guest("life", request.param, "--sm") as running:
        yield running


@pytest.mark.full
def test_pages_come_and_go_in_the_right_lock_order(guest, probe):
    """A fork would show lockdep the fault of ib_uverbs that docs/survival.md lists."""
    assert probe(guest, "Memory/Paging.*-*Fork*") == 8


@pytest.mark.full
def test_prefetch_races_with_munmap(driver, probe):
    options = (*FOR_POLLING, "--sm", *QUICK)
    with booted("munmap", driver, *options, ends_with=None if driver == "stock" else 0) as own:
        with own.fault_if_stock("WARNING.* ib_umem_odp_map_dma_and_lock"):
            assert probe(own, "Memory/Unmapping.*") == 2


def test_killed_process_leaves_nothing(guest, probe):
    """Stock can free an implicit region under its page fault, as docs/differences.md says."""
    if guest.is_stock:
        assert_kills_leave_nothing(guest, probe, "Lifetime", "KilledWithoutAnImplicitRegion")
    else:
        assert_kills_leave_nothing(guest, probe, "Lifetime")
        probe(guest, "Lifetime.ImplicitRegionGoes*")


def test_group_that_was_joined_under_two_lids_is_left(guest, probe):
    if guest.is_stock:  # it warns, which would spoil the shared guest
        with booted("lids", "stock", *NO_MKEY_CACHE, ends_with=None) as own:
            with pytest.raises(AssertionError, match="WARNING.* uverbs_destroy_ufile_hw"):
                probe(own, "Leaving.WithOneGroup*")
    else:
        probe(guest, "Traffic.Query*")
        before = objects(guest)
        probe(guest, "Leaving.WithOneGroup*")
        assert objects(guest) == before


def test_parent_moves_to_another_namespace_with_its_child(guest):
    """Stock hangs if there is a child."""
    expected = "mlx5_0" if guest.is_stock else "mlx5_0 smi1"
    guest.sh(
        f"""rdma system set netns exclusive; ip netns add away; {"" if guest.is_stock else ADD}
        rdma dev set mlx5_0 netns away
        until [ "$(echo $(ip netns exec away ls {SYSFS}))" = "{expected}" ]; do sleep 0.2; done
        [ "$(ls {SYSFS})" = mlx5_1 ]; ip netns delete away
        until rdma system set netns shared 2>/dev/null; do sleep 0.2; done"""
    )
    eventually(lambda: guest.devices() == sorted(["mlx5_1", *expected.split()]))
    # A new device is in sysfs before netlink knows it.
    guest.sh(f"while [ -e {SYSFS}/smi1 ] && ! rdma dev del smi1; do sleep 0.2; done")


def test_child_that_is_added_in_a_namespace_is_with_its_parent(guest):
    on_host = guest.sh(
        f"""rdma system set netns exclusive; ip netns add away; rdma dev set mlx5_0 netns away
        ip netns exec away {ADD}; ls {SYSFS}
        rdma dev del smi1 || ip netns exec away rdma dev del smi1; ip netns delete away
        until rdma system set netns shared 2>/dev/null; do sleep 0.2; done"""
    )
    assert on_host.split() == (["mlx5_1", "smi1"] if guest.is_stock else ["mlx5_1"])
    eventually(lambda: guest.devices() == ["mlx5_0", "mlx5_1"])


def planes_answer_again(guest):
    """Stock has lost its sub-device."""
    assert guest.devices() == ["mlx5_0", "mlx5_1", *([] if guest.is_stock else ["smi1"])]
    guest.wait_until_active()
    query = "smpquery -C smi1 -P 2 -D nd 0,2; rdma dev del smi1"
    return "plane 2" in guest.sh(f"{ADD}; {query}" if guest.is_stock else query)


def test_firmware_crash_with_mads_and_user_traffic_in_flight(guest, probe):
    guest.sh(ADD)
    asking = "while smpquery -C smi1 -P 2 -D nodedesc 0,2; do :; done >/dev/null 2>&1 &"
    probe(guest, "Lifetime.Hears*", asking)
    eventually(lambda: "health recovery succeeded" in guest.sh("dmesg"), 180)
    assert planes_answer_again(guest)
    probe(guest, "Traffic.Atomics*")


def test_reload_ends_a_quarantine_and_keeps_the_child(guest, probe):
    if not guest.is_stock:
        probe(guest, "Leaving.WithAQp*")
        assert int(guest.read("mlx5_0/quarantined_pages")[0]) > 0
    guest.sh(f"{ADD}; devlink dev reload pci/0000:00:08.0")
    assert planes_answer_again(guest)
    assert guest.is_stock or guest.read("mlx5_0/quarantined_pages") == ["0"]


def test_ipoib_in_connected_mode_then_nvme(guest):
    output = guest.sh(
        f"""sh {GUEST}/ipoib.sh
        for where in '' 'ip netns exec far'; do
            $where sh -ec 'echo connected >$(echo /sys/class/net/ib?)/mode
                ip link set $(ls /sys/class/net | grep ib) mtu 65520'
        done
        ping -c 2 -w 60 -s 60000 -M do 10.0.0.2; rdma resource show qp"""
    )
    assert "60008 bytes from" in output and "type RC state RTS" in output
    # The unbinding below must find no connection, or ib_ipoib may warn as docs/survival.md says.
    guest.sh(
        """echo datagram >/sys/class/net/ib0/mode
        ip netns exec far sh -c 'echo datagram >/sys/class/net/ib1/mode'"""
    )
    eventually(lambda: "type RC" not in guest.sh("rdma resource show qp"))
    counter = "mlx5_0/ports/1/hw_counters/rx_read_requests"
    assert int(guest.sh(f"sh {GUEST}/nvme.sh")) >= 4
    assert int(guest.read(counter)[0]) >= 4  # the target read through our fast keys


def test_unbinding_under_an_open_process(guest, probe):
    guest.sh("pkill -KILL opensm")
    probe(guest, "Lifetime.StaysOpen*", f"UNLOAD='{guest.unload}'")
    for counts in objects(guest):
        assert counts.pop("eq") <= 5 and counts.pop("uar") == 1  # mlx5_core's own
        assert set(counts.values()) == {0}
    if not guest.is_stock:
        assert guest.sh(SCAN) == ""


@pytest.mark.full
def test_ethernets_objects_survive_kills_and_dead_firmware(driver, probe):
    with strict_guest("steered", driver, "--hardware", "roce") as guest:
        assert_kills_leave_nothing(guest, probe, "EthernetLifetime")
        probe(guest, "EthernetLifetime.Hears*")
        eventually(lambda: "health recovery succeeded" in guest.sh("dmesg"), 180)
        eventually(lambda: "mlx5_0" in guest.devices())
        with guest.fault_if_stock("MODIFY_SQ: there is no rate"):
            probe(guest, "EthernetLifetime.UsesEachKindOnce")
        assert guest.is_stock or guest.sh(SCAN) == ""
