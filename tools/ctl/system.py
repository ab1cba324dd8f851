# SPDX-License-Identifier: GPL-2.0
"""The host's programs and files, and how planarctl talks to its user."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
from pathlib import Path
from typing import Any

STATE = Path("/run/planarctl")  # a reboot undoes everything that is noted here
NETDEVS = Path("/sys/class/net")
COMMAND_SECONDS = 300
# A user's PATH often lacks these, and udev sets none.
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Failure(Exception):
    """The message is one line that names the cause."""


class MissingProgram(Failure):
    pass


def say(message: str) -> None:
    """The terminal may be gone, and the host must still be restored."""
    with contextlib.suppress(OSError):
        os.write(2, f"planarctl: {message}\n".encode(errors="backslashreplace"))


def run(*argv: object, text: str = "", seconds: float = COMMAND_SECONDS) -> str:
    """In a session of its own, so that Ctrl-C cannot stop a step halfway."""
    words = [str(word) for word in argv]
    path = os.pathsep.join(filter(None, [os.environ.get("PATH"), SYSTEM_PATH]))
    try:
        done = subprocess.run(
            words,
            input=text,
            capture_output=True,
            errors="replace",
            env={**os.environ, "PATH": path, "LC_ALL": "C"},
            timeout=seconds,
            start_new_session=True,
            check=False,
        )
    except FileNotFoundError:
        raise MissingProgram(f"{words[0]} is not installed") from None
    except subprocess.TimeoutExpired:
        raise Failure(f"{' '.join(words)} took more than {seconds:g} seconds") from None
    if done.returncode:
        said = (done.stderr.strip() or done.stdout.strip()).splitlines()
        raise Failure(f"{' '.join(words)}: {said[-1] if said else f'status {done.returncode}'}")
    return done.stdout


def output_of(*argv: object) -> str:
    """Empty if the program fails or is missing."""
    try:
        return run(*argv)
    except Failure:
        return ""


def query(program: str, *words: object) -> Any:
    """One of iproute2's programs."""
    return json.loads(run(program, "-j", *words).strip() or "[]")


def query_if_able(program: str, *words: object) -> Any:
    """Empty if the program, the kernel or the device lacks the feature."""
    return json.loads(output_of(program, "-j", *words).strip() or "[]")


def read(path: Path) -> str:
    """Empty if there is no such file, as when its device has just gone."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def write(path: Path, text: str, task: str, end: str = "\n") -> None:
    """To sysfs. `task` reads like "binding X"."""
    try:
        path.write_text(text + end)
    except OSError as error:
        raise Failure(f"{task} failed: {error.strerror}") from None


def replace_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    fresh = path.with_name(f".{path.name}.{os.getpid()}")
    fresh.write_text(text)
    fresh.replace(path)


def has_udev() -> bool:
    return Path("/run/udev/control").exists()


def settle() -> None:
    """udev's rules may be renaming what has just appeared."""
    if has_udev():
        output_of("udevadm", "settle", "--timeout=30")
