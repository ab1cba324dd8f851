# SPDX-License-Identifier: GPL-2.0
"""The kernel that a guest boots: Debian's, the debug kernel, or the user's own tree."""

import re
from dataclasses import dataclass
from pathlib import Path

from . import backports
from .options import BASE_SERIES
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
    is_tree: bool = False  # built from source, so its modules are not on the guest's disk
    make_variables: tuple[str, ...] = ()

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
            *self.make_variables,
            *arguments,
        ]
        if not self.toolchain:
            return argv
        readable = [self.source, self.build] if self.is_tree else []
        return self.toolchain.command(argv, readable=readable, writable=writable)


def read_config(path: Path) -> dict[str, str]:
    return dict(re.findall(r"^(CONFIG_\w+)=(.*)$", path.read_text(errors="replace"), re.MULTILINE))


def debian(base: Root, series: str = BASE_SERIES) -> Kernel:
    root = backports.root_for(base, series)
    headers = max(
        (root.path / "usr/src").glob("linux-headers-*-amd64"),
        key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)],
        default=None,
    )
    if not headers:
        raise LabError(f"Debian's root has no Linux {series}")
    release = headers.name.removeprefix("linux-headers-")
    return Kernel(
        release=release,
        build=Path("/usr/src") / headers.name,
        source=headers.with_name(headers.name.removesuffix("amd64") + "common"),
        config=headers / ".config",
        image=root.path / f"boot/vmlinuz-{release}",
        modules=root.path / "usr/lib/modules" / release,
        toolchain=root.sandbox,
    )
