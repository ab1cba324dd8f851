# SPDX-License-Identifier: GPL-2.0
"""QEMU's command line."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from . import namespaces, unconfined
from .emulator import Adapter
from .options import MIB, Share
from .processes import Argv
from .sandbox import ENVIRONMENT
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


def may_have_run_stale_code(report: str) -> bool:
    """Linux patches itself by way of a breakpoint, which one emulated processor may still see."""
    return "Oops: int3: " in report and not has_kvm()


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


def from_root(bench: Workbench, argv: list[str], files: Argv = ()) -> list[str | Path]:
    """Runs the root's QEMU. `files` are bubblewrap's options for what else it must see."""
    root = bench.root.path
    if namespaces.has_bubblewrap():
        mounts = ["--dev-bind-try", "/dev/kvm", "/dev/kvm", *files]
        return bench.root.sandbox.command(
            argv, writable=[bench.path], cwd=bench.path, options=mounts
        )
    firmware = [word for name in ("qemu", "seabios") for word in ("-L", f"{root}/usr/share/{name}")]
    env = ENVIRONMENT | {"QEMU_MODULE_DIR": f"{root}/{unconfined.LIBRARIES}/qemu"}
    return unconfined.by_loader(root, [*argv, *firmware], bench.path, env)


def command(
    bench: Workbench, adapters: Sequence[Adapter], shares: Sequence[Share], console: int, agent: int
) -> list[str | Path]:
    files: list[str | Path] = []

    def seen(path: Path, name: str, is_writable: bool = False) -> str:
        """The path as QEMU finds it, and as an option's value."""
        if not namespaces.has_bubblewrap():
            return str(path).replace(",", ",,")
        files.extend(["--bind" if is_writable else "--ro-bind", path, f"/run/{name}"])
        return f"/run/{name}"

    argv = machine(bench, console) + ["-initrd", "initramfs"]
    argv += ["-gdb", f"unix:{GDB_SOCKET},server=on,wait=off"]
    for adapter in adapters:
        socket = {"type": "unix", "path": adapter.socket}
        device = {"driver": "vfio-user-pci", "addr": adapter.pci_address[-4:], "socket": socket}
        argv += ["-device", json.dumps(device | {"multifunction": adapter.is_ethernet})]
    argv += ["-drive", f"if=none,id=disk,file={seen(bench.disk, 'disk')},format=raw,readonly=on"]
    argv += ["-device", "virtio-blk-pci,drive=disk"]
    argv += ["-chardev", f"socket,id=agent,fd={agent}", "-device", "virtio-serial-pci,max_ports=2"]
    argv += ["-device", "virtserialport,chardev=agent"]
    exports = {"host": f"{seen(Path('/'), 'host')},readonly=on"}
    for index, share in enumerate(shares):
        if share.writable:
            exports[share_tag(index)] = seen(share.path, share_tag(index), is_writable=True)
    for tag, path in exports.items():
        argv += [
            "-virtfs",
            f"local,mount_tag={tag},security_model=none,multidevs=remap,path={path}",
        ]
    return from_root(bench, argv, files)
