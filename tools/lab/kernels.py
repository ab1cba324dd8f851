# SPDX-License-Identifier: GPL-2.0
"""The kernel that a guest boots: Debian's, the debug kernel, or the user's own tree."""

import re
from dataclasses import dataclass
from pathlib import Path

from . import backports, cross
from .arch import AMD64, Arch
from .options import BASE_SERIES, LARGE_PAGES
from .processes import Argv
from .report import LabError
from .root import Root
from .sandbox import Sandbox


@dataclass(frozen=True)
class Kernel:
    release: str
    build: Path  # KDIR, as the compiler sees it
    source: Path  # on the host
    config: Path
    image: Path
    modules: Path  # as /lib/modules/RELEASE holds them
    toolchain: Sandbox | None  # None: the host's own
    is_tree: bool = False  # built from source
    make_variables: tuple[str, ...] = ()
    arch: Arch = AMD64
    vendor: Path | None = None  # a stack that takes the place of its RDMA modules

    @property
    def brings_modules(self) -> bool:
        """The guest's disk does not have them."""
        return self.is_tree or self.vendor is not None

    @property
    def trees(self) -> list[Path]:
        """What compilers and debuggers must see of the host."""
        own = [self.source, self.build] if self.is_tree else []
        return [*own, self.vendor] if self.vendor else own

    @property
    def mlx5_headers(self) -> Path:
        return self.source / "include/linux/mlx5"

    def make(self, arguments: Argv, writable: list[Path]) -> Argv:
        """Kbuild, run with the compiler that built this kernel."""
        argv: Argv = [
            "make",
            "--no-print-directory",
            "-C",
            self.build,
            *self.arch.make_variables,
            *self.make_variables,
            *arguments,
        ]
        if not self.toolchain:
            return argv
        return self.toolchain.command(argv, readable=self.trees, writable=writable)


def read_config(path: Path) -> dict[str, str]:
    return dict(re.findall(r"^(\w+)=(.*)$", path.read_text(errors="replace"), re.MULTILINE))


def _installed(root: Root, flavour: str, wanted: str) -> Path:
    """The headers of the newest release that is the wanted one, or belongs to that series."""
    prefix = "" if wanted == "latest" else re.escape(wanted) + "[.+-]"
    headers = (root.path / "usr/src").glob(f"linux-headers-*-{flavour}")
    found = [each for each in headers if re.match(f"linux-headers-{prefix}", each.name)]
    if not found:
        raise LabError(f"Debian's root has no Linux {wanted}")
    return max(found, key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)])


def debian(base: Root, name: str = BASE_SERIES, arch: Arch = AMD64) -> Kernel:
    if arch.is_native and name == LARGE_PAGES:
        raise LabError(f"--kernel {name} needs --arch arm64")
    if not arch.is_native and name not in (BASE_SERIES, LARGE_PAGES):
        raise LabError(f"{arch.name} has the kernels {BASE_SERIES} and {LARGE_PAGES}, and your own")
    root = backports.root_for(base, name) if arch.is_native else cross.guest_root(base, arch)
    series, dash, pages = name.partition("-")
    flavour = arch.name + dash + pages
    headers = _installed(root, flavour, series)
    release = headers.name.removeprefix("linux-headers-")
    return Kernel(
        release=release,
        build=Path("/usr/src") / headers.name if arch.is_native else headers,
        source=headers.with_name(headers.name.removesuffix(flavour) + "common"),
        config=headers / ".config",
        image=root.path / f"boot/vmlinuz-{release}",
        modules=root.path / "usr/lib/modules" / release,
        toolchain=(root if arch.is_native else cross.tools_root(base, arch)).sandbox,
        arch=arch,
    )
