# SPDX-License-Identifier: GPL-2.0
"""--coverage: keeps gcov's counts of our modules before a guest goes."""

import io
import shutil
import tarfile
import tempfile
from pathlib import Path

from .guest import Guest
from .report import LabError
from .streams import Streams

# The files are made as they are read, so tar alone would find them empty.
PACK = """top=$(find /sys/kernel/debug/gcov -type d -name 'modules-????????????')
cd "${top:?none of our modules was loaded}"
mkdir /tmp/counts; find . -name '*.gcda' -exec cp --parents -t /tmp/counts {} +
tar -C /tmp/counts -c ."""


def collect(guest: Guest, directory: Path) -> None:
    """Each guest gets a directory of its own there, with the notes beside the counts."""
    streams = Streams()
    if guest.has_died:
        return
    if guest.execute(["sh", "-ec", PACK], streams, timeout=300) != 0:
        raise LabError(
            "the guest has no coverage counts", streams.captured.decode(errors="replace")
        )
    directory.mkdir(parents=True, exist_ok=True)
    own = Path(tempfile.mkdtemp(prefix="guest-", dir=directory))
    shutil.copytree(guest.bench.modules / "notes", own, dirs_exist_ok=True)
    with tarfile.open(fileobj=io.BytesIO(streams.captured)) as archive:
        for note in own.rglob("*.gcno"):
            name = f"./{note.relative_to(own).with_suffix('.gcda')}"
            if name in archive.getnames() and (counts := archive.extractfile(name)):
                note.with_suffix(".gcda").write_bytes(counts.read())
