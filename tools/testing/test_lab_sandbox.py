# SPDX-License-Identifier: GPL-2.0
"""A build reaches only the directories that it was given, with or without namespaces."""

import subprocess

import pytest
from harness import PROJECT, ok
from lab import landlock, root
from lab.report import LabError

USER = ("--unshare-user", "--uid", "1000", "--gid", "1000")
DENIED = ("bwrap", "--dev-bind", "/", "/", *USER, "--disable-userns")
# Without namespaces, paths lead into the root. A relative one can still lead out of it.
SCRIPT = """
try() { if ("$@") >/dev/null 2>&1; then echo yes; else echo no; fi; }
try cat ../shown/file; try touch ../shown/new; try touch new; try mktemp
try cat ../private/file; try ls ../private; try touch ../private/new; try rm ../private/file
try cat "$1/private/file"
"""


@pytest.mark.parametrize("host", [(), DENIED], ids=["namespaces", "landlock"])
def test_build_reaches_only_what_is_named(host, tmp_path):
    for name in ("work", "shown", "private"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").touch()
    command = [*host, PROJECT / "tools/planar-lab", "build", "--dir", "../shown", "--"]
    command += ["sh", "-c", SCRIPT, "sh", tmp_path]
    done = subprocess.run(command, cwd=tmp_path / "work", capture_output=True, text=True)
    assert ok(done).split() == ["yes", "no", "yes", "yes", *["no"] * 5]
    assert [path.name for path in (tmp_path / "private").iterdir()] == ["file"]


def test_nothing_runs_without_a_sandbox_unless_the_user_says_so(monkeypatch):
    monkeypatch.setattr(landlock, "_rights", lambda _: ())
    monkeypatch.delenv("PLANAR_UNCONFINED", raising=False)
    with pytest.raises(LabError, match="PLANAR_UNCONFINED=1"):
        landlock.confine(root.prepare().path, ["true"], {})
    monkeypatch.setenv("PLANAR_UNCONFINED", "1")
    assert landlock.confine(root.prepare().path, ["true"], {}) == ["true"]
