# SPDX-License-Identifier: GPL-2.0
"""QEMU's command line."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from .emulator import Adapter
from .options import MIB, Share
from .sandbox import HOST
from .workbench import Workbench

GDB_SOCKET = "gdb.socket"
KERNEL_PARAMETERS = (
    "console=ttyS0 console_msg_format=syslog loglevel=7 printk.devkmsg=on",
    "oops=panic panic=-1 sysrq_always_enabled nokaslr kasan_multi_shot",
    # These only cost time in a guest.
    "mitigations=off no_timer_check tsc=reliable pty.legacy_count=0 cryptomgr.notests",
    "i8042.nokbd i8042.noaux",
)


def share_tag(index: int) -> str:
    return f"share{index}"


def has_kvm() -> bool:
    """Some cloud machines have a /dev/kvm with no hardware behind it, where Linux never boots."""
    if os.environ.get("PLANAR_KVM") == "0" or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    return not {"vmx", "svm"}.isdisjoint(Path("/proc/cpuinfo").read_text().split())


def machine(bench: Workbench, console: int) -> list[str]:
    """The guest without its devices. `console` is a connected socket."""
    options = bench.options
    size = f"{options.memory // MIB}M"
    accelerators = ["-accel", "kvm"] if has_kvm() else []
    return [
        *("qemu-system-x86_64", "-nodefaults", "-no-user-config", "-no-reboot"),
        *("-display", "none", "-nic", "none", *accelerators, "-accel", "tcg"),
        *("-cpu", "max" if has_kvm() else "Nehalem", "-smp", str(options.cpus), "-m", size),
        *("-object", f"memory-backend-memfd,id=ram,size={size},share=on"),
        *("-machine", "q35,memory-backend=ram,sata=off,smbus=off,i8042=off"),
        *("-chardev", f"socket,id=console,fd={console}", "-serial", "chardev:console"),
        *("-kernel", "kernel", "-append", " ".join(KERNEL_PARAMETERS + options.append)),
    ]


def command(
    bench: Workbench, adapters: Sequence[Adapter], shares: Sequence[Share], console: int, agent: int
) -> list[str | Path]:
    argv = machine(bench, console) + ["-initrd", "initramfs"]
    argv += ["-gdb", f"unix:{GDB_SOCKET},server=on,wait=off"]
    mounts: list[str | Path] = [
        "--ro-bind",
        "/",
        HOST,
        "--ro-bind",
        bench.disk,
        "/run/disk",
        "--dev-bind-try",
        "/dev/kvm",
        "/dev/kvm",
    ]
    for adapter in adapters:
        socket = {"type": "unix", "path": adapter.socket}
        device = {"driver": "vfio-user-pci", "addr": adapter.pci_address[-4:], "socket": socket}
        argv += ["-device", json.dumps(device | {"multifunction": adapter.is_ethernet})]
    argv += [
        "-drive",
        "if=none,id=disk,file=/run/disk,format=raw,readonly=on",
        "-device",
        "virtio-blk-pci,drive=disk",
    ]
    argv += ["-chardev", f"socket,id=agent,fd={agent}", "-device", "virtio-serial-pci,max_ports=2"]
    argv += ["-device", "virtserialport,chardev=agent"]
    exports = {"host": f"{HOST},readonly=on"}
    for index, share in enumerate(shares):
        if share.writable:
            exports[share_tag(index)] = f"/run/{share_tag(index)}"
            mounts += ["--bind", share.path, exports[share_tag(index)]]
    for tag, path in exports.items():
        argv += [
            "-virtfs",
            f"local,mount_tag={tag},security_model=none,multidevs=remap,path={path}",
        ]
    return bench.root.sandbox.command(argv, writable=[bench.path], cwd=bench.path, options=mounts)
