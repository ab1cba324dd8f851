# SPDX-License-Identifier: GPL-2.0
"""--kernel DIR, on a copy of the debug kernel's tree, which is an O= build."""

import re
import subprocess

import pytest
from harness import NO_MKEY_CACHE, booted, edit, lab, ok, one_line, scratch_copy
from lab import cache, debug_kernel, root

HCA_TYPE = "/sys/class/infiniband/mlx5_0/hca_type"
QUICK = ["--hardware", "ndr", *NO_MKEY_CACHE, "--append", "kmemleak=off ib_core.recv_queue_size=64"]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    original = debug_kernel.prepare(root.prepare()).parent
    copy = tmp_path_factory.mktemp("tree") / "linux"
    subprocess.run(["cp", "-a", "--reflink=auto", original, copy], check=True)
    makefile = copy / "build/Makefile"
    makefile.write_text(makefile.read_text().replace(str(original), str(copy)))
    yield copy
    cache.remove(copy)
    cache.remove(cache.directory() / f"installed-{cache.key(copy / 'build')}")


def test_missing_options_are_named(tmp_path):
    config = (cache.DATA / "lab.config").read_text()
    (tmp_path / "Kbuild").touch()
    (tmp_path / ".config").write_text(
        config.replace("CONFIG_9P_FS=m\n", "").replace("MLX5_CORE=m", "MLX5_CORE=y")
    )
    assert "lacks CONFIG_9P_FS=m CONFIG_MLX5_CORE=m; merge" in one_line(
        lab("run", "--kernel", tmp_path, "--", "true")
    )


@pytest.mark.full
def test_patch_to_mlx5_ib_from_edit_to_verdict(tree, tmp_path):
    ours = scratch_copy(tmp_path)
    (ours / "core/adapter.cpp").write_text(
        "#error nothing of ours may be built against this tree\n"
    )
    source = tree / "drivers/infiniband/hw/mlx5/main.c"
    options = ["--kernel", tree / "build", *QUICK]
    with booted("tree", "stock", *options, project=ours, cwd=ours) as guest:
        assert guest.sh(f"touch /root/same-boot; cat {HCA_TYPE}") == "MT4131\n"

        line = edit(source, 'buf, "MT%d\\n",', 'buf, "MT%d\\n" oops,')
        done = lab("run", "--driver", "stock", *options, "--", "true")
        assert done.returncode == 125 and f"main.c:{line}:" in done.stderr

        edit(
            source, 'buf, "MT%d\\n" oops,', 'buf, "patched %d %d\\n", WARN_ON(dev->num_ports == 1),'
        )
        ok(guest.lab("reload"))
        done = guest.lab("exec", "--", "cat", HCA_TYPE, "/root/same-boot")
        assert (done.returncode, done.stdout) == (123, "patched 1 4131\n")
        assert re.search(
            rf"RIP: .*hca_type_show.*\n +at drivers/infiniband/hw/mlx5/main.c:{line}\n", done.stderr
        ), done.stderr

    # A cold run builds too, as git bisect needs.
    edit(source, "WARN_ON(dev->num_ports == 1)", "2")
    done = lab(
        "diff", "--driver", "stock", "--base-kernel", "debug", *options, "--", "cat", HCA_TYPE
    )
    assert done.returncode == 1, done.stderr
    assert "-MT4131\n+patched 2 4131\n" in done.stdout and "0 new differences" in done.stdout
