# SPDX-License-Identifier: GPL-2.0
"""`capture`: a hardware file, from which the lab makes an adapter's twin.

Nothing that tells one card or host from another is written, so the lab makes up its own.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

from . import adapters, firmware
from .adapters import Adapter
from .firmware import Firmware, Refused, get
from .system import Failure, query, read, say

GENERAL, GENERAL_2 = 0x00, 0x20
# QUERY_HCA_CAP's other types. Firmware has each if one of these general capabilities is set.
TYPES = {
    0x01: ("Ethernet offloads", "eth_net_offloads"),
    0x02: ("on-demand paging", "pg"),
    0x03: ("atomics", "atomic"),
    0x04: ("RoCE", "roce"),
    0x06: ("IPoIB offloads", "ipoib_enhanced_offloads"),
    0x07: ("flow tables", "nic_flow_table", "ipoib_enhanced_offloads"),
    0x08: ("the e-switch's flow tables", "eswitch_manager"),
    0x09: ("the e-switch", "eswitch_manager"),
    0x0C: ("quality of service", "qos"),
    0x0D: ("debugging", "debug"),
    0x0F: ("device memory", "device_memory"),
    0x11: ("TLS", "tls_tx", "tls_rx"),
    0x14: ("events", "event_cap"),
    0x15: ("IPsec", "ipsec_offload"),
    0x1A: ("cryptography", "crypto"),
    GENERAL_2: ("general, continued", "hca_cap_2"),
    0x25: ("port selection", "port_selection_cap"),
    0x26: ("virtualisation", "adv_virtualization"),
}
# By their bits in PTYS.
SPEEDS = ("SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR")
WIDTHS = (1, 2, 4, 8, 12)
MAX_PLANES = 15
MAX_VFS = 127
CONNECTX_6DX_FIRMWARE = "22."


@dataclass(frozen=True)
class Page:
    title: str
    current: bytes
    maximum: bytes

    def has(self, capability: str) -> bool:
        return bool(get(self.current, f"cmd_hca_cap.{capability}"))


@dataclass(frozen=True)
class Function:
    """What one PCI function answered."""

    keys: dict[str, str]  # the values are in TOML
    pages: dict[int, Page]
    planes: int

    @property
    def is_ethernet(self) -> bool:
        return self.pages[GENERAL].has("port_type")


def _pages(source: Firmware) -> dict[int, Page]:
    def page(kind: int, title: str) -> Page:
        return Page(title, source.capabilities(kind, True), source.capabilities(kind, False))

    pages = {GENERAL: page(GENERAL, "general")}
    for kind, (title, *signs) in TYPES.items():
        if any(map(pages[GENERAL].has, signs)):
            try:
                pages[kind] = page(kind, title)
            except Refused as refusal:
                say(f"{refusal}; they are left out")
    return pages


def _firmware_version(adapter: Adapter) -> str:
    """devlink tells it without an RDMA driver, but not for a virtual function."""
    if adapter.devices:
        return read(adapter.devices[0].path / "fw_ver")
    name = adapter.devlink
    versions = query("devlink", "dev", "info", name)["info"][name].get("versions", {})
    if "fw.version" not in versions.get("running", {}):
        raise Failure(f"{adapter} tells its firmware's version only to an RDMA driver; load one")
    return str(versions["running"]["fw.version"])


def _product(adapter: Adapter, source: Firmware, version: str) -> dict[str, str]:
    model = "connectx-6dx" if version.startswith(CONNECTX_6DX_FIRMWARE) else "connectx-8"
    texts = {"model": model, "firmware": version, "board_id": source.board_id()}
    return {key: json.dumps(text) for key, text in texts.items()} | {
        "device_id": read(adapter.path / "device"),
        "subsystem_vendor": read(adapter.path / "subsystem_vendor"),
        "subsystem_device": read(adapter.path / "subsystem_device"),
    }


def _rate(source: Firmware) -> dict[str, str]:
    """Empty for a link that is down, or that is faster than any that we know."""
    ptys = source.infiniband_ptys()
    speed = get(ptys, "ptys_reg.ib_proto_oper").bit_length()
    width = get(ptys, "ptys_reg.ib_link_width_oper").bit_length()
    if 0 < speed <= len(SPEEDS) and 0 < width <= len(WIDTHS):
        return {"speed": json.dumps(SPEEDS[speed - 1]), "width": str(WIDTHS[width - 1])}
    say(f"{source.address} has no rate that a hardware file can give, so its twin has the default")
    return {}


def _vport(source: Firmware, pages: dict[int, Page]) -> tuple[int, dict[str, str]]:
    """The number of planes, and the keys for whatever else is unusual."""
    if not pages[GENERAL].has("ib_virt"):
        return 0, {}
    context = source.hca_vport_context()
    usual = {"has_smi": 1, "grh_required": 0, "num_port_plane": 0}
    found = {name: get(context, f"hca_vport_context.{name}") for name in usual}
    planes = 0
    if GENERAL_2 in pages and get(pages[GENERAL_2].current, "cmd_hca_cap_2.multiplane"):
        planes = found["num_port_plane"] if found["num_port_plane"] <= MAX_PLANES else 0
    if planes:  # each has its SMI, whatever the parent says of its own
        del found["num_port_plane"], found["has_smi"]
    return planes, {f"vport.{name}": str(n) for name, n in found.items() if n != usual[name]}


def _function(adapter: Adapter) -> Function:
    with firmware.opened(adapter) as source:
        pages = _pages(source)
        general, keys = pages[GENERAL], _product(adapter, source, _firmware_version(adapter))
        if general.has("port_type"):
            keys["link"] = '"ethernet"'
            keys["roce"] = json.dumps(general.has("roce"))
            return Function(keys, pages, 0)
        planes, vport = _vport(source, pages)
        return Function(keys | {"planes": str(planes)} | _rate(source) | vport, pages, planes)


def _with_vfs(adapter: Adapter, function: Function) -> Function:
    """The emulator has none beside planes."""
    count = min(int(read(adapter.path / "sriov_totalvfs") or 0), MAX_VFS)
    if count == 0 or function.planes:
        return function
    return replace(function, keys=function.keys | {"vfs": str(count)})


def _card(adapter: Adapter) -> list[Function]:
    """A pair of Ethernet functions goes together, because only then can their twins be bonded."""
    own = _function(adapter)
    alone = [_with_vfs(adapter, own)]
    slot = adapter.address.rpartition(".")[0]
    pair = [each for each in adapters.everyone() if each.address.startswith(slot)]
    pair = [each for each in pair if not each.is_virtual]
    if not own.is_ethernet or adapter not in pair or len(pair) != 2:
        return alone
    both = [own if each == adapter else _function(each) for each in pair]
    return both if all(each.is_ethernet for each in both) else alone


def _hexadecimal(key: str, data: bytes) -> Iterator[str]:
    size = len(data.rstrip(b"\0"))
    yield f'{key} = """'
    yield from (data[start : start + 32].hex(" ", 4) for start in range(0, size, 32))
    yield '"""'


