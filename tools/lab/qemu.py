# SPDX-License-Identifier: GPL-2.0
"""QEMU's command line."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import landlock, namespaces, relocated
from .arch import AMD64, Arch
from .emulator import Adapter
from .options import MIB, Options, Share
from .report import LabError
from .sandbox import ENVIRONMENT
from .workbench import Workbench

GDB_SOCKET = "gdb.socket"
PORT_SLOTS = range(3, 8)  # after the disk and the agent, and before the adapters
FUNCTIONS = 8
KERNEL_PARAMETERS = (
    # Reports are read from the console, so nothing that a guest sets may keep them from it.
    "console_msg_format=syslog ignore_loglevel no_console_suspend printk.devkmsg=on",
    "oops=panic panic=-1 sysrq_always_enabled nokaslr kasan_multi_shot",
    # These only cost time in a guest.
    "mitigations=off pty.legacy_count=0 cryptomgr.notests",
)
# In caching mode the guest tells QEMU of each mapping, and in strict mode of each unmapping.
IOMMU_DEVICE = "intel-iommu,caching-mode=on,intremap=off"
IOMMU_PARAMETERS = "intel_iommu=on iommu.passthrough=0 iommu.strict=1"


def share_tag(index: int) -> str:
    return f"share{index}"


def overlay_tag(index: int) -> str:
    return f"overlay{index}"


def has_kvm(arch: Arch = AMD64) -> bool:
    """Some cloud machines have a /dev/kvm with no hardware behind it, where Linux never boots."""
    is_wanted = arch.is_native and os.environ.get("PLANAR_KVM") != "0"
    if not is_wanted or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    return not {"vmx", "svm"}.isdisjoint(Path("/proc/cpuinfo").read_text().split())


def may_have_run_stale_code(options: Options, report: str) -> bool:
    """Linux patches itself by way of a breakpoint, which another thread of QEMU may still see."""
    return "Oops: int3: " in report and options.is_parallel and not has_kvm()


def machine(bench: Workbench, console: int) -> list[str]:
    """The guest without its devices. `console` is a connected socket."""
    options, arch = bench.options, bench.options.arch
    parameters = [arch.kernel_parameters, *KERNEL_PARAMETERS]
    parameters += [IOMMU_PARAMETERS] if options.iommu else []
    size = f"{options.memory // MIB}M"
    accelerators = ["-accel", "kvm"] if has_kvm(arch) and not options.plugin else []
    threads = "multi" if options.is_parallel else "single"
    return [
        *(arch.qemu, "-nodefaults", "-no-user-config", "-no-reboot"),
        *("-display", "none", "-nic", "none", *accelerators, "-accel", f"tcg,thread={threads}"),
        *("-cpu", "max" if accelerators else arch.cpu, "-smp", str(options.cpus), "-m", size),
        *("-object", f"memory-backend-memfd,id=ram,size={size},share=on"),
        *("-machine", f"{arch.machine},memory-backend=ram"),
        *(["-plugin", f"./{options.plugin}"] if options.plugin else []),
        *(["-device", IOMMU_DEVICE] if options.iommu else []),
        *("-chardev", f"socket,id=console,fd={console}", "-serial", "chardev:console"),
        *("-kernel", "kernel", "-append", " ".join([*parameters, *options.append])),
    ]


def from_root(
    bench: Workbench, argv: list[str], files: Mapping[str, Share] | None = None
) -> list[str | Path]:
    """Runs the root's QEMU. It can open its workbench, and `files` where `_seen` says."""
    root, files = bench.tools.path, files or {}
    if namespaces.has_bubblewrap():
        mounts: list[str | Path] = ["--dev-bind-try", "/dev/kvm", "/dev/kvm"]
        for name, file in files.items():
            mounts += ["--bind" if file.writable else "--ro-bind", file.path, f"/run/{name}"]
        return bench.tools.sandbox.command(
            argv, writable=[bench.path], cwd=bench.path, options=mounts
        )
    firmware = [word for name in ("qemu", "seabios") for word in ("-L", f"{root}/usr/share/{name}")]
    env = ENVIRONMENT | {"QEMU_MODULE_DIR": f"{root}/{relocated.LIBRARIES}/qemu"}
    paths = {file.path: file.writable for file in sorted(files.values(), key=lambda f: f.writable)}
    command = relocated.by_loader(root, [*argv, *firmware], bench.path, env)
    return landlock.confine(root, command, paths | {bench.path: True})


def _seen(name: str, file: Share) -> str:
    """The path as QEMU finds it, and as an option's value."""
    return f"/run/{name}" if namespaces.has_bubblewrap() else str(file.path).replace(",", ",,")


def _exporting(exports: Mapping[str, Share]) -> list[str]:
    """Linux's 9P cannot survive a reset, which a suspend spares only devices behind a port."""
    if len(exports) > FUNCTIONS * len(PORT_SLOTS):
        raise LabError("these are more directories than a guest can have; share a parent of some")
    argv = []
    for index, (tag, share) in enumerate(exports.items()):
        port, function = divmod(index, FUNCTIONS)
        if function == 0:
            place = f"addr={PORT_SLOTS[port]:x},chassis={port + 1}"
            argv += ["-device", f"pcie-root-port,id=port{port},{place},hotplug=off"]
        access = f"security_model=none,multidevs=remap,readonly={'off' if share.writable else 'on'}"
        argv += ["-fsdev", f"local,id={tag},{access},path={_seen(tag, share)}"]
        device = f"bus=port{port},addr=0.{function},multifunction=on,x-pcie-pm-no-soft-reset=on"
        argv += ["-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag},{device}"]
    return argv


def command(
    bench: Workbench, adapters: Sequence[Adapter], console: int, agent: int
) -> list[str | Path]:
    if not bench.options.arch.is_native and any(each.is_vf for each in adapters):
        raise LabError("hardware with virtual functions needs --arch amd64")
    argv = machine(bench, console) + ["-initrd", "initramfs"]
    argv += ["-gdb", f"unix:{GDB_SOCKET},server=on,wait=off"]
    for adapter in adapters:
        socket = {"type": "unix", "path": adapter.socket}
        device: dict[str, object] = {"driver": "vfio-user-pci", "socket": socket}
        device["addr"] = adapter.pci_address[-4:]
        device["multifunction"] = adapter.is_ethernet or adapter.is_vf
        argv += ["-device", json.dumps(device)]
    disk = Share(bench.disk, False)
    argv += ["-drive", f"if=none,id=disk,file={_seen('disk', disk)},format=raw,readonly=on"]
    argv += ["-device", "virtio-blk-pci,drive=disk"]
    argv += ["-chardev", f"socket,id=agent,fd={agent}", "-device", "virtio-serial-pci,max_ports=2"]
    argv += ["-device", "virtserialport,chardev=agent"]
    exports = {"lab": Share(bench.path, False)}
    exports |= {share_tag(index): share for index, share in enumerate(bench.shares)}
    for index, path in enumerate(bench.options.overlay):
        exports[overlay_tag(index)] = Share(path, False)
    return from_root(bench, argv + _exporting(exports), exports | {"disk": disk})
