# SPDX-License-Identifier: GPL-2.0
"""A guest that stays: exec, shell, reload, and its death."""

import os
import pty
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import PROJECT, booted, edit, eventually, lab, ok, one_line, scratch_copy
from lab import resident


def test_state_stays_between_commands(planar):
    planar.sh("echo kept >/root/note")
    assert planar.sh("cat /root/note") == "kept\n"
    assert "already up" in one_line(planar.lab("up"))


def test_guest_has_a_lock_directory_and_configfs(planar):
    planar.sh("setpriv --reuid 1000 flock /var/lock/mine true")
    assert planar.sh("stat --file-system --format %T /sys/kernel/config") == "configfs\n"


def test_commands_run_at_once(planar):
    planar.sh("mkfifo /root/pipe")
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(planar.sh, ["cat /root/pipe", "echo met >/root/pipe"])) == [
            "met\n",
            "",
        ]


def test_statuses(planar):
    assert "nonesuch: No such file" in one_line(planar.lab("exec", "--", "nonesuch"), 127)
    assert planar.lab("exec", "--", "sh", "-c", "kill -TERM $$").returncode == 128 + signal.SIGTERM
    assert planar.lab("exec", "--timeout", 0.5, "--", "sleep", "987").returncode == 124
    assert planar.attempt("pgrep -x sleep").returncode == 1


def test_large_binary_output_is_whole(planar):
    command = [PROJECT / "tools/planar-lab", "exec", "--name", planar.name, "--", "cat"]
    data = bytes(range(256)) * 4096
    assert subprocess.run(command, input=data, capture_output=True).stdout == data


def test_exec_from_a_directory_that_is_not_shared(planar, tmp_path):
    (tmp_path / "private").touch()
    done = planar.lab("exec", "--", "sh", "-c", "pwd; ls", cwd=tmp_path)
    assert ok(done) == f"{tmp_path}\n" and "is not shared" in done.stderr
    assert ok(planar.lab("exec", "--", "ls", "lab.md", cwd=PROJECT / "docs")) == "lab.md\n"


def test_guest_is_offered_only_the_checkout_and_the_labs_own_files(planar):
    tags = planar.sh("cat /sys/bus/virtio/drivers/9pnet_virtio/*/mount_tag").split("\0")[:-1]
    mounts = planar.sh("findmnt --types 9p --raw --noheadings --output SOURCE,TARGET").splitlines()
    assert mounts == ["lab /run/planar/lab", f"share0 {PROJECT}"] and tags == ["lab", "share0"]
    script = "mount -o remount,rw /run/planar/lab; touch /run/planar/lab/new"
    assert "Read-only" in planar.refusal(script)


def shell(guest, line):
    """`exec` stands for the lab's."""
    command = line.replace("exec", f"tools/planar-lab exec --name {guest.name}")
    argv = ["timeout", "120", "bash", "-c", command]
    return subprocess.run(argv, cwd=PROJECT, input="", capture_output=True, text=True)


@pytest.mark.parametrize(
    "command, status",
    [("yes 1", 141), ("sh -c 'trap \"\" PIPE; yes 1'", 1)],
    ids=["dies", "ignores"],
)
def test_command_learns_that_its_reader_has_gone(planar, command, status):
    done = shell(planar, f"exec -- {command} | head -1; echo ${{PIPESTATUS[0]}}")
    assert ok(done) == f"1\n{status}\n"


def test_slow_reader_holds_up_the_command_but_not_its_time_out(planar):
    writer = "while printf %16384s; do echo >>/root/writes; done"
    command = [PROJECT / "tools/planar-lab", "exec", "--name", planar.name, "--timeout", "2", "--"]
    with subprocess.Popen([*command, "sh", "-c", writer], stdout=subprocess.PIPE) as client:
        assert client.wait(60) == 124
    assert 0 < int(planar.sh("wc -l </root/writes")) < 40


def test_command_that_ended_in_time_waits_for_its_reader(planar):
    done = shell(planar, "exec --timeout 2 -- head -c 200000 /dev/zero | (sleep 3; wc -c)")
    assert (done.stdout, done.stderr) == ("200000\n", "")


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_streams_do_no_harm(planar, closing):
    assert shell(planar, f"exec -- sh -c 'cat; echo; echo >&2; exit 3' {closing}").returncode == 3


