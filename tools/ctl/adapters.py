# SPDX-License-Identifier: GPL-2.0
"""The host's mlx5 functions, as sysfs shows them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from .system import Failure, query, read, write

PCI_DEVICES = Path("/sys/bus/pci/devices")
AUXILIARY_DEVICES = Path("/sys/bus/auxiliary/devices")
AUXILIARY_DRIVERS = Path("/sys/bus/auxiliary/drivers")
DRIVERS = {"planar": "planar_mlx5", "stock": "mlx5_ib"}
# mlx5_core offers the second function in switchdev mode. A module has a driver for each.
FUNCTIONS = {"rdma": "rdma", "rdma-rep": "rep"}
PCI_ADDRESS = re.compile(r"(?:([0-9a-f]{1,8}):)?([0-9a-f]{1,2}):([0-9a-f]{1,2})\.([0-7])")
SUBFUNCTION = re.compile(r"mlx5_core\.sf\.[0-9]+")
IS_SM_DISABLED = 1 << 10
NO_FUNCTION = (
    "{} has no RDMA function: it is in a bond (name the bond's device), or in multiport"
    " mode, or devlink's enable_rdma is off"
)


def canonical(text: str) -> str | None:
    """As sysfs spells that PCI address, or that subfunction's name."""
    if SUBFUNCTION.fullmatch(text.strip()):
        return text.strip()
    match = PCI_ADDRESS.fullmatch(text.strip().lower())
    if not match:
        return None
    return "{:04x}:{:02x}:{:02x}.{:x}".format(*(int(part or "0", 16) for part in match.groups()))


def driver_path(driver: str, function: str = "rdma") -> Path:
    return AUXILIARY_DRIVERS / f"{DRIVERS[driver]}.{FUNCTIONS[function]}"


@dataclass(frozen=True)
class Device:
    """An RDMA device."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def ports(self) -> list[Path]:
        return sorted(self.path.glob("ports/*"), key=lambda port: int(port.name))


@dataclass(frozen=True)
class Adapter:
    address: str

    def __str__(self) -> str:
        device = self.device
        return device.name if device else self.address

    @property
    def is_subfunction(self) -> bool:
        return bool(SUBFUNCTION.fullmatch(self.address))

    @property
    def path(self) -> Path:
        return (AUXILIARY_DEVICES if self.is_subfunction else PCI_DEVICES) / self.address

    @property
    def is_virtual(self) -> bool:
        return (self.path / "physfn").exists()

    @property
    def is_switchdev(self) -> bool:
        return any(self.path.glob("mlx5_core.rdma-rep.*"))

    @property
    def function(self) -> Path | None:
        """The auxiliary device that an RDMA driver binds."""
        return next(self.path.glob("mlx5_core.rdma[.-]*"), None)

    @property
    def devlink(self) -> str:
        return f"{'auxiliary' if self.is_subfunction else 'pci'}/{self.address}"

    @property
    def driver(self) -> str | None:
        link = self.function and self.function / "driver"
        bound = link.resolve().stem if link and link.exists() else None
        return next((name for name, known in DRIVERS.items() if known == bound), bound)

    @property
    def devices(self) -> list[Device]:
        return [Device(path) for path in sorted(self.path.glob("infiniband/*"))]

    @property
    def device(self) -> Device | None:
        children = self.sub_devices
        return next((each for each in self.devices if each not in children), None)

    @property
    def sub_devices(self) -> list[Device]:
        devices = self.devices
        if len(devices) < 2:
            return []
        children = {each["ifname"] for each in query("rdma", "dev", "show") if "parent" in each}
        return [each for each in devices if each.name in children]

    @property
    def is_multi_plane(self) -> bool:
        """Under either driver, such a port has no subnet manager's interface of its own."""
        device = self.device
        if not device or read(device.path / "ports/1/link_layer") != "InfiniBand":
            return False
        managed = {read(node / "ibdev") for node in self.path.glob("infiniband_mad/issm*")}
        mask = int(read(device.path / "ports/1/cap_mask") or "0", 16)
        return bool(mask & IS_SM_DISABLED) and device.name not in managed

    @property
    def netdevs(self) -> list[str]:
        return sorted(path.name for path in self.path.glob("net/*"))

    @property
    def with_bonded(self) -> list[Adapter]:
        """A bond's RDMA function is its first member's. The others have none meanwhile."""

        def bonds(adapter: Adapter) -> set[Path]:
            return {link.resolve() for link in adapter.path.glob("net/*/master")}

        others = [each for each in everyone() if not each.function and bonds(each) & bonds(self)]
        return [self, *(each for each in others if each != self)]

    def bind(self, driver: str) -> None:
        """An empty `driver` leaves it with none."""
        function = self.function
        if not function:
            raise Failure(NO_FUNCTION.format(self.address))
        if self.driver:
            write(function / "driver/unbind", function.name, f"unbinding {self}")
        if driver:
            task = f"binding {DRIVERS[driver]} to {self.address}"
            write(driver_path(driver, function.name.split(".")[1]) / "bind", function.name, task)


def everyone() -> list[Adapter]:
    functions = Path("/sys/bus/pci/drivers/mlx5_core").glob("*:*")
    subfunctions = AUXILIARY_DRIVERS.glob("mlx5_core.sf/mlx5_core.sf.*")
    return [Adapter(link.name) for link in (*sorted(functions), *sorted(subfunctions))]


def find(name: str) -> Adapter:
    """By its PCI address, or by the name of its RDMA device or sub-device."""
    adapters = everyone()
    for adapter in adapters:
        if adapter.address == canonical(name) or name in [each.name for each in adapter.devices]:
            return adapter
    known = ", ".join(map(str, adapters))
    raise Failure(
        f"{name} is not an mlx5 adapter; "
        + (f"this host has {known}" if known else "mlx5_core drives none on this host")
    )