def _cables(switches: list[str], port: int) -> Iterator[str]:
    yield "cables = ["
    yield from (f'    {{ switch = "{name}", port = {port} }},' for name in switches)
    yield "]"


def _lines(card: list[Function]) -> Iterator[str]:
    link = ['link = "ethernet"'] if card[0].is_ethernet else []
    switches = [f"plane {n + 1}" for n in range(card[0].planes)] or ["leaf"]
    yield "# The twin of an adapter, from planarctl capture. Boot it with planar-lab --hardware."
    yield "format = 1"
    for name in switches:
        yield from ["", "[[switch]]", f'description = "{name}"', *link]
        yield from [f'mirrors = "{switches[0]}"'] if name != switches[0] else []
    for index, function in enumerate(card):
        yield from ["", f"# mlx5_{index}", "[[adapter]]"]
        yield from ['function = "second"'] if index else []
        yield from (f"{key} = {value}" for key, value in function.keys.items())
        yield from _cables(switches, index + 1)
        for kind, page in function.pages.items():
            yield from ["", "[[adapter.capture]]", f"type = {kind:#04x} # {page.title}"]
            yield from _hexadecimal("current", page.current)
            if page.maximum != page.current:
                yield from _hexadecimal("maximum", page.maximum)
    yield from ["", f"# mlx5_{len(card)} was not captured. It is there for the twin to talk to."]
    yield from ["[[adapter]]", *link, *_cables(switches[:1], len(card) + 1)]


def hardware_file(adapter: Adapter) -> str:
    return "\n".join(_lines(_card(adapter)))
