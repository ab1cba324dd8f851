# SPDX-License-Identifier: GPL-2.0
"""A vendor's OFED stack. Modules that were built for one stack do not load on the other."""

from __future__ import annotations

import re
from pathlib import Path

from . import modules
from .system import output_of

COMPAT = "mlx_compat"  # whatever is built against such a stack depends on this module


def sign() -> str:
    """What shows that this host runs one, or nothing. A loaded stack outranks an installed one."""
    if Path("/sys/module", COMPAT).exists():
        return f"{COMPAT} is loaded"
    files = [output_of("modinfo", "--filename", name).strip() for name in ("mlx5_core", "ib_core")]
    return next((file for file in files if re.search(r"/(weak-updates|updates|extra)/", file)), "")


def awaits_reboot() -> bool:
    """It was installed while the kernel's own stack was running."""
    is_running = Path("/sys/module/mlx5_core").exists()
    is_installed = COMPAT in output_of("modinfo", "--field", "depends", "mlx5_core")
    return is_running and is_installed and not Path("/sys/module", COMPAT).exists()


def is_built_against(release: str) -> bool:
    """Whether our modules are, or would be by a plain `make`, which scripts/ofa.mk decides."""
    if modules.are_built_for(release):
        return COMPAT in output_of("modinfo", "--field", "depends", modules.locate())
    return any(Path("/usr/src").glob(f"ofa_kernel*/*/{release}/Module.symvers"))
