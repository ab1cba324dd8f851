#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Gives mlx5_0 the address 10.0.0.1, and mlx5_1 10.0.0.2 in the namespace "far".
set -eu

modprobe --all ib_ipoib rdma_ucm
# The kernel names them in the order of registration, which a recovery changes.
for new in swap ib; do
	for number in 0 1; do
		ip link set "$(ls "/sys/class/infiniband/mlx5_$number/device/net")" name "$new$number"
	done
done
ip netns add far
ip link set ib1 netns far
ip address add 10.0.0.1/24 dev ib0
ip -n far address add 10.0.0.2/24 dev ib1
ip link set ib0 up
ip -n far link set ib1 up
timeout 60 sh -c 'until ping -c 1 -w 5 10.0.0.2; do sleep 0.2; done' >/dev/null
