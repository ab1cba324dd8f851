# SPDX-License-Identifier: GPL-2.0
"""`run`: arguments, streams, exit statuses, the user's software, and evidence."""

import json
import re
import subprocess

import pytest
from harness import ADD, PROJECT, lab, ok
from lab import root

AWKWARD = ["two words", "", "$HOME", "'\"\\", "new\nline", "--timeout", "--", "é*"]
SCRIPT = f"""
printf '%s\\0' "$@" >arguments
cat >input
echo "$GREETING" >variable
patched >overlay; {{ tcpdump --version; id tcpdump; }} >package; ./compiled >compiled.out
cat "$SHOWN/file" >shown; echo more >"$WRITABLE/file"
mount --options-mode ignore -o remount,rw "$SHOWN"
touch "$SHOWN/new" {PROJECT}/new 2>denied || true
{{ ls ..; ls {PROJECT}/README.md; ls /run/planar; }} >visible
{{ nproc; grep MemTotal /proc/meminfo; cat /proc/cmdline
udevadm info /sys/class/infiniband/mlx5_0; }} >machine
{ADD}; smpquery -C smi1 -P 3 -D nodedesc 0,3
echo complaint >&2
exit 7
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """One guest with nearly every option."""
    base = tmp_path_factory.mktemp("run")
    work, shown, writable, overlay = (base / name for name in ("a, b:c", "shown", "$rw", "overlay"))
    for directory in (work, shown, writable, overlay / "sbin"):
        directory.mkdir(parents=True)
    (base / "private").touch()
    (shown / "file").write_text("shown\n")
    (overlay / "sbin/patched").write_text("#!/bin/sh\necho patched\n")
    (overlay / "sbin/patched").chmod(0o755)
    (work / "x.c").write_text('#include <stdio.h>\nint main() { puts("compiled"); }\n')
    ok(lab("build", "--", "gcc", "-o", "compiled", "x.c", cwd=work))
    options = [
        "--dir",
        shown,
        "--dir",
        f"{writable}:rw",
        "--overlay",
        overlay,
        "--package",
        "tcpdump",
    ]
    options += [
        "--env",
        "GREETING=a=b $c",
        "--env",
        f"SHOWN={shown}",
        "--env",
        f"WRITABLE={writable}",
    ]
    options += ["--cpus", 1, "--memory", "1G", "--append", "planar.test=1", "--udev"]
    options += ["--trace", "trace", "--pcap", "pcap", "--results", "results"]
    ok(lab("prepare", *options, cwd=work))
    done = lab(
        "run", *options, "--", "sh", "-ec", SCRIPT, "sh", *AWKWARD, cwd=work, input="x" * 200_000
    )
    return done, work


def test_status_and_streams_are_the_commands(run):
    done, work = run
    assert done.returncode == 7, done.stderr
    assert done.stdout == "Node Description:" + "." * 25 + "plane 3\n"
    assert (
        "complaint\n" in done.stderr
        and "kernel 6.12" in done.stderr
        and "driver planar" in done.stderr
    )
    assert (work / "input").read_text() == "x" * 200_000


def test_prepare_left_nothing_to_build(run):
    assert "building" not in run[0].stderr and "adding" not in run[0].stderr


def test_arguments_arrive_as_typed(run):
    assert (run[1] / "arguments").read_text().split("\0")[:-1] == AWKWARD
    assert (run[1] / "variable").read_text() == "a=b $c\n"


def test_own_software_gets_in(run):
    work = run[1]
    assert (work / "overlay").read_text() == "patched\n"
    assert (work / "compiled.out").read_text() == "compiled\n"
    assert re.search(r"libpcap.*uid=\d+\(tcpdump\)", (work / "package").read_text(), re.DOTALL)
    assert (work / "shown").read_text() == "shown\n"
    assert (work / "denied").read_text().count("Read-only") == 2
    assert (work.parent / "$rw/file").read_text() == "more\n"


def test_nothing_else_of_the_host_gets_in(run):
    shared, ours = ["$rw", "a, b:c", "shown", f"{PROJECT}/README.md"], ["lab", "modules", "simctl"]
    assert (run[1] / "visible").read_text().splitlines() == shared + ours


def test_guest_options(run):
    cpus, memory, command_line, *udev = (run[1] / "machine").read_text().splitlines()
    assert cpus == "1" and 800_000 < int(memory.split()[1]) < 1 << 20
    assert command_line.endswith("planar.test=1")
    assert any(line.startswith("E: USEC_INITIALIZED") for line in udev)


def test_trace_names_fields_and_shows_the_queues(run):
    header, *lines = map(json.loads, (run[1] / "trace").read_text().splitlines())
    assert header == {"kind": "header", "format": 1}
    ready = [
        line
        for line in lines
        if line.get("opcode") == "INIT2RTR_QP" and line["adapter"] == "mlx5_0"
    ]
    planes = [line["in"].get("qpc.primary_address_path.plane_index") for line in ready]
    assert planes == [None, None, 1, 2, 3, 4]  # QP1 and its sender come first
    assert {line["status"] for line in lines if line["kind"] == "command"} == {"OK"}
    assert any(line.get("out", {}).get("register_data.ib_proto_oper") == 256 for line in lines)
    qpn = ready[4]["in"]["qpn"]
    story = [(line["kind"], line.get("queue")) for line in lines if line.get("qpn") == qpn]
    assert story == 2 * [
        ("work_request", "send"),
        ("completion", None),
        ("work_request", "receive"),
        ("completion", None),
    ]  # smpquery asks for NodeInfo first
    assert {"CMD", "COMP"} <= {line["type"] for line in lines if line["kind"] == "event"}


def test_tshark_decodes_the_capture(run):
    columns = [
        "infiniband.lrh.vl",
        "infiniband.mad.method",
        "infiniband.nodedescription.nodestring",
        "_ws.malformed",
    ]
    argv = ["tshark", "-r", run[1] / "pcap", "-T", "fields", *(f"-e{name}" for name in columns)]
    command = root.prepare().sandbox.command(argv, readable=[run[1]])
    rows = [
        line.split("\t")
        for line in ok(subprocess.run(command, capture_output=True, text=True)).splitlines()
    ]
    assert rows[2:] == [["0x0f", "0x01", "", ""], ["0x0f", "0x81", "plane 3", ""]]


@pytest.mark.full
def test_guest_decodes_its_capture_and_keeps_its_directories_through_a_suspend(run):
    script = "rtcwake --mode mem --seconds 2 >&2; tshark -r pcap >decoded"
    ok(lab("run", "--driver", "none", "--timeout", 120, "--", "sh", "-ec", script, cwd=run[1]))
    assert "SubnGetResp(NodeDescription)" in (run[1] / "decoded").read_text()


def test_results(run):
    results = run[1] / "results"
    record = json.loads((results / "result.json").read_text())
    assert (
        record["status"] == 7
        and record["command"][-len(AWKWARD) :] == AWKWARD
        and "planar" in record["commits"]
    )
    assert "Linux version 6.12" in (results / "kernel.log").read_text()
    assert "CONFIG_MLX5_CORE=m" in (results / "config").read_text()


@pytest.mark.full
def test_time_out_shows_the_blocked_task(tmp_path):
    script = f"simctl fail mlx5_0 ALLOC_PD --hang; {ADD}"
    done = lab("run", "--timeout", 3, "--results", tmp_path, "--", "sh", "-c", script)
    assert done.returncode == 124, done.stderr
    assert "task:rdma" in done.stderr and "planar::mlx5::Mailbox::exec" in done.stderr
    assert (
        json.loads((tmp_path / "result.json").read_text())["verdict"] == "timed out after 3 seconds"
    )


@pytest.mark.full
def test_unmodelled_feature_fails_the_run_unless_given_or_allowed(tmp_path):
    """With qcam_reg, mlx5_core reads a register that the emulator lacks."""
    base = "[[adapter]]\ncables = []\ncapabilities.qcam_reg = 1\n"
    given = '[[adapter.register]]\nid = 0x4019\nlayout = "qcam_reg"\nfields.feature_group = 3\n'

    def boot(text, *options):
        (tmp_path / "card.toml").write_text(text)
        return lab("run", "--hardware", "card.toml", *options, "--", "true", cwd=tmp_path)

    done = boot(base)
    assert done.returncode == 123
    assert "not modelled (unmodelled-register): ACCESS_REG: register 0x4019" in done.stderr
    done = boot(base, "--allow", "unmodelled-register")
    assert done.returncode == 0 and "warning: " in done.stderr and "0x4019" in done.stderr
    done = boot(base + given)
    assert done.returncode == 0 and "0x4019" not in done.stderr


@pytest.mark.full
def test_gdb_stops_in_our_source():
    commands = (
        "break planar::Adapter::add_sub_device\ncontinue\nbacktrace 1\ndelete\ndetach\nquit\n"
    )
    done = lab("run", "--gdb", "--", "sh", "-c", f"{ADD}; echo added", input=commands)
    assert (done.returncode, done.stdout) == (0, "added\n"), done.stderr
    assert '"smi1")' in done.stderr and "core/adapter.cpp:" in done.stderr
