#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# IPoIB and rdma_cm in the partition 0x80NN, from mlx5_0 to mlx5_1, which is in a namespace.

# join NN
join() {
	modprobe --all ib_ipoib rdma_ucm
	[ -e /run/netns/far ] || ip netns add far
	for number in 0 1; do
		for netdev in "/sys/class/infiniband/mlx5_$number/device/net/"ib*; do
			ip link set "${netdev##*/}" up
			ip link add link "${netdev##*/}" name "t$1.$number" type ipoib pkey "0x80$1"
		done
	done
	ip link set "t$1.1" netns far
	ip address add "10.$1.0.1/24" dev "t$1.0"
	ip -n far address add "10.$1.0.2/24" dev "t$1.1"
	ip link set "t$1.0" up
	ip -n far link set "t$1.1" up
	# ping gives up when ARP does, which may be before both ends have joined their group.
	timeout 60 sh -c "until ping -c 1 -w 5 10.$1.0.2; do sleep 0.2; done" >/dev/null
}

# rping_in NN COUNT
rping_in() {
	ip netns exec far timeout 60 rping -s -a "10.$1.0.2" -C "$2" -V &
	until ip netns exec far rdma resource show cm_id | grep -q "LISTEN.* 10.$1.0.2:"; do
		kill -0 $!
		sleep 0.1
	done
	# After each change of P_Keys, ib_sa refuses with EAGAIN until it has a new handle to the SM.
	errors=$(mktemp)
	for _ in 1 2 3 4 5; do
		if timeout 60 rping -c -a "10.$1.0.2" -C "$2" -V -v 2>"$errors"; then
			wait $!
			return
		fi
		cat "$errors" >&2
		grep -q "rdma_resolve_route: Resource temporarily unavailable" "$errors" || break
		sleep 0.5
	done
	return 1
}
