# SPDX-License-Identifier: GPL-2.0
"""One boot of a rig, and what every trial needs of it."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lab import cluster, kunit, provision, simctl
from lab.guest import Guest
from lab.options import MIB, Options
from lab.report import LabError
from lab.workbench import Workbench, scratch_directory

from . import actor as actors
from .actor import HANG_SECONDS, Actor, NotSurvived
from .rigs import ADAPTER, ETHERNET_FUNCTIONS, Rig

SYSFS = "/sys/class/infiniband"
ADD, DELETE = "add mlx5_0 smi1", "delete smi1"
BIND, UNBIND = f"bind {ADAPTER}", f"unbind {ADAPTER}"
ASK_EVERY_PLANE = "ask smi1 1 2"
PARAMETERS = (provision.NO_MKEYS_IN_ADVANCE, *kunit.SHORT_MAD_QUEUES)
TRUE_ADDRESSES = "no_hash_pointers"  # for aiming at a module's allocations
LOAD_UNBOUND = """echo 0 >/sys/bus/auxiliary/drivers_autoprobe
modprobe --all ib_umad ib_uverbs; insmod {modules}/planar_core.ko; {load}"""


class Session:
    def __init__(self, guest: Guest, actor: Actor, rig: Rig, driver: str) -> None:
        self.guest, self.actor, self.rig, self.driver = guest, actor, rig, driver
        self.load, self.unload = provision.LOAD_DRIVER[driver], provision.UNLOAD_DRIVER[driver]
        self.rehearsed: object = None  # what has already made all that it makes only once
        self.aimed_at = ""  # the module whose allocations can fail
        self.is_spent = False  # the trial was survived, but the next needs a fresh guest
        self.site = ""  # of the fault in the present trial
        self.figure = ""  # what that trial measured

    def sh(self, script: str) -> str:
        text = f'. "$1"; {script}'
        return self.guest.script(script, text, ETHERNET_FUNCTIONS, timeout=2 * HANG_SECONDS)

    def start_manager(self) -> None:
        provision.start_fabric(self.guest)

    def simctl(self, action: str, *words: object, adapter: str = ADAPTER) -> Any:
        status, text = simctl.run(self.guest.attachment, [action, adapter, *map(str, words)])
        if status:
            raise LabError(text.strip())
        return json.loads(text or "null")

    def until(self, what: str, holds: Callable[[], object], seconds: float = HANG_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while not holds():
            self.guest.check_alive()
            if time.monotonic() > deadline:
                raise NotSurvived(what)
            time.sleep(0.1)

    def has(self, path: str) -> bool:
        """`path` may be followed by the word that the file must start with."""
        return not self.actor.attempt(f"expect {SYSFS}/{path}").error

    def wait_for(self, path: str) -> None:
        self.until(f"{path} never came", lambda: self.has(path))

    @contextlib.contextmanager
    def leaving_no_object(self, adapter: str = ADAPTER) -> Iterator[None]:
        def census() -> dict[str, int]:
            counts: dict[str, int] = self.simctl("stats", adapter=adapter)["live_objects"]
            del counts["eq"]  # mlx5_core makes them as they are wanted, and keeps them
            return counts

        def leaked() -> list[str]:
            return [kind for kind, count in census().items() if count > before[kind]]

        before = census()
        yield
        if kinds := leaked():
            self.until(f"firmware objects leaked: {' '.join(kinds)}", lambda: not leaked(), 2)

    def restore(self) -> None:
        """Back to how a trial expects to find things."""
        self.rehearsed = None
        self.simctl("fail", "none")
        self.actor.do("release", "close")
        if self.rig.device:
            self.actor.attempt(UNBIND)
            self.actor.do(BIND, f"expect {SYSFS}/{self.rig.device}")


@contextlib.contextmanager
def start(rig: Rig, driver: str, coverage: Path | None) -> Iterator[Session]:
    options = Options(
        hardware=rig.hardware,
        driver=driver if rig.device else "none",
        kernel="debug",
        sm=rig.has_manager,
        allow=rig.allow,
        cpus=rig.cpus,
        is_parallel=rig.cpus > 1,
        memory=1024 * MIB,
        append=(*PARAMETERS, TRUE_ADDRESSES),
        coverage=coverage,
    )
    with scratch_directory() as directory:
        with cluster.one_guest(Workbench(directory, options)) as guest, actors.start(
            guest
        ) as actor:
            session = Session(guest, actor, rig, driver)
            if not rig.device:
                session.sh(LOAD_UNBOUND.format(modules=provision.MODULES, load=session.load))
            if rig.setup:
                session.sh(rig.setup)
            yield session
