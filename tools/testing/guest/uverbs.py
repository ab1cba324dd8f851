# SPDX-License-Identifier: GPL-2.0
"""Runs in the guest: opens a device for which no library exists, and prints its word on two PDs."""

import ctypes
import glob
import os
import struct
import sys

GET_CONTEXT, ALLOC_PD = 0, 3

[path] = [
    path
    for path in glob.glob("/sys/class/infiniband_verbs/uverbs*")
    if open(f"{path}/ibdev").read().strip() == sys.argv[1]
]
device = os.open(f"/dev/infiniband/{os.path.basename(path)}", os.O_RDWR)
reply = (ctypes.c_uint32 * 2)()
for command in GET_CONTEXT, ALLOC_PD, ALLOC_PD:
    os.write(device, struct.pack("IHHQ", command, 4, 2, ctypes.addressof(reply)))
    if command == ALLOC_PD:
        print(reply[1])
