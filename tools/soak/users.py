# SPDX-License-Identifier: GPL-2.0
"""What users may try: garbage, things that need privileges, and the same thing for a long time."""

import functools

from lab import builds, provision
from testing.programs import PROBE

from . import rigs
from .actor import NotSurvived
from .session import ADD, ASK_EVERY_PLANE, DELETE, Session
from .trial import Budget, Scenario, Trial

NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
CYCLES, WARM_UP_CYCLES = 1000, 10
MOST_GROWTH = 256 << 10  # what the guest's other work may add
# Shrinking a cache also empties KASAN's quarantine of it.
SLAB_BYTES = """sleep 2; echo 3 >/proc/sys/vm/drop_caches
for pass in 1 2; do for file in /sys/kernel/slab/*/shrink; do echo 1 >$file; done; sleep 1; done
awk 'NR > 2 { bytes += $2 * $4 } END { printf "%d", bytes }' /proc/slabinfo"""


def _send_garbage(seeds: list[int], session: Session) -> None:
    session.actor.do(ADD, *(f"garbage smi1 {seed % 2 + 1} {seed}" for seed in seeds))
    session.actor.do(ASK_EVERY_PLANE, DELETE)


def _plan_garbage(_: Session, budget: Budget) -> list[Trial]:
    batches = [[budget.random.getrandbits(31) for _ in range(10)] for _ in range(budget.count(30))]
    return [Trial(f"seeds {each}", functools.partial(_send_garbage, each)) for each in batches]


def _probe(cases: str, session: Session) -> None:
    bench = session.guest.bench
    builds.tools(bench.root, bench.path, [PROBE])
    program = provision.LAB_FILES / PROBE.name
    output = session.sh(f"{program} --gtest_brief=1 --gtest_filter={cases} || true")
    if "[  PASSED  ] 1 test." not in output:
        raise NotSurvived(" ".join(output.split()))


def _manage_as_nobody(session: Session) -> None:
    def refused(words: str) -> None:
        if "Operation not permitted" not in session.sh(f"{NOBODY} rdma dev {words} 2>&1 || true"):
            raise NotSurvived(f"anybody may {words}")

    refused("add smi1 type SMI parent mlx5_0")
    session.actor.do(ADD)
    refused("del smi1")
    session.actor.do(DELETE)


def _probes(*cases: str) -> list[Trial]:
    return [Trial(each, functools.partial(_probe, each)) for each in cases]


def _cycle(count: int, session: Session) -> None:
    session.actor.do(*[ADD, DELETE] * WARM_UP_CYCLES)
    before = int(session.sh(SLAB_BYTES))
    with session.leaving_no_object():
        session.actor.do(*[ADD, DELETE] * count)
    growth = int(session.sh(SLAB_BYTES)) - before
    session.figure = f"{growth // 1024:+} KiB in {count:,} cycles"
    if growth > MOST_GROWTH:
        raise NotSurvived(f"the slabs grew: {session.figure}")


SCENARIOS = [
    Scenario("Ten MADs of garbage", _plan_garbage, rigs.INFINIBAND),
    Scenario(
        "Garbage in the driver's part of a request",
        lambda *_: _probes("Requests.MalformedCqIsRefused", "Requests.MalformedQpIsRefused"),
        rigs.INFINIBAND,
    ),
    Scenario(
        "A user without privileges adds and deletes",
        lambda *_: [Trial("as nobody", _manage_as_nobody)],
        rigs.INFINIBAND,
    ),
    Scenario(
        "A user without privileges asks for a raw QP or a privileged Q_Key",
        lambda *_: _probes(
            "Unprivileged.CannotMakeARawQp", "Unprivileged.CannotUseAPrivilegedQKey"
        ),
        rigs.ETHERNET,
    ),
    Scenario(
        "Adding and deleting leaves memory flat",
        lambda _, budget: [Trial("cycles", functools.partial(_cycle, budget.count(CYCLES)))],
        rigs.INFINIBAND,
        is_slow=True,
    ),
]
