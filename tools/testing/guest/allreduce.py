# SPDX-License-Identifier: GPL-2.0
"""Runs in the guest, as each rank of an MPI job: a short all-reduce and a long one, checked."""

import importlib
import os
from array import array

# Each rank has an adapter of its own. MPI starts as it is imported.
os.environ["UCX_NET_DEVICES"] = f"mlx5_{os.environ['OMPI_COMM_WORLD_LOCAL_RANK']}:1"
MPI = importlib.import_module("mpi4py.MPI")

world = MPI.COMM_WORLD
for length in (4, 100_000):
    own = array("q", range(world.rank, world.rank + length))
    total = array("q", bytes(8 * length))
    world.Allreduce(own, total)
    ranks = range(world.size)
    assert total.tolist() == [world.size * index + sum(ranks) for index in range(length)]
print(f"rank {world.rank} has the right sums")
