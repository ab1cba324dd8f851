# SPDX-License-Identifier: GPL-2.0
"""Whether this machine lets us make namespaces. Containers often do not."""

import functools
import os
import shutil
import subprocess


def _succeeds(*argv: str) -> bool:
    if not shutil.which(argv[0]):
        return False
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return done.returncode == 0


def are_permitted() -> bool:
    """Without bubblewrap, which is only worth installing if they are."""
    as_user = [] if os.geteuid() == 0 else ["--map-root-user"]
    return _succeeds("unshare", *as_user, "--mount", "true")


@functools.cache
def has_bubblewrap() -> bool:
    """Some containers allow a namespace, but no /proc in it."""
    mounts = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
    return _succeeds("bwrap", "--unshare-pid", *mounts, "true")
