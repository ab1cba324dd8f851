# SPDX-License-Identifier: GPL-2.0
"""The guests in which scenarios run."""

from dataclasses import dataclass
from pathlib import Path

from lab import options

ADAPTER = "0000:00:08.0"
ETHERNET_FUNCTIONS = Path(__file__).resolve().parents[1] / "testing/guest/ethernet.sh"
TWO_PLANES = Path(__file__).with_name("two-planes.toml")


@dataclass(frozen=True)
class Rig:
    hardware: Path
    device: str | None = "mlx5_0"  # what ADAPTER is bound as between trials
    has_manager: bool = False
    setup: str = ""
    allow: tuple[str, ...] = ()
    cpus: int = 2


INFINIBAND = Rig(TWO_PLANES)
# Otherwise mlx5_core recovers from one crash a minute.
MANAGED = Rig(TWO_PLANES, has_manager=True)
ETHERNET = Rig(options.hardware("roce"))
BONDED = Rig(options.hardware("roce"), "mlx5_bond_0", setup="bond active-backup eth0 eth1")
ESWITCH = Rig(options.hardware("sriov"))
# Without KVM a change of mode takes twice as long on processors that wait for each other.
ESWITCH_ON_ONE_CPU = Rig(ESWITCH.hardware, cpus=1)
LIARS = Rig(Path(__file__).with_name("liars.toml"), None, allow=("plane",))
