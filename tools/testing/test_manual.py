# SPDX-License-Identifier: GPL-2.0
"""The README and the manual, followed as they are written."""

import os
import re
import subprocess

import pytest
from harness import ADD, NO_MKEY_CACHE, PROJECT, booted, edit, lab, ok, scratch_copy

PAGES = {path.stem: path for path in [PROJECT / "README.md", *PROJECT.glob("docs/*.md")]}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# How many blocks of commands each page has. A new block needs a test here.
FOLLOWED = {"README": 3, "counters": 1, "ethernet": 2, "hosts": 4, "patching": 12, "sriov": 1}
FOLLOWED |= {"provider": 1, "survival": 1, "testing": 1}
PLANE = "plane_index), path_.plane"


def blocks(page, language=""):
    return [text for kind, text in BLOCK.findall(PAGES[page].read_text()) if kind == language]


def follow(script, cwd=PROJECT):
    """The guest and the files in /tmp are the test's own."""
    name = f"test-{os.getpid()}-manual"
    script = re.sub(r"(planar-lab (up|exec|reload|down))\b", rf"\1 --name {name}", script)
    script = script.replace(" /tmp/", ' "$PWD"/../').replace(">/tmp/", '>"$PWD"/../')
    return subprocess.run(["sh", "-ec", script], cwd=cwd, input="", capture_output=True, text=True)


@pytest.fixture
def checkout(tmp_path):
    copy = scratch_copy(tmp_path)
    yield copy
    follow("tools/planar-lab down", copy)


def test_no_block_is_forgotten():
    counts = {page: len(blocks(page)) for page in PAGES if blocks(page)}
    assert counts == FOLLOWED


def test_demo_shows_the_main_job():
    output = ok(follow(blocks("README")[0].splitlines()[0]))
    expected = ["# insmod planar_mlx5.ko", f"# {ADD}", "type smi parent mlx5_0"]
    expected += ["link smi1/4 state INIT", *(f".plane {plane}\n" for plane in range(1, 5))]
    expected += ["# rdma dev del smi1", "[REGISTER]", "[UNREGISTER]", "# rmmod"]
    positions = [output.index(text) for text in expected]
    assert positions == sorted(positions)
    printed = (line.rstrip() for line in output.splitlines())
    assert [line for line in blocks("README", "text")[0].splitlines() if line not in printed] == []


@pytest.mark.full
def test_first_runs():
    output = ok(follow(blocks("README")[1]))
    assert "CA 'smi1'" in output and "State: Active" in output and ".plane 3\n" in output
    assert "netdev eth2" in output


@pytest.mark.full
def test_trying_it_on_a_host():
    """A guest stands for the host. It is root already, and the lab has built its modules."""
    commands = blocks("hosts")[0]
    assert set(blocks("README")[2].split()) <= set(commands.split())
    host = f"""mkdir /tmp/here; cd /tmp/here; ln -s {PROJECT}/tools; make() {{ :; }}
        export PLANAR_MODULES=/run/planar/modules; sudo() {{ "$@"; }}"""
    with booted("manual", "stock", "--sm", *NO_MKEY_CACHE) as guest:
        output = guest.sh(f"{host}\n{commands}")
    assert " 0 failed, " in output and "link smi1/4 state ACTIVE" in output


@pytest.mark.full
def test_finding_out_why():
    output = ok(lab("run", "--", "sh", "-ec", blocks("hosts")[1]))
    before, after = re.split(r":\d+:", blocks("hosts", "text")[1])
    assert re.search(rf"{re.escape(before)}:\d+:{re.escape(after)}$", output)


@pytest.mark.full
def test_ethernet(checkout):
    *bonding, down = blocks("ethernet")[0].splitlines()
    assert "link mlx5_bond_0/1 state ACTIVE" in ok(follow("\n".join(bonding), checkout))
    inside = f"""ip link del bond0; until [ -e /sys/class/infiniband/mlx5_0 ]; do sleep 1; done
        {blocks("ethernet")[1]}
        cat /sys/bus/pci/devices/0000:00:08.0/infiniband/*/ports/1/planar/qp_types"""
    script = f"tools/planar-lab exec --timeout 120 -- sh -ec '{inside}'; {down}"
    assert ok(follow(script, checkout)) == "RAW_PACKET\n"


@pytest.mark.full
def test_counters_of_single_qps():
    auto, bind, show = (line.partition("#")[0] for line in blocks("counters")[0].splitlines())
    script = f"""{auto}; ibv_rc_pingpong -d mlx5_0 >/dev/null &
        until {show} | grep -q 'qp-type RC'; do sleep 0.2; done
        rdma statistic qp set link mlx5_0/1 auto off; ibv_uc_pingpong -d mlx5_0 -p 7000 >/dev/null &
        until qpn=$(rdma resource show qp link mlx5_0/1 | grep -Po 'lqpn \\K\\d+(?=.* UC )')
        do sleep 0.2; done
        {bind.replace("75", "$qpn")}
        {show}"""
    output = ok(lab("run", "--sm", "--timeout", 120, "--", "sh", "-ec", script))
    assert len(set(re.findall(r"cntn (\d+)", output))) == 2