def test_interrupting_exec_ends_its_command(planar):
    command = [PROJECT / "tools/planar-lab", "exec", "--name", planar.name, "--"]
    with subprocess.Popen(
        [*command, "sh", "-c", "echo; exec sleep 986"], stdout=subprocess.PIPE
    ) as client:
        client.stdout.readline()
        client.send_signal(signal.SIGINT)
    assert client.returncode == 130
    eventually(lambda: planar.attempt("pgrep -x sleep").returncode == 1)


def test_shell_has_a_terminal(planar):
    ours, theirs = pty.openpty()
    command = [
        "timeout",
        "--foreground",
        "120",
        PROJECT / "tools/planar-lab",
        "shell",
        "--name",
        planar.name,
    ]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as shell:
        seen = b""
        while b"root@lab" not in seen:
            seen += os.read(ours, 1000)
        os.write(ours, b"tty; exit 5\r")
        assert shell.wait(60) == 5
    assert b"/dev/pts/" in os.read(ours, 1000)


def test_reload_names_a_step_that_fails_without_a_word(planar):
    planar.sh("ln -s /bin/false /usr/local/sbin/rmmod")
    done = planar.lab("reload")
    planar.sh("rm /usr/local/sbin/rmmod")
    assert one_line(done).endswith("failed: rmmod planar_mlx5 exited with status 1")


def test_simctl_names_what_is_wrong(planar):
    for words, cause in [
        ("stats mlx5_9", "no adapter mlx5_9"),
        ("fail mlx5_0 CREATE_TEAPOT", "no command"),
        ("fail mlx5_0 any --nth 0", "starts at 1"),
        ("link mlx5_1 down --plane 2", "has no plane 2"),
        ("counter mlx5_0 bananas 1", "no counter bananas"),
        ("counter mlx5_0 symbol_error -1", "whole number"),
    ]:
        assert cause in planar.refusal(f"simctl {words}")


@pytest.mark.full
def test_reload_then_faults_then_death(tmp_path):
    copy = scratch_copy(tmp_path)
    source = copy / "hw/mlx5/identity.cpp"
    with booted(
        "reload", "planar", "--sm", "--smi", project=copy, cwd=copy, ends_with=123
    ) as guest:
        guest.sh("touch /root/same-boot")
        line = edit(source, "info.fw_rev_sub", "undeclared")
        done = guest.lab("reload")
        assert done.returncode == 125 and f"{source}:{line}:" in done.stderr
        assert guest.read("smi1/fw_ver") == ["40.47.3576"]

        edit(source, "undeclared", "4242")
        os.utime(source, (0, 0))  # as if restored from an old archive
        ok(guest.lab("reload"))
        assert guest.read("smi1/fw_ver", "smi1/ports/1/state", "/root/same-boot") == [
            "40.47.4242",
            "4: ACTIVE",
        ]

        done = guest.lab("exec", "--", "sh", "-c", "echo c >/proc/sysrq-trigger")
        assert done.returncode == 123 and "Kernel panic" in done.stderr
        assert "is dead: the kernel reported" in one_line(guest.lab("exec", "--", "true"))
    assert "is not up" in one_line(lab("exec", "--name", guest.name, "--", "true"))


def descendants(pid):
    children = [
        int(child)
        for task in Path(f"/proc/{pid}/task").glob("*")
        for child in (task / "children").read_text().split()
    ]
    return children + [each for child in children for each in descendants(child)]


@pytest.mark.full
def test_nothing_outlives_a_lab_that_is_stopped():
    """Two labs at once: one is asked to stop, and the other is killed outright."""
    command = [
        PROJECT / "tools/planar-lab",
        "run",
        "--driver",
        "none",
        "--",
        "sh",
        "-c",
        "echo; sleep 999",
    ]
    labs = [
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    assert [each.stdout.readline() for each in labs] == [b"\n"] * 2
    helpers = [pid for each in labs for pid in descendants(each.pid)]
    assert len(helpers) >= 4
    labs[0].terminate()
    labs[1].kill()
    assert [each.wait() for each in labs] == [128 + signal.SIGTERM, -signal.SIGKILL]
    eventually(lambda: not any(Path(f"/proc/{pid}/cwd").exists() for pid in helpers))


@pytest.mark.full
def test_down_waits_for_a_guest_that_is_starting():
    name = f"test-{os.getpid()}-starting"
    with ThreadPoolExecutor() as pool:
        up = pool.submit(lab, "up", "--name", name, "--driver", "none")
        eventually(resident.home(name).exists)
        assert lab("down", "--name", name).stderr == ""
        ok(up.result())
    assert "is not up" in one_line(lab("exec", "--name", name, "--", "true"))
