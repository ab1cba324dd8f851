# SPDX-License-Identifier: GPL-2.0
"""Each mistake gets one line, and the cache stays whole."""

import json
import os
import signal
import subprocess

import pytest
from harness import PROJECT, eventually, lab, one_line
from lab import cache, report


@pytest.mark.parametrize(
    "words, cause",
    [
        ("run --frobnicate -- true", "unknown option --frobnicate"),
        ("run true", "after --"),
        ("launch", "invalid choice"),
        (
            "run --hardware hdr -- true",
            "hdr is not ndr, roce, roce-6dx, roce-off, sriov, xdr, xdr-pair or a file",
        ),
        ("run --driver theirs -- true", "theirs is not planar, stock or none"),
        ("run --driver a=planar,b=theirs -- true", "theirs is not planar, stock or none"),
        ("run --driver a=planar,a=stock -- true", "host a is given twice"),
        ("run --driver a=planar,stock -- true", "'stock' is not KEY=VALUE"),
        ("run --driver a=planar -- true", "the hardware has no host a; it names none"),
        ("run --hardware xdr-pair --kernel c=6.12 -- true", "no host c; there are a, b"),
        ("run --hardware xdr-pair --host c -- true", "no host c; there are a, b"),
        ("exec --host a;b -- true", "is not a host's name"),
        ("run --module /usr -- true", "/usr has no Kbuild or Makefile"),
        ("source /usr", "/usr is in the way"),
        ("series nowhere.mbox -- true", "nowhere.mbox: No such file"),
        ("trace /etc/passwd --qp x", "x is not a queue's number"),
        ("kunit --list no_such_case", "no KUnit case matches"),
        ("kunit --list --json x", "--list runs nothing"),
        ("run --kernel newest -- true", "not a series such as 6.12, nor latest, debug or a kernel"),
        ("run --package nothing.deb -- true", "nothing.deb: no such file"),
        ("run --kernel docs -- true", "has no .config"),
        ("run --timeout nan -- true", "positive number"),
        ("run --memory 1K -- true", "at least 256M"),
        ("run --cpus 0 -- true", "from 1 to 64"),
        ("run --seed 4294967296 -- true", "from 0 to 4294967295"),
        ("run --env NAME -- true", "KEY=VALUE"),
        ("run --dir /usr -- true", "would hide"),
        ("run --package a;b -- true", "package's name"),
        ("run --allow everything -- true", "no rule everything"),
        ("run --trace /nonexistent/trace -- true", "/nonexistent/trace: No such file"),
        ("run --trace /dev/full -- true", "/dev/full: No space left"),
        ("run --driver none --sm -- true", "need a driver"),
        ("up --name ../up", "is not a name"),
        ("reload --name nobody", "is not up"),
    ],
)
def test_option(words, cause):
    assert cause in one_line(lab(*words.split()))


def test_broken_hardware_file_is_the_verdict(tmp_path):
    (tmp_path / "mine.toml").write_text("[[adapter]]\ncables = []\nplains = 4\n")
    done = lab("run", "--hardware", "mine.toml", "--results", "out", "--", "true", cwd=tmp_path)
    assert one_line(done).startswith("planar-lab: mine.toml:3: unknown key 'plains'")
    record = json.loads((tmp_path / "out/result.json").read_text())
    assert record["status"] == 125 and "plains" in record["verdict"]


def test_full_disk(tmp_path):
    small_cache = ["bwrap", "--dev-bind", "/", "/", "--size", str(1 << 20), "--tmpfs", tmp_path]
    command = [*small_cache, PROJECT / "tools/planar-lab", "run", "--", "true"]
    done = subprocess.run(
        command, env=os.environ | {"PLANAR_CACHE": str(tmp_path)}, capture_output=True, text=True
    )
    assert "the disk is full" in one_line(done)


def test_interrupted_set_up_leaves_nothing(tmp_path):
    env = os.environ | {"PLANAR_CACHE": str(tmp_path)}
    with subprocess.Popen(
        [PROJECT / "tools/planar-lab", "prepare"], env=env, stderr=subprocess.PIPE, text=True
    ) as setup:
        eventually(lambda: list(tmp_path.glob("root-*/*")))
        setup.send_signal(signal.SIGINT)
        assert setup.stderr.read().endswith("planar-lab: interrupted\n")
    assert setup.returncode == 130
    assert [
        path.name for path in tmp_path.iterdir() if path.name != "locks" and any(path.iterdir())
    ] == []


def test_entry_is_made_afresh_after_a_kill_or_a_failure(tmp_path, monkeypatch):
    def fail(entry):
        assert list(entry.iterdir()) == []
        raise report.LabError("no")

    monkeypatch.setenv("PLANAR_CACHE", str(tmp_path))
    (tmp_path / "thing/junk").mkdir(parents=True)
    (tmp_path / "thing.partial").touch()
    with pytest.raises(report.LabError):
        cache.entry("thing", fail)
    made = cache.entry("thing", lambda entry: (entry / "whole").touch())
    assert cache.entry("thing", fail) == made and [path.name for path in made.iterdir()] == [
        "whole"
    ]
