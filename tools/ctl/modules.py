# SPDX-License-Identifier: GPL-2.0
"""Loads the drivers without letting them take anything, and unloads what only we wanted."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from . import adapters
from .adapters import driver_path
from .system import STATE, Failure, output_of, read, replace_file, run

CHECKOUT = Path(__file__).resolve().parents[2]
LOADED_BY_US = STATE / "loaded"
OURS = ("planar_core", "planar_mlx5")
USER_INTERFACES = ("ib_uverbs", "ib_umad")


def is_loaded(driver: str) -> bool:
    return driver_path(driver).exists()


def _loaded() -> list[str]:
    """Users come before what they use."""
    return [line.split()[0] for line in read(Path("/proc/modules")).splitlines()]


def locate() -> Path | str:
    """Our driver: a file that was just built, or else the name of an installed module."""
    wanted = os.environ.get("PLANAR_MODULES")
    file = Path(wanted or CHECKOUT) / "planar_mlx5.ko"
    if file.exists():
        return file
    if wanted:
        raise Failure(f"{file} is not there: build it, or unset PLANAR_MODULES")
    if not output_of("modinfo", "--filename", "planar_mlx5"):
        raise Failure(
            f"Planar is not built for Linux {os.uname().release}: run make, or install planar-dkms"
        )
    return "planar_mlx5"


def are_built_for(release: str) -> bool:
    try:
        return run("modinfo", "--field", "vermagic", locate()).split()[:1] == [release]
    except Failure:
        return False


def _load_planar() -> None:
    driver, before = locate(), _loaded()
    try:
        run("modprobe", "--all", *USER_INTERFACES)
        if isinstance(driver, Path):
            if "planar_core" not in before:
                run("insmod", driver.with_name("planar_core.ko"))
            run("insmod", driver, "devices=none")
        else:
            run("modprobe", driver, "devices=none")
    except Failure as failure:
        raise Failure(f"{failure}; planarctl check may say why") from None
    finally:
        wanted = (*OURS, *USER_INTERFACES)
        fresh = [name for name in _loaded() if name in wanted and name not in before]
        replace_file(LOADED_BY_US, " ".join([*fresh, read(LOADED_BY_US)]))


def _load_stock() -> None:
    """mlx5_ib cannot be told which adapters to take, so it must give some back."""
    free = [each for each in adapters.everyone() if each.function and not each.driver]
    run("modprobe", "mlx5_ib")
    for adapter in free:
        if adapter.function and adapter.driver:
            adapter.bind("")


def load(driver: str) -> None:
    if not is_loaded(driver):
        (_load_planar if driver == "planar" else _load_stock)()


def unload_ours() -> None:
    """One that has found another user meanwhile stays."""
    for name in read(LOADED_BY_US).split():
        with contextlib.suppress(Failure):
            run("rmmod", name)
    LOADED_BY_US.unlink(missing_ok=True)
