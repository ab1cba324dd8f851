# SPDX-License-Identifier: GPL-2.0
"""`make test`: the root's pytest, run by the host's Python so tests use the lab as users do."""

import os
import subprocess
import sys

from lab import cache, debug_kernel
from lab import root as roots
from lab.workbench import scratch_directory

PURE_PACKAGES = (
    "pytest",
    "_pytest",
    "py.py",
    "pluggy",
    "iniconfig",
    "packaging",
    "xdist",
    "execnet",
)
# A guest keeps little more than one processor busy.
WORKERS = ["-p", "xdist.plugin", "-n", "2", "--dist", "loadgroup"]


def run(arguments: list[str], is_full: bool) -> int:
    root = roots.prepare()
    if all(each.startswith("--junit") for each in arguments):
        debug_kernel.prepare(root)  # now, or it would starve the other worker's guests
    installed = root.path / "usr/lib/python3/dist-packages"
    with scratch_directory() as links:
        for name in PURE_PACKAGES:
            (links / name).symlink_to(installed / name)
        env = os.environ | {
            "PYTHONPATH": f"{links}:{cache.PROJECT / 'tools'}",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        # Tests that are asked for by name run, however slow.
        chosen = [] if is_full or "-k" in arguments else ["-m", "not full"]
        argv = [sys.executable, "-m", "pytest", *WORKERS, *chosen, *arguments]
        return subprocess.run(argv, env=env, check=False).returncode
