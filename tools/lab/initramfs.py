# SPDX-License-Identifier: GPL-2.0
"""The first file system of a guest: its agent, and the modules needed to mount the others."""

import lzma
import stat
from collections.abc import Iterable
from pathlib import Path

BOOT_MODULES = (
    "virtio_pci",
    "virtio_blk",
    "virtio_console",
    "erofs",
    "overlay",
    "9pnet_virtio",
    "9p",
    "configfs",
)
# A soft dependency of erofs through libcrc32c, which modules.dep does not list.
CRYPTO_MODULES = ("crc32c_generic",)


def module_name(path: str | Path) -> str:
    return Path(path).name.partition(".")[0].replace("-", "_")


def with_dependencies(directory: Path, names: Iterable[str]) -> list[Path]:
    """In the order of loading. A name that is no module is taken to be built in."""
    lines = (directory / "modules.dep").read_text().splitlines()
    table = {module_name(line.partition(":")[0]): line for line in lines}
    needed = [
        path for name in names for path in reversed(table.get(name, "").replace(":", " ").split())
    ]
    return [directory / path for path in dict.fromkeys(needed)]


def _member(name: str, mode: int, content: bytes = b"") -> bytes:
    """One member of a "new ASCII" cpio archive."""
    fields = (0, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0)
    header = f"070701{''.join(f'{field:08x}' for field in fields)}{name}\0".encode()
    return header + bytes(-len(header) % 4) + content + bytes(-len(content) % 4)


def build(agent: Path, modules: Path) -> bytes:
    members = [
        _member("init", stat.S_IFREG | 0o755, agent.read_bytes()),
        _member("modules", stat.S_IFDIR | 0o755),
    ]
    for index, path in enumerate(with_dependencies(modules, CRYPTO_MODULES + BOOT_MODULES)):
        content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        members.append(
            _member(f"modules/{index:02}-{module_name(path)}", stat.S_IFREG | 0o644, content)
        )
    return b"".join(members) + _member("TRAILER!!!", 0)
