# SPDX-License-Identifier: GPL-2.0
"""Makes a booted guest what the options ask for: files, drivers, subnet manager, sub-device."""

import contextlib
import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import cache, coverage, given_modules
from . import guest as guests
from . import qemu
from .emulator import Adapter, Attachment
from .guest import Guest
from .report import LabError, say
from .workbench import Workbench

LAB_FILES = Path("/run/planar/lab")  # the workbench, read-only
MODULES = "/run/planar/modules"
OVERLAY = Path("/run/planar/overlay")
PLANARCTL = "/usr/bin/planarctl"
OUR_MODULES = ("planar_core", "planar_mlx5")
PARTITIONS = "/etc/opensm/partitions.conf"
SM_SECONDS = 900

LOAD = {
    "none": "modprobe mlx5_core",
    "kunit": "modprobe ib_umad; modprobe --quiet kunit || true",
    "stock": "modprobe --all mlx5_core ib_umad mlx5_ib",
    "planar": "modprobe --all ib_umad ib_uverbs & modprobe mlx5_core; wait $!",
}
LOAD_DRIVER = {"planar": f"insmod {MODULES}/planar_mlx5.ko", "stock": "modprobe mlx5_ib"}
UNLOAD_DRIVER = {"planar": "rmmod planar_mlx5", "stock": "rmmod mlx5_ib"}
NO_MKEYS_IN_ADVANCE = "mlx5_core.prof_sel=1"  # otherwise mlx5_ib makes thousands at each bind
START_UDEV = "/usr/lib/systemd/systemd-udevd --daemon >/dev/null 2>&1"
# Without options in $1, opensm runs on another host.
START_SM = """
options=$1
[ -z "$options" ] || opensm $options --daemon --pidfile /run/opensm.pid >/dev/null
shift
for device; do
    until read -r state <"/sys/class/infiniband/$device/ports/1/state" &&
        [ "$state" = "4: ACTIVE" ]; do
        [ -z "$options" ] || pgrep -x opensm >/dev/null ||
            { tail /var/log/opensm.log; echo opensm exited; exit 1; }
        sleep 0.2
    done
done
"""
# After an error, opensm would make every port a full member of the default partition, and go on.
CHECK_PARTITIONS = """
grep -q 'Partition configuration in error' /var/log/opensm.log || exit 0
grep -m 1 -o 'PARSE ERROR.*' /var/log/opensm.log || echo 'opensm finds no partition in it'
exit 1
"""
STOP_SM = """
pkill -KILL -F /run/opensm.pid 2>/dev/null || exit 0
while pgrep -F /run/opensm.pid >/dev/null; do sleep 0.05; done
"""


def _line(*words: str | Path) -> str:
    return shlex.join(map(str, words))


def _mounting(tag: str, target: Path, is_writable: bool = False) -> str:
    options = f"trans=virtio,msize=512000,cache=mmap,{'rw' if is_writable else 'ro'}"
    return _line("mount", "--mkdir", "-t", "9p", "-o", options, tag, target)


def _file_steps(bench: Workbench) -> Iterator[str]:
    if bench.has_our_modules:
        yield _line("ln", "-s", LAB_FILES / bench.modules.name, MODULES)
    link = _line("ln", "-s", cache.DATA / "planarctl", PLANARCTL)
    yield f"[ -e {PLANARCTL} ] || {link}"
    yield _line("echo", _line(".", cache.DATA / "completion.bash")) + " >>/etc/bash.bashrc"
    if bench.options.partitions is not None:
        yield _line("install", "-D", "-m", "644", LAB_FILES / bench.partitions.name, PARTITIONS)
    if bench.kernel.brings_modules:
        target = f"/usr/lib/modules/{bench.kernel.release}"
        yield _line("mount", "--mkdir", "--bind", LAB_FILES / bench.kernel_modules.name, target)
    else:
        for name, place in bench.replaced.items():
            target = f"/usr/lib/modules/{bench.kernel.release}/{place}"
            yield _line("ln", "-sf", LAB_FILES / bench.given.name / f"{name}.ko", target)
    for index in range(len(bench.options.overlay)):
        # Not as a layer: a DESTDIR's /lib or /sbin would hide the root's links to /usr.
        yield _mounting(qemu.overlay_tag(index), OVERLAY)
        yield f"tar -C {OVERLAY} -cf /run/overlay.tar .; umount {OVERLAY}"
        yield (
            "tar -C / -xf /run/overlay.tar "
            "--keep-directory-symlink --no-overwrite-dir --no-same-owner"
        )
    if bench.options.overlay:
        yield f"rm -d /run/overlay.tar {OVERLAY}; ldconfig"
    for index, share in enumerate(bench.shares):
        yield _mounting(qemu.share_tag(index), share.path, share.writable)


