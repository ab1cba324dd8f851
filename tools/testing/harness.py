# SPDX-License-Identifier: GPL-2.0
"""Tests reach the product only through the lab's commands."""

import contextlib
import copy
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from lab.provision import LOAD_DRIVER, NO_MKEYS_IN_ADVANCE, UNLOAD_DRIVER

PROJECT = Path(__file__).resolve().parents[2]
SAMPLES = PROJECT.parent / "shared/topologies"
# `make coverage` sets this.
COVERAGE = ("--coverage", os.environ["PLANAR_COVERAGE"]) if "PLANAR_COVERAGE" in os.environ else ()
# `make test KERNEL=latest` sets this, for the guests that tests share.
KERNEL = ("--kernel", os.environ.get("PLANAR_TEST_KERNEL") or "6.12")
DRIVERS = ("planar",) if COVERAGE else ("stock", "planar")
SYSFS = "/sys/class/infiniband"
ADD = "rdma dev add smi1 type SMI parent mlx5_0"
GUEST = PROJECT / "tools/testing/guest"
ETHERNET = f". {GUEST}/ethernet.sh"
# The tests of diff, of pyverbs and of the costs leave mlx5_ib its default.
NO_MKEY_CACHE = ("--append", NO_MKEYS_IN_ADVANCE)
# Without KVM, a guest's processors spin while they wait for each other's turn.
ONE_CPU = ("--cpus", 1)
FOR_POLLING = ("--cpus", 2)
FEW_RECEIVES = "ib_core.recv_queue_size=64 ib_ipoib.recv_queue_size=32"
# Whether these come depends on the cache, and on what the other worker is doing.
PROGRESS = ("planar-lab: building", "planar-lab: waiting for another lab", "  building")
MAD = f"python3 -S {GUEST}/mad.py"


def lab(*words, project=PROJECT, cwd=PROJECT, **options):
    options.setdefault("input", "")
    command = [project / "tools/planar-lab", *map(str, words)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=3600, **options)


def ok(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def one_line(done, status=125):
    """The lab's whole complaint."""
    lines = [line for line in done.stderr.splitlines() if not line.startswith(PROGRESS)]
    assert (done.returncode, done.stdout, len(lines)) == (status, "", 1), done.stderr
    return lines[0]


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return result


def git(directory, *words):
    who = ("-c", "user.name=A Developer", "-c", "user.email=developer@example.org")
    return ok(subprocess.run(["git", *who, *words], cwd=directory, capture_output=True, text=True))


def fields(text):
    """The `Name:....value` lines of infiniband-diags."""
    pairs = (line.partition(":") for line in text.splitlines() if not line.startswith("#"))
    return {name.strip(): value.strip().lstrip(".") for name, _, value in pairs}


def scratch_copy(directory):
    return shutil.copytree(PROJECT, directory / "planar", ignore=shutil.ignore_patterns(".git"))


def edit(path, old, new):
    """Returns the line's number."""
    text = path.read_text()
    assert text.count(old) == 1, f"{path} has {text.count(old)} of {old!r}"
    path.write_text(text.replace(old, new))
    return text[: text.index(old)].count("\n") + 1


class Guest:
    """Each command's status also says that the kernel and the adapters found no fault."""

    def __init__(self, name, driver, where):
        self.name, self.driver, self._where = name, driver, where
        self._installed = set()
        self._host = ()
        self.arch = "amd64"
        self.is_stock = driver == "stock"
        self.is_later_stock = self.is_stock and KERNEL[1] != "6.12"
        self.load, self.unload = LOAD_DRIVER.get(driver), UNLOAD_DRIVER.get(driver)

    def on(self, host):
        """One of several hosts."""
        guest = copy.copy(self)
        guest._host, guest._installed = ("--host", host), set()
        return guest

    def lab(self, action, *words, **options):
        return lab(action, "--name", self.name, *self._host, *words, **(self._where | options))

    def attempt(self, script):
        done = self.lab("exec", "--timeout", 600, "--", "sh", "-ec", script)
        assert done.returncode not in (123, 124, 125), done.stderr
        return done

    def sh(self, script):
        return ok(self.attempt(script))

    def installed(self, program):
        """The path of a copy in the guest."""
        path = f"/usr/local/bin/{program.name}"
        if program not in self._installed:
            with open(program, "rb") as file:
                script = f"cat >{path}; chmod +x {path}"
                ok(self.lab("exec", "--", "sh", "-ec", script, input=None, stdin=file))
            self._installed.add(program)
        return path

    def on_ethernet(self, script):
        return self.sh(f"{ETHERNET}; {script}")

    def refusal(self, script):
        done = self.attempt(script)
        assert done.returncode != 0, done.stdout
        return done.stdout + done.stderr

    def fault_if_stock(self, pattern):
        """The lab must report this fault of mlx5_ib's, and none of ours."""
        if self.is_stock:
            return pytest.raises(AssertionError, match=pattern)
        return contextlib.nullcontext()

    def read(self, *paths):
        return self.sh(f"cd {SYSFS}; cat {' '.join(paths)}").splitlines()

    def stats(self, device="mlx5_0"):
        return json.loads(self.sh(f"simctl stats {device}"))

    def devices(self):
        return self.sh(f"ls {SYSFS}").split()

    def lid(self, device):
        return int(self.read(f"{device}/ports/1/lid")[0], 16)

    def wait_until_active(self):
        eventually(lambda: set(self.read("*/ports/*/state")) == {"4: ACTIVE"})


@contextlib.contextmanager
def booted(name, driver, *options, ends_with=0, **where):
    """Only our driver is searched for races, so only it has two processors without asking.

    `ends_with` is the status that `down` must give, or None if the test ends the guest itself.
    """
    options = options if driver == "planar" else (*ONE_CPU, *options)
    guest = Guest(f"test-{os.getpid()}-{name}-{driver}", driver, where)
    guest.arch = "arm64" if "arm64" in options else "amd64"
    try:
        counting = ("--kernel", "debug", "--append", FEW_RECEIVES, *COVERAGE) if COVERAGE else ()
        ok(guest.lab("up", "--driver", driver, *KERNEL, *options, *counting))
        yield guest
    finally:
        done = guest.lab("down")
    assert ends_with in (None, done.returncode), f"down gave {done.returncode}: {done.stderr}"