@pytest.mark.full
def test_provider():
    assert ok(follow(blocks("provider")[0])).endswith(".2 is the plane that you asked\n")


@pytest.mark.full
def test_sriov():
    output = ok(follow(blocks("sriov")[0]))
    assert re.findall(r"link mlx5_0/(\d) .* netdev", output) == ["2", "3", "6"]


@pytest.mark.full
def test_hardware_file(tmp_path):
    [text] = blocks("hardware", "toml")
    (tmp_path / "own.toml").write_text(text)
    assert "mlx5_0" in ok(lab("run", "--hardware", tmp_path / "own.toml", "--", "rdma", "dev"))


@pytest.mark.full
def test_patch_from_edit_to_verdict(checkout):
    start, reload, trace, diff, sanitize = blocks("patching")[4:9]
    source = checkout / "hw/mlx5/qp/transitions.cpp"
    assert ok(follow(start, checkout)).endswith(".plane 3\n")

    edit(source, f"{PLANE})", f"{PLANE} * 2)")
    command, shown = reload.removeprefix("$ ").splitlines()
    done = follow(command, checkout)
    assert done.returncode == 123 and shown in done.stderr, done.stderr
    assert re.findall(r"plane_index=(\d)", ok(follow(trace, checkout))) == ["6"]

    edit(source, f"{PLANE} * 2)", f"{PLANE} ? 5 - path_.plane : 0)")
    command, shown = diff.removeprefix("$ ").splitlines()
    done = follow(command, checkout)
    assert done.returncode == 1 and shown in done.stdout, done.stdout + done.stderr

    edit(source, f"{PLANE} ? 5 - path_.plane : 0)", f"{PLANE})")
    down, kunit, debug, _ = sanitize.splitlines()
    assert re.findall(r"^ok \d+ (\w+)$", ok(follow(f"{down}; {kunit}", checkout)), re.M) == [
        "mlx5_queues"
    ]

    freeing = "    *sub_device = {};\n"
    using = "    planar_sleep_ms(gone.is_sub_device());\n"
    fault = f"    Device& gone = *sub_device->device;\n{freeing}{using}"
    line = edit(checkout / "core/adapter.cpp", freeing, fault) + 2
    done = follow(debug, checkout)
    assert done.returncode == 123, done.stderr
    assert "BUG: KASAN: slab-use-after-free in planar::" in done.stderr
    frame = rf"planar::Adapter::del_sub_device\(.*\n(.* at .*\n)*.* at core/adapter.cpp:{line}\n"
    assert re.search(frame, done.stderr), done.stderr
    assert re.search(r"at drivers/infiniband/core/\w+\.c:\d+", done.stderr)


def all_commands():
    return "".join(text for page in FOLLOWED for text in blocks(page)).replace("\\\n", "")


def test_options_of_the_lab_exist():
    """Also in the commands that need a tree of the reader's, which test_kernel_tree stands for."""
    uses = re.findall(r"planar-lab (\w+)(.*?)(?: -- |$)", all_commands(), re.M)
    known = {action: ok(lab(action, "--help")) for action in dict(uses)}
    assert len(uses) > 15
    for action, words in uses:
        assert set(re.findall(r"--[\w-]+", words)) <= set(re.findall(r"--[\w-]+", known[action]))


def test_targets_of_make_exist():
    """They run these very tests, so make only says what it would do."""
    commands = re.findall(r"^make (?:lint|test|soak).*", all_commands(), re.M)
    assert len(commands) > 5
    for command in commands:
        assert "python3 -m develop" in ok(follow(command.replace("make", "make --dry-run", 1)))


def test_excerpts_are_the_providers():
    files = [PROJECT / "kunit/fakes/fake_provider.hpp", *PROJECT.glob("examples/provider/*")]
    source = "".join(file.read_text() for file in files)
    excerpts = "".join(text for kind in ("cpp", "c", "make") for text in blocks("provider", kind))
    assert excerpts and set(excerpts.splitlines()) <= set(source.splitlines())


def test_files_that_the_architecture_names_exist():
    names = re.findall(
        r"`((?:core|shim|hw|scripts|include)/[\w/.]*)`", PAGES["architecture"].read_text()
    )
    assert len(names) > 30
    assert [name for name in names if not (PROJECT / name).exists()] == []


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", PAGES[page].read_text()):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
