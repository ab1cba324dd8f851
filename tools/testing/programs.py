# SPDX-License-Identifier: GPL-2.0
"""The tests' native programs, which `lab.builds.tools` builds on request."""

from lab.builds import SIM, Program

_LIST = "tools/testing/CMakeLists.txt"

SIM_TESTS = Program("testing/planar-sim-tests", (_LIST, *SIM.sources, "tools/sim/tests"))
PROBE = Program("testing/probe/planar-probe", (_LIST, "tools/testing/probe"))
_MARKS = "tools/testing/loop/marks.h"
ACTOR = Program("testing/actor/planar-actor", (*PROBE.sources, "tools/testing/actor", _MARKS))
COUNT = Program("testing/planar-count", (_LIST, "tools/testing/count", _MARKS))
