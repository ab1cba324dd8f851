# SPDX-License-Identifier: GPL-2.0
"""Runs in the guest, in the place of ssh for MPI: remote.py --serve ADDRESS | ADDRESS COMMAND..."""

import socket
import subprocess
import sys

PORT = 5140

if sys.argv[1] == "--serve":
    connection, _ = socket.create_server((sys.argv[2], PORT)).accept()
    subprocess.run(["sh"], stdin=connection, stdout=connection, stderr=connection)
else:
    with socket.create_connection((sys.argv[1], PORT)) as connection:
        connection.sendall(" ".join(sys.argv[2:]).encode() + b"\n")
        connection.shutdown(socket.SHUT_WR)
        sys.stderr.write(connection.makefile().read())
