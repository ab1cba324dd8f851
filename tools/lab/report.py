# SPDX-License-Identifier: GPL-2.0
"""How the lab talks to its user: exit statuses, errors and interruptions."""

import contextlib
import enum
import errno
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from types import FrameType

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_destination = threading.local()


class Status(enum.IntEnum):
    """Exit statuses of the lab itself. `git bisect run` skips a commit on 125."""

    FAULT = 123
    TIMEOUT = 124
    CANNOT_START = 125


class LabError(Exception):
    """The lab cannot go on. The message is one line; `detail` is the evidence."""

    def __init__(self, message: str, detail: str = "", status: int = Status.CANNOT_START) -> None:
        super().__init__(message)
        self.detail = detail
        self.status = status
        self.was_shown = False


class ToolFailed(LabError):
    """It ran to its end, and the machine was not at fault."""


class BuildFailed(ToolFailed):
    """The sources do not compile."""


class Reported(Exception):
    """A failure that another process has already shown to the user."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


class Interrupted(BaseException):
    """A signal asked the lab to stop. Raised so that every clean-up runs."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def _interrupt(number: int, _: FrameType | None) -> None:
    for each in STOP_SIGNALS:  # a second Ctrl-C must not cut the clean-up short
        signal.signal(each, lambda *_: None)
    raise Interrupted(number)


def interrupt_on_signals() -> None:
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, _interrupt)


def descriptor() -> int:
    """Standard output belongs to the guest's command, so all else goes to standard error."""
    return getattr(_destination, "descriptor", 2)


@contextlib.contextmanager
def redirected(to: int) -> Iterator[None]:
    """For this thread only."""
    _destination.descriptor = to
    try:
        yield
    finally:
        del _destination.descriptor


def write(text: str) -> None:
    with contextlib.suppress(OSError), open(descriptor(), "wb", closefd=False) as stream:
        stream.write(text.encode(errors="backslashreplace"))


def printable(text: str) -> str:
    """Text from a file must not steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def show(text: str) -> None:
    write(text.rstrip("\n") + "\n")


def say(message: str) -> None:
    show(f"planar-lab: {message}")


def explain(error: BaseException) -> LabError:
    if isinstance(error, LabError):
        return error
    if isinstance(error, Interrupted):
        return LabError("interrupted", status=128 + error.number)
    if isinstance(error, OSError):
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror or str(error)
        # A copy names its source first, but it is the destination that can be full.
        name = error.errno in (errno.ENOSPC, errno.EDQUOT) and error.filename2 or error.filename
        return LabError(f"{os.fsdecode(name)}: {cause}" if name else cause)
    return LabError(f"internal error: {error!r}", "".join(traceback.format_exception(error)))


def fail(error: BaseException) -> int:
    """Shows the error, with its one line last, and returns the exit status."""
    failure = explain(error)
    if failure.detail:
        show(failure.detail)
    say(str(failure))
    return failure.status


def guarded(work: Callable[[], int]) -> int:
    try:
        return work()
    except Reported as failure:
        return failure.status
    except (Exception, Interrupted) as error:
        return fail(error)