def _preparing_steps(bench: Workbench) -> list[str]:
    """Up to where the kernel's own modules are loaded."""
    options, load = bench.options, LOAD[bench.options.driver]
    if bench.kernel.brings_modules or options.overlay or options.udev or options.module:
        return [*_file_steps(bench), *([START_UDEV] if options.udev else []), load]
    return [f"{{ {load}; }} &", *_file_steps(bench), "wait $!"]


def _inserting(bench: Workbench, name: str) -> Iterator[str]:
    """Of a module that modprobe does not know, after all that it depends on."""
    if name in OUR_MODULES or name in bench.added:
        directory = bench.modules if name in OUR_MODULES else bench.given
        for other in given_modules.dependencies(directory / f"{name}.ko"):
            yield from _inserting(bench, other)
        insert = _line("insmod", LAB_FILES / directory.name / f"{name}.ko")
        yield f"{_line('test', '-e', f'/sys/module/{name}')} || {insert}"
    else:
        yield _line("modprobe", name)


def _driver_steps(guest: Guest) -> Iterator[str]:
    options = guest.bench.options
    if options.driver == "planar":
        for module in OUR_MODULES:
            yield f"[ -e /sys/module/{module} ] || insmod {MODULES}/{module}.ko"
    for adapter in guest.adapters if options.driver in ("planar", "stock") else []:
        complaint = f"dmesg --level=err,warn | tail -n 8; echo {adapter.name} did not register"
        device = f"/sys/bus/pci/devices/{adapter.pci_address}/infiniband/{adapter.name}"
        yield f"[ -e {device} ] || {{ {complaint}; exit 1; }}"
    for adapter in guest.adapters if options.driver != "kunit" else []:
        # Otherwise mlx5_core gives up a function that crashes within a minute of its recovery.
        # One that mlx5_core has not bound has no reporter.
        reporter = f"pci/{adapter.pci_address} reporter fw_fatal"
        yield f"devlink health set {reporter} grace_period 0 2>/dev/null || true"
    for name in guest.bench.added:
        yield from _inserting(guest.bench, name)
    if options.udev:
        yield "udevadm settle"


def _pick(adapters: list[Adapter], option: str, what: str) -> Adapter:
    if not adapters:
        raise LabError(f"{option} needs {what}, and this hardware has none")
    return adapters[0]


def _is_managed(adapter: Adapter) -> bool:
    return adapter.cabled and not (adapter.is_ethernet or adapter.is_vf)


def manager_among(adapters: list[Adapter]) -> Adapter:
    ordinary = [each for each in reversed(adapters) if _is_managed(each) and not each.planes]
    return _pick(ordinary, "--sm", "an ordinary InfiniBand port with a cable")


def start_manager(guest: Guest, *settings: str) -> bool:
    """Waits for the guest's ports. Returns whether opensm is on this host."""
    manager = manager_among(guest.attachment.everyone)
    is_here = manager.host == guest.host
    words = " ".join(["--guid", hex(manager.port_guid), *settings]) if is_here else ""
    names = [each.name for each in guest.adapters if _is_managed(each)]
    task = "starting opensm" if is_here else "waiting for opensm"
    guest.script(task, START_SM, words, *names, timeout=SM_SECONDS)
    return is_here


