# SPDX-License-Identifier: GPL-2.0
"""A region is replaced only once nothing else can fail, so a failed move leaves it whole."""

import pytest
from soak import rigs
from soak import session as sessions
from soak.sweeps import Allocations, Commands

PINNED = "awk '/^VmPin/ { print $2 }' /proc/$(cat /run/actor.pid)/status"


@pytest.mark.full
def test_region_keeps_its_pages_whatever_fails_its_move():
    with sessions.start(rigs.INFINIBAND, "planar", None) as session:
        actor, failures = session.actor, 0
        for injector in Commands(), Allocations("planar_mlx5"):
            actor.do("open mlx5_0", "make pd mr")
            _, count = injector.count(session, "make moved-mr")
            for nth in range(1, count + 1):
                actor.do("close", "open mlx5_0", "make pd mr")
                before = int(session.sh(PINNED))
                if injector.strike(session, "make moved-mr", nth).error:
                    failures += 1
                    assert int(session.sh(PINNED)) == before > 0, session.site
                    actor.do("make moved-mr")
            actor.do("close")
        session.guest.judge()
    assert failures > 1
