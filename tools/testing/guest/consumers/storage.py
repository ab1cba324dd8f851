# SPDX-License-Identifier: GPL-2.0
"""Consumers that export a file. Each direction is compared with the file itself."""

import glob
import itertools
import mmap
import os

from consumer import SIZE, Consumer, compare
from system import load, put, until

CONFIGFS = "/sys/kernel/config"
SECTOR = 512
# A write that failed may still land, so the next ones go elsewhere.
SLOTS = 16


def block_device(pattern):
    """The node of the one disk that this matches in sysfs."""
    found = glob.glob(pattern)
    if len(found) != 1:
        raise OSError(f"{pattern} matches {found}")
    return f"/dev/{os.path.basename(found[0])}"


class Storage(Consumer):
    def __init__(self, host, target):
        super().__init__(host, target)
        self.name = type(self).__name__.lower()
        self.file = f"/dev/shm/{self.name}/data"
        self.slots = itertools.cycle(range(SLOTS))
        # It starts and ends inside a page, so its registration has an offset.
        self.buffer = memoryview(mmap.mmap(-1, SECTOR + SIZE, mmap.MAP_PRIVATE))[SECTOR:]

    def make_file(self):
        os.makedirs(os.path.dirname(self.file), exist_ok=True)
        with open(self.file, "wb") as file:
            file.truncate(2 * SLOTS * SIZE)

    def path(self):
        """Where the host sees the file."""
        raise NotImplementedError

    def wait_for_disk(self):
        until(f"{self.name} has a disk", lambda: open(self.path(), "rb").close() or True)

    def _transfer(self, call, offset):
        descriptor = os.open(self.path(), os.O_RDWR | os.O_DIRECT)
        try:
            if (count := call(descriptor, [self.buffer], offset)) != SIZE:
                raise OSError(f"only {count} bytes were moved")
        finally:
            os.close(descriptor)

    def exchange(self):
        offset = 2 * SIZE * next(self.slots)
        out, back = os.urandom(SIZE), os.urandom(SIZE)
        with open(self.file, "r+b", buffering=0) as file:
            self.buffer[:] = out
            self._transfer(os.pwritev, offset)
            compare("written", os.pread(file.fileno(), SIZE, offset), out)
            os.pwrite(file.fileno(), back, offset + SIZE)
            self._transfer(os.preadv, offset + SIZE)
            compare("read", bytes(self.buffer), back)


class Scsi(Storage):
    """The file is a logical unit of the kernel's SCSI target."""

    @property
    def _store(self):
        return f"{CONFIGFS}/target/core/fileio_0/{self.name}"

    def make_store(self):
        load("target_core_file", "sd_mod")
        self.make_file()
        os.makedirs(self._store)
        size = os.path.getsize(self.file)
        put(f"{self._store}/control", f"fd_dev_name={self.file},fd_dev_size={size}")
        put(f"{self._store}/enable", 1)

    def remove_store(self):
        os.rmdir(self._store)

    def add_unit(self, group):
        os.makedirs(f"{group}/lun/lun_0")
        os.symlink(self._store, f"{group}/lun/lun_0/store")

    def remove_unit(self, group):
        os.unlink(f"{group}/lun/lun_0/store")
        os.rmdir(f"{group}/lun/lun_0")
