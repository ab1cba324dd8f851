# SPDX-License-Identifier: GPL-2.0
"""Which boots get a second chance. QEMU's race cannot be had on demand, so a script plays QEMU."""

import contextlib
import os
import subprocess

import pytest
from lab import emulator, guest, qemu
from lab.options import Options
from lab.report import LabError, Status
from lab.workbench import Workbench, scratch_directory

BREAKPOINT, OTHER = "Oops: int3: 0000 [#1] PREEMPT SMP NOPTI", "Oops: invalid opcode: 0000 [#1]"


@contextlib.contextmanager
def bare_guest(options):
    with scratch_directory() as directory:
        bench = Workbench(directory, options)
        with emulator.serve(bench) as fabric:
            with guest.boot(bench, emulator.Attachment(*fabric)) as booted:
                yield booted


@pytest.fixture
def boot_after(monkeypatch):
    """Each boot dies with the next of `reports`, which is used up. Then the real QEMU runs."""

    def boot(reports):
        def command(bench, adapters, console, agent):
            if not reports:
                return real(bench, adapters, console, agent)
            return ["bash", "-c", f'echo "$0" >&{console}', reports.pop(0)]

        monkeypatch.setattr(qemu, "command", command)
        with bare_guest(Options(cpus=1, is_parallel=True)) as booted:
            booted.judge()
            return booted.script("greeting", "echo up")

    real = qemu.command
    monkeypatch.setenv("PLANAR_KVM", "0")
    return boot


@pytest.mark.full
def test_one_breakpoint_is_forgiven(boot_after):
    reports = [BREAKPOINT]
    assert boot_after(reports) == "up\n" and reports == []


@pytest.mark.parametrize("reports", [[BREAKPOINT, BREAKPOINT], [OTHER], [BREAKPOINT, OTHER]])
def test_a_second_one_or_another_fault_is_reported(boot_after, reports):
    with pytest.raises(LabError) as raised:
        boot_after(list(reports))
    assert raised.value.status == Status.FAULT and reports[-1] in raised.value.detail


@pytest.mark.full
def test_by_default_two_emulated_processors_share_a_thread(monkeypatch):
    """So neither can translate code while the other patches it."""
    monkeypatch.setenv("PLANAR_KVM", "0")
    mark = f"planar.test={os.getpid()}"
    with bare_guest(Options(append=(mark,))) as booted:
        assert booted.script("counting", "nproc") == "2\n"
        listing = subprocess.check_output(["ps", "-eLww", "-o", "comm,args"], text=True)
    threads = [line[:15].strip() for line in listing.splitlines() if mark in line]
    assert [name for name in threads if name.endswith("/TCG")] == ["ALL CPUs/TCG"]
