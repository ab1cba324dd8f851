# SPDX-License-Identifier: GPL-2.0
"""`source`, `--module` and `series` on the kernel's modules, as docs/patching.md walks through."""

import re

import pytest
from harness import NO_MKEY_CACHE, PROJECT, booted, edit, git, lab, ok, one_line
from test_manual import blocks, follow
from test_series import commit

from lab import cache, in_tree

pytestmark = pytest.mark.full

SOURCE, START, EDIT, SERIES = blocks("patching")[:4]
HCA_TYPE = "/sys/class/infiniband/mlx5_0/hca_type"


def as_a_developer(script, cwd):
    who = "GIT_{0}_NAME='A Developer' GIT_{0}_EMAIL=developer@example.org"
    names = " ".join(map(who.format, ("AUTHOR", "COMMITTER")))
    return follow(f'export {names} PATH="{PROJECT}/tools:$PATH"\n{script}', cwd)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    directory = tmp_path_factory.mktemp("developer")
    ok(as_a_developer(SOURCE, directory))
    yield directory / "linux"
    as_a_developer("planar-lab down", directory)
    cache.remove(directory / "linux")


@pytest.fixture
def linux(source):
    yield source
    git(source, "reset", "--hard", "base")
    git(source, "clean", "--force")


def test_walk_from_source_to_the_table(linux):
    assert git(linux, "status", "--porcelain", "--ignored") == ""
    ok(as_a_developer(START, linux))
    output = ok(as_a_developer(EDIT, linux))
    assert re.findall(r"log_ack_req_freq=(\d+)", output) == ["4", "4"]
    shown = blocks("patching", "text")[0]
    assert ok(as_a_developer(SERIES, linux)) == shown
    assert git(linux, "status", "--porcelain", "--ignored") == ""


def test_fault_in_a_given_module_has_its_line(linux):
    main = linux / in_tree.MLX5_IB / "main.c"
    with booted("module", "stock", *NO_MKEY_CACHE, "--module", main.parent) as guest:
        guest.sh("touch /root/same-boot")
        line = edit(main, 'buf, "MT%d\\n",', 'buf, "MT%d\\n" oops,')
        done = guest.lab("reload")
        assert done.returncode == 125 and f"{main}:{line}:" in done.stderr
        assert guest.sh(f"cat {HCA_TYPE}") == "MT4131\n"
        edit(main, '"MT%d\\n" oops,', '"patched %d %d\\n", WARN_ON(dev->num_ports),')
        ok(guest.lab("reload"))
        done = guest.lab("exec", "--", "cat", HCA_TYPE, "/root/same-boot")
        assert (done.returncode, done.stdout) == (123, "patched 1 4131\n")
        assert f"at {in_tree.MLX5_IB}/main.c:{line}\n" in done.stderr


def test_changed_header_rebuilds_the_modules_that_share_its_structures(linux):
    """With ib_core as Debian built it, mlx5_ib would find every member in the wrong place."""
    header = "include/rdma/ib_verbs.h"
    commit(
        linux,
        "RDMA/core: Move all members",
        header,
        "struct ib_device {\n",
        "struct ib_device {\n\tu64 room[8];\n",
    )
    script = "rdma dev add smi1 type SMI parent mlx5_0; readlink $(modinfo -n ib_core); ibstat smi1"
    options = ("--driver", "stock", *NO_MKEY_CACHE, "--module", linux / in_tree.MLX5_IB)
    output = ok(lab("run", *options, "--", "sh", "-ec", script))
    assert "given-modules/ib_core.ko" in output and "Number of ports: 4" in output


def test_what_no_module_can_carry_is_refused(linux, tmp_path):
    commit(linux, "sched: Say more", "kernel/sched/core.c", "#include <linux/highmem.h>\n", "")
    (tmp_path / "mbox").write_text(git(linux, "format-patch", "--stdout", "base"))
    complaint = one_line(lab("series", tmp_path / "mbox", "--", "true"))
    assert (
        'patch 1 ("sched: Say more") changes kernel/sched/core.c, which is in no module'
        in complaint
    )
    assert "has no module from" in one_line(
        lab("run", "--module", linux / "kernel/sched", "--", "true")
    )
    module = ("--module", linux / in_tree.MLX5_IB)
    assert "is Linux 6.12, and the guest has" in one_line(
        lab("run", "--kernel", "latest", *module, "--", "true")
    )
