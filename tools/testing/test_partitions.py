# SPDX-License-Identifier: GPL-2.0
"""A fabric whose hosts are only limited members of the default partition, as real ones are."""

import pytest
from harness import (
    DRIVERS,
    FOR_POLLING,
    GUEST,
    NO_MKEY_CACHE,
    SYSFS,
    booted,
    eventually,
    lab,
    one_line,
)
from test_hardware_variants import hardware

DEFAULT = "Default=0x7fff,ipoib: ALL=limited, SELF=full;"
TENANT = f". {GUEST}/tenant.sh"


def tenants(*numbers):
    return "\n".join([DEFAULT, *(f"t{n}={n:#x},ipoib: ALL=full;" for n in numbers), ""])


@pytest.fixture(scope="module", params=DRIVERS)
def members(request, tmp_path_factory):
    """mlx5_0 has planes, and opensm runs on mlx5_2. The file is saved as Notepad would."""
    directory = tmp_path_factory.mktemp("partitions")
    path = directory / "my partitions.conf"
    path.write_text(tenants(0x11), encoding="utf-8-sig", newline="\r\n")
    adapters = hardware(directory / "three.toml", [(2, ""), (0, ""), (0, "")])
    options = ("--hardware", adapters, "--sm", "--partitions", path, *NO_MKEY_CACHE, *FOR_POLLING)
    with booted("partitions", request.param, *options) as guest:
        guest.sh(f"{TENANT}; join 11")
        yield guest


def pkeys(guest, device):
    return [pkey for pkey in guest.read(f"{device}/ports/1/pkeys/[0-7]") if pkey != "0x0000"]


def rewrite(guest, *numbers):
    guest.sh(f"echo '{tenants(*numbers)}' >/etc/opensm/partitions.conf; pkill -HUP opensm")
    wanted = {"0x7fff", *(f"{0x8000 | number:#x}" for number in numbers)}
    eventually(lambda: all(set(pkeys(guest, each)) == wanted for each in ("mlx5_0", "mlx5_1")))


@pytest.mark.full
def test_limited_member_reaches_the_sa(members):
    assert pkeys(members, "mlx5_0") == ["0x7fff", "0x8011"]
    assert members.sh("saquery -C mlx5_0 NR").count("Channel Adapter") == 3


@pytest.mark.full
def test_limited_members_connect_in_their_own_partition(members):
    assert members.sh(f"{TENANT}; rping_in 11 3").count("ping data") == 3


@pytest.mark.full
def test_table_is_rewritten_under_traffic(members):
    members.sh(
        f"""{TENANT}; rm -f /tmp/stop /tmp/rounds
        (until [ -e /tmp/stop ]; do rping_in 11 1 >/dev/null && echo ok || echo lost; done
            echo end) >/tmp/rounds 2>&1 &"""
    )
    for number in (22, 33):  # The second takes the place of the first in the table.
        rewrite(members, 0x11, int(str(number), 16))
        assert members.sh(f"{TENANT}; join {number}; rping_in {number} 2").count("ping data") == 2
    members.sh("touch /tmp/stop; until grep -q end /tmp/rounds; do sleep 0.2; done")
    rounds = members.sh("cat /tmp/rounds")
    assert "ok\n" in rounds and "lost" not in rounds, rounds
    assert members.sh(f"cat {SYSFS}/mlx5_0/ports/1/state") == "4: ACTIVE\n"


@pytest.mark.full
@pytest.mark.parametrize(
    "text, cause", [(f"{DEFAULT}\nblue=0x11 ALL=full\n", "line 2"), ("# none\n", "no partition")]
)
def test_file_that_opensm_would_pass_over_fails_the_start(tmp_path, text, cause):
    (tmp_path / "file").write_text(text)
    done = lab("run", "--cpus", 1, "--sm", "--partitions", tmp_path / "file", "--", "true")
    assert done.returncode == 125 and cause in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "content, options, cause",
    [
        (DEFAULT.encode(), [], "--partitions needs --sm"),
        (DEFAULT.encode("utf-16"), ["--sm"], "save it as UTF-8"),
        (b"#" * (5 << 20), ["--sm"], "limit of 4 MiB"),
    ],
    ids=["no-sm", "utf-16", "large"],
)
def test_bad_use_is_refused_before_the_boot(tmp_path, content, options, cause):
    (tmp_path / "file").write_bytes(content)
    assert cause in one_line(lab("run", *options, "--partitions", tmp_path / "file", "--", "true"))
