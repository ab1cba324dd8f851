# SPDX-License-Identifier: GPL-2.0
"""No fault passes, whenever it comes, and each is shown once."""

import json
import os
import signal
import subprocess

import pytest
from harness import PROJECT, booted, eventually, lab, ok, one_line
from lab import kernels, root

WARNS = """#include <linux/module.h>
static int warn(const char *value, const struct kernel_param *parameter) { WARN_ON(1); return 0; }
module_param_call(warn, warn, NULL, NULL, 0200);
MODULE_LICENSE("GPL");
"""
WARN = "echo >/sys/module/warns/parameters/warn"
PANIC = "echo c >/proc/sysrq-trigger"


@pytest.fixture
def guest(tmp_path):
    options = ("--kernel", "6.12", "--results", "results")
    with booted("verdicts", "none", *options, cwd=tmp_path, ends_with=None) as started:
        yield started


def verdict(directory):
    record = json.loads((directory / "results/result.json").read_text())
    return record["status"], record["verdict"]


def later(guest, directory, script):
    """Runs it once `exec` has returned."""
    guest.sh(f"(until [ -e go ]; do sleep 0.1; done; rm go; {script}; touch done) >/dev/null &")
    (directory / "go").touch()


def emulator_of(guest):
    def pids(*words):
        return subprocess.run(["pgrep", *words], capture_output=True, text=True).stdout.split()

    parents = pids("-f", f"planar-lab up --name {guest.name} ")
    while not (found := pids("-x", "planar-sim", "-P", ",".join(parents))):
        assert (parents := pids("-P", ",".join(parents)))
    return int(found[0])


def test_hushed_report_killed_exec_and_late_report(guest, tmp_path):
    (tmp_path / "warns.c").write_text(WARNS)
    (tmp_path / "Kbuild").write_text("obj-m := warns.o\n")
    make = ["make", "-C", kernels.debian(root.prepare()).build, f"M={tmp_path}"]
    ok(lab("build", "--", *make, "CONFIG_DEBUG_INFO_BTF_MODULES=", cwd=tmp_path))
    guest.sh("insmod warns.ko")

    for hush in ("dmesg -n 4", "dmesg -n 1", "dmesg --console-off"):
        done = guest.lab("exec", "--", "sh", "-ec", f"{hush}; {WARN}")
        assert done.returncode == 123 and "WARNING: " in done.stderr, (hush, done.stderr)

    command = [PROJECT / "tools/planar-lab", "exec", "--name", guest.name, "--", "sh", "-c"]
    for script, status in (("true", 0), (WARN, 123)):
        guest.sh("true")
        assert verdict(tmp_path) == (0, "passed")
        argv = [*command, f"{script}; echo; sleep 999"]
        with subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.PIPE) as client:
            client.stdout.readline()
            meanwhile = verdict(tmp_path)
            client.kill()
        assert meanwhile == (None, "unfinished")
        eventually(lambda: (tmp_path / "results/result.json").read_text() and verdict(tmp_path)[0])
        assert verdict(tmp_path)[0] == (status or 137)
        assert guest.lab("exec", "--", "true").returncode == status

    later(guest, tmp_path, WARN)
    eventually((tmp_path / "done").exists)
    done = guest.lab("down")
    assert done.returncode == 123 and "WARNING: " in done.stderr
    assert verdict(tmp_path) == (123, "the kernel reported a fault")
    assert "is not up" in one_line(guest.lab("down"), 0)


def test_dead_emulator_fails_down(guest, tmp_path):
    os.kill(emulator_of(guest), signal.SIGKILL)
    done = guest.lab("down")
    assert done.returncode == 123 and "the emulator stopped" in done.stderr
    assert verdict(tmp_path)[0] == 123


@pytest.mark.full
def test_late_panic_is_shown_to_the_first_who_asks(guest, tmp_path):
    later(guest, tmp_path, PANIC)
    eventually(lambda: "Kernel panic" in (tmp_path / "results/result.json").read_text())
    done = guest.lab("exec", "--", "true")
    assert done.returncode == 123 and "Kernel panic" in done.stderr
    assert "is dead" in one_line(guest.lab("exec", "--", "true"))
    assert "is dead" in one_line(guest.lab("down"), 123)


def test_full_disk_for_the_results_is_named(tmp_path):
    results = tmp_path / "results"
    results.mkdir()
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "8192", "--tmpfs", results]
    (tmp_path / ".config").write_text("#\n" * 50_000)
    options = ["--results", results, "--kernel", tmp_path]
    command = [*small, PROJECT / "tools/planar-lab", "run", *options, "--", "true"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert one_line(done) == f"planar-lab: {results}: the disk is full"
