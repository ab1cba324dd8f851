# SPDX-License-Identifier: GPL-2.0
"""The steps of `selftest`. They set nothing on the fabric, and leave the adapter as it was."""

from __future__ import annotations

import contextlib
import os
import socket
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from .adapters import Adapter, Device
from .system import Failure, read, run

Step = tuple[str, Callable[[], str]]  # the function returns its evidence, or raises
STEP_SECONDS = 30
COUNTERS = 21


class NotRun(Exception):
    """The message says what is missing. This is no pass."""


def _read_port(port: Path) -> str:
    names = ("state", "phys_state", "rate", "lid", "link_layer", "planar/qp_types")
    return "\n".join(f"{name}: {(port / name).read_text().strip()}" for name in names)


def _read_counters(port: Path) -> str:
    files = sorted(port.glob("counters/*"))
    if len(files) < COUNTERS:
        raise Failure(f"{port}/counters has {len(files)} files, not {COUNTERS}")
    files += sorted(port.glob("hw_counters/*"))
    return "\n".join(f"{file.name}: {int(file.read_text())}" for file in files)


def _describe_by_verbs(device: Device) -> str:
    return run("ibv_devinfo", "--verbose", "--ib-dev", device.name, seconds=STEP_SECONDS)


def _free_tcp_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _is_listening(tcp_port: int) -> bool:
    tables = read(Path("/proc/net/tcp")) + "\n" + read(Path("/proc/net/tcp6"))
    rows = map(str.split, tables.strip().splitlines())
    return any(row[1].endswith(f":{tcp_port:04X}") and row[3] == "0A" for row in rows)


def _loop_back(device: Device, port: Path) -> str:
    if "ACTIVE" not in read(port / "state"):
        raise NotRun("the port is not active")
    if "RC" not in read(port / "planar/qp_types").split():
        raise NotRun("the port has no RC")
    tcp_port = _free_tcp_port()
    argv = ["ibv_rc_pingpong", "-d", device.name, "-i", port.name, "-p", str(tcp_port)]
    argv += ["--chk", "--iters", "20", "--gid-idx", "0"]
    with ThreadPoolExecutor(1) as pool:
        server = pool.submit(run, *argv, seconds=STEP_SECONDS)
        while not server.done() and not _is_listening(tcp_port):
            time.sleep(0.05)
        said = "" if server.done() else run(*argv, "127.0.0.1", seconds=STEP_SECONDS)
        said += server.result()
    if "invalid data" in said:
        raise Failure("the data arrived changed")
    return said


def _ask(child: Device, port: Path, route: str) -> str:
    if route != "0" and "LinkUp" not in read(port / "phys_state"):
        raise NotRun("the link is down")
    argv = ["smpquery", "-C", child.name, "-P", port.name, "-D", "nodeinfo", route]
    return run(*argv, seconds=STEP_SECONDS)


def _plane_steps(child: Device) -> Iterator[Step]:
    for port in child.ports:
        plane = f"plane {port.name}"
        yield f"{plane} reads", partial(_read_port, port)
        yield f"{plane}'s counters read", partial(_read_counters, port)
        yield f"{plane} answers an SMP", partial(_ask, child, port, "0")
        yield f"{plane}'s neighbour answers an SMP", partial(_ask, child, port, f"0,{port.name}")


def _sub_device_steps(adapter: Adapter) -> Iterator[Step]:
    name = f"selftest{os.getpid()}"
    is_ours = not adapter.sub_devices
    try:
        if is_ours:
            add = ["rdma", "dev", "add", name, "type", "SMI", "parent", str(adapter)]
            yield "a sub-device is added", partial(run, *add)
        for child in adapter.sub_devices:
            yield from _plane_steps(child)
            if is_ours:
                yield "the sub-device is deleted", partial(run, "rdma", "dev", "del", name)
    finally:
        if is_ours and adapter.sub_devices:
            with contextlib.suppress(Failure):
                run("rdma", "dev", "del", name)


def steps(adapter: Adapter, device: Device) -> Generator[Step, None, None]:
    """Run each before taking the next."""
    yield "libibverbs opens the device", partial(_describe_by_verbs, device)
    for port in device.ports:
        yield f"port {port.name} reads", partial(_read_port, port)
        yield f"port {port.name}'s counters read", partial(_read_counters, port)
        yield f"port {port.name} carries RC traffic to itself", partial(_loop_back, device, port)
    if adapter.is_multi_plane:
        yield from _sub_device_steps(adapter)