def start_fabric(guest: Guest) -> None:
    options = guest.bench.options
    if options.partitions is not None:
        if start_manager(guest, "--Pconfig", PARTITIONS, "--erase_log_file"):
            guest.script("reading the partitions", CHECK_PARTITIONS)
    elif options.sm:
        start_manager(guest)
    if options.smi:
        parents = [each for each in guest.attachment.everyone if each.planes]
        _pick(parents, "--smi", "a multi-plane adapter")
        for parent in [each for each in parents if each.host == guest.host][:1]:
            guest.script("adding smi1", 'rdma dev add smi1 type SMI parent "$1"', parent.name)


@contextlib.contextmanager
def start(bench: Workbench, attachment: Attachment) -> Iterator[Guest]:
    options = bench.options
    with guests.boot(bench, attachment) as guest:
        facts = f"kernel {bench.kernel.release}, driver {options.driver}"
        say(guest.charged(f"{facts}, hardware {options.hardware.stem}"))
        steps = [f"echo {guest.host} >/proc/sys/kernel/hostname"] if guest.host else []
        steps += [*_preparing_steps(bench), *_driver_steps(guest)]
        guest.script("setting up the guest", "\n".join(steps))
        start_fabric(guest)
        guest.judge()
        yield guest
        if options.coverage and not guest.has_died:
            coverage.collect(guest, options.coverage)


def to_unload(loaded: str, changed: set[str]) -> list[str]:
    """Given /proc/modules, which lists users first: those that changed, and all that use them."""
    users = {fields[0]: set(fields[3].split(",")) for fields in map(str.split, loaded.splitlines())}
    doomed = set(changed)
    for name in reversed(users):
        if name in doomed:
            doomed |= users[name]
    return [name for name in users if name in doomed]


@contextlib.contextmanager
def unloading_early(guest: Guest) -> Iterator[None]:
    """Around a build. mlx5_ib takes seconds to free its keys, which can pass meanwhile."""
    options = guest.bench.options
    if options.driver != "stock" or "mlx5_ib" not in guest.bench.replaced:
        yield
        return
    script = f"({STOP_SM if options.sm else ':'}); [ ! -e /sys/module/mlx5_ib ] || rmmod mlx5_ib"
    try:
        with ThreadPoolExecutor() as pool:
            unloaded = pool.submit(guest.script, "unloading mlx5_ib", script)
            yield
    except LabError:
        unloaded.result()
        swap_modules(guest, set())  # the one that was running
        raise
    unloaded.result()


def swap_modules(guest: Guest, changed: set[str]) -> None:
    """Reloads the driver, and the `changed` modules beneath it."""
    options = guest.bench.options
    drivers = {"planar_mlx5", "mlx5_ib"} if options.driver != "none" else set()
    if options.sm:
        guest.script("stopping opensm", STOP_SM)
    listing = 'while read -r line; do echo "$line"; done </proc/modules'
    names = to_unload(guest.script("listing the modules", listing), changed | drivers)
    inserted = {*drivers, *guest.bench.added}
    others = [name for name in names if name not in inserted and not name.startswith("planar_")]
    steps = [_line("rmmod", *names)] if names else []
    steps += [_line("modprobe", "--all", *reversed(others))] if others else []
    steps += [LOAD[options.driver]] if others or options.driver == "stock" else []
    guest.script("swapping the modules", "\n".join([*steps, *_driver_steps(guest)]))
    start_fabric(guest)
    guest.judge()


def enter_directory(guest: Guest, path: Path) -> Path:
    """Where to run a command whose caller is in `path`. A running guest gets no more shares."""
    if path != Path("/") and not any(path.is_relative_to(each.path) for each in guest.bench.shares):
        say(f"warning: {path} is not shared with the guest, so the command sees none of its files")
        guest.script(f"making {path}", 'mkdir -p "$1"', path)
    return path
