# SPDX-License-Identifier: GPL-2.0
"""Files, commands and waiting."""

import os
import subprocess
import time

PATIENCE = 150


def get(path):
    with open(path) as file:
        return file.read().strip()


def put(path, value):
    """In one write, as sysfs and configfs need."""
    with open(path, "wb", buffering=0) as file:
        file.write(str(value).encode())


def run(command):
    done = subprocess.run(command.split(), stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise OSError(f"{command} gave {done.returncode}: {done.stdout}{done.stderr}")
    return done.stdout


def load(*modules):
    missing = [name for name in modules if not os.path.exists(f"/sys/module/{name}")]
    if missing:
        run(f"modprobe --all {' '.join(missing)}")


def until(what, check):
    """Polls, ever more slowly, since a check costs the guest time. An OSError means not yet."""
    deadline, error, pause = time.monotonic() + PATIENCE, None, 0.1
    while time.monotonic() < deadline:
        try:
            if result := check():
                return result
        except OSError as caught:
            error = caught
        time.sleep(pause)
        pause = min(1.5 * pause, 2)
    raise RuntimeError(f"it never happened that {what}") from error
