# SPDX-License-Identifier: GPL-2.0
"""`check`: what on this host would stand in Planar's way. It changes nothing."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import eswitch, modules, trial_build, vendor
from .adapters import Adapter
from .system import Failure, MissingProgram, output_of, read, run

RELEASE = os.uname().release
HEADERS = Path("/lib/modules") / RELEASE / "build"
# The newest things that we use. scripts/probes.c asks the compiler for the same.
KERNEL_FUNCTIONS = ("ib_del_sub_device_and_put", "rdma_nl_notify_event")
NEEDED_OPTIONS = {
    "CONFIG_MLX5_INFINIBAND": "mlx5_core offers no RDMA function",
    "CONFIG_INFINIBAND_USER_ACCESS": "it has no user verbs",
}
NEWEST_CXX = "#include <expected>\nstd::expected<int, int> value;\n"


@dataclass(frozen=True)
class Obstacle:
    what: str
    remedy: str


def _vendor_stack() -> Iterator[Obstacle]:
    sign, is_built_against = vendor.sign(), vendor.is_built_against(RELEASE)
    if vendor.awaits_reboot():
        yield Obstacle("a vendor's OFED stack is installed, but the kernel's own runs", "reboot")
    elif sign and not is_built_against:
        yield Obstacle(
            f"a vendor's OFED stack runs here ({sign}), but Planar is not built against it",
            "install its development package and run make again, or give make its OFA_DIR",
        )
    elif is_built_against and not sign:
        yield Obstacle(
            "Planar is built against a vendor's OFED stack, which does not run here",
            "build it again, with make OFA_DIR= if that stack's headers are still installed",
        )


def _is_signed() -> bool:
    """DKMS signs with a key that may never have been enrolled. Only root sees the kernel's keys."""
    try:
        signer = run("modinfo", "--field", "signer", modules.locate()).strip()
    except Failure:
        return False
    return bool(signer) and (os.geteuid() != 0 or signer in read(Path("/proc/keys")))


def _signatures() -> Iterator[Obstacle]:
    lockdown = re.search(r"\[(\w+)\]", read(Path("/sys/kernel/security/lockdown")))
    is_locked = lockdown and lockdown[1] != "none"
    is_enforced = read(Path("/sys/module/module/parameters/sig_enforce")) == "Y"
    if (is_locked or is_enforced) and not modules.is_loaded("planar") and not _is_signed():
        yield Obstacle(
            "the kernel enforces module signatures" + (" (lockdown)" if is_locked else ""),
            "sign the modules with a key that mokutil has enrolled, or turn Secure Boot off",
        )


def _is_kernel_too_old() -> bool:
    """By what it has, since distributions backport. Without ib_core, only its number tells."""
    symbols = read(Path("/proc/kallsyms"))
    if " ib_register_device" in symbols:
        return not all(f" {name}" in symbols for name in KERNEL_FUNCTIONS)
    return tuple(map(int, re.findall(r"\d+", RELEASE)[:2])) < (6, 12)


def _kernel() -> Iterator[Obstacle]:
    if _is_kernel_too_old():
        yield Obstacle(
            f"Linux {RELEASE} is too old: it lacks RDMA sub-devices or monitor events",
            "boot Linux 6.12 or later",
        )
    if not Path("/sys/module/mlx5_core").exists() and not output_of("modinfo", "mlx5_core"):
        yield Obstacle(
            f"Linux {RELEASE} has no mlx5_core",
            "install the kernel's extra modules, or build it with CONFIG_MLX5_CORE",
        )


def _configuration() -> Iterator[Obstacle]:
    config = read(HEADERS / ".config") or read(Path(f"/boot/config-{RELEASE}"))
    options = set(re.findall(r"^(CONFIG_\w+)=", config, re.MULTILINE))
    if "CONFIG_CC_IS_CLANG" in options:
        yield Obstacle(f"Linux {RELEASE} was built by clang", "boot a kernel that gcc built")
    for option, without in NEEDED_OPTIONS.items():
        if "CONFIG_MLX5_CORE" in options and option not in options:
            yield Obstacle(f"Linux {RELEASE} lacks {option}, so {without}", "build it with that")
    if read(Path("/proc/sys/kernel/modules_disabled")) == "1" and not modules.is_loaded("planar"):
        yield Obstacle("the kernel loads no more modules", "reboot without kernel.modules_disabled")


def _toolchain() -> Iterator[Obstacle]:
    if not (HEADERS / "Makefile").exists():
        yield Obstacle(
            f"the kernel's headers are not in {HEADERS}",
            f"install linux-headers-{RELEASE}, or kernel-devel",
        )
    compiler = os.environ.get("CXX") or "g++"
    try:
        run(compiler, "-std=gnu++23", "-fsyntax-only", "-x", "c++", "-", text=NEWEST_CXX)
    except MissingProgram as missing:
        yield Obstacle(f"the compiler {missing}", "install g++ 12 or later")
    except Failure:
        version = output_of(compiler, "-dumpversion").strip()
        yield Obstacle(
            f"the compiler is too old: {compiler} {version} lacks C++23's <expected>",
            "install g++ 12 or later, and build with make CXX=its-name",
        )


def _tools() -> Iterator[Obstacle]:
    if not re.search(r"dev add", output_of("rdma", "dev", "help")):
        yield Obstacle("rdma is missing, or cannot add devices", "install iproute2 6.11 or later")


def modes(adapter: Adapter) -> Iterator[Obstacle]:
    if eswitch.is_shared(adapter):
        yield Obstacle(
            f"{adapter} shares its e-switch in switchdev mode, where it stays with mlx5_ib",
            "take its uplink out of the bond, and turn devlink's esw_multiport off",
        )
    device = None if adapter.is_switchdev else adapter.device
    links = [read(port / "link_layer") for port in device.ports] if device else []
    if any(adapter.path.glob("mlx5_core.multiport.*")) or links.count("Ethernet") > 1:
        yield Obstacle(
            f"{adapter} is in multiport mode, where it stays with mlx5_ib",
            "turn MULTI_PORT_VHCA_EN off with mlxconfig, and reset the firmware",
        )


def _function(adapter: Adapter) -> Iterator[Obstacle]:
    is_bonded = any(adapter.path.glob("net/*/bonding_slave"))
    if not adapter.function and not is_bonded:
        yield Obstacle(
            f"{adapter} has no RDMA function",
            f"turn enable_rdma on with devlink dev param, and reload {adapter.devlink}",
        )


def _build() -> Iterator[Obstacle]:
    """Only a build shows that nothing else in this kernel's headers is in the way."""
    try:
        if not modules.are_built_for(RELEASE):
            trial_build.run(HEADERS)
    except Failure as failure:
        yield Obstacle(str(failure), "report that, with the output of uname -a and of make")


def obstacles(adapters: list[Adapter]) -> list[Obstacle]:
    found = [*_vendor_stack(), *_signatures(), *_kernel(), *_configuration()]
    found += [*_toolchain(), *_tools()]
    for adapter in adapters:
        found += list(modes(adapter)) or _function(adapter)
    return found or list(_build())
