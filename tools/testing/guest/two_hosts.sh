#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Functions for the hosts of xdr-pair. Host a has the address 10.0.0.1, and b has 10.0.0.2.

join_network() {
	modprobe --all ib_ipoib rdma_ucm
	netdev=$(ls /sys/class/infiniband/mlx5_0/device/net)
	ip address add "10.0.0.$(tr ab 12 </proc/sys/kernel/hostname)/24" dev "$netdev"
	ip link set "$netdev" up
}

# The other host may not be ready yet.
retrying() {
	for _ in $(seq 120); do
		"$@" && return
		sleep 0.5
	done
	return 1
}

export_disk() {
	modprobe nvmet-rdma
	truncate -s 1M /tmp/disk
	cd /sys/kernel/config/nvmet || return
	mkdir subsystems/lab subsystems/lab/namespaces/1 ports/1
	echo 1 >subsystems/lab/attr_allow_any_host
	# With another UUID, the host would take it for another disk after a reboot.
	for setting in device_path=/tmp/disk device_uuid=0a000000-0000-4000-8000-000000000001 \
		buffered_io=1 enable=1; do
		printf %s "${setting#*=}" >"subsystems/lab/namespaces/1/${setting%=*}"
	done
	for setting in trtype=rdma adrfam=ipv4 traddr=10.0.0.2 trsvcid=4420; do
		echo "${setting#*=}" >"ports/1/addr_${setting%=*}"
	done
	ln -s "$PWD/subsystems/lab" ports/1/subsystems/lab
}

connect_disk() {
	modprobe nvme-rdma
	echo transport=rdma,traddr=10.0.0.2,nqn=lab,nr_io_queues=1,queue_size=16,keep_alive_tmo=15,reconnect_delay=1 \
		>/dev/nvme-fabrics
	retrying test -e /dev/nvme0n1
}

# Prints the checksum of what it wrote and read back.
fill_disk() {
	head -c 1M /dev/urandom >/tmp/data
	dd if=/tmp/data of=/dev/nvme0n1 bs=256K oflag=direct conv=nocreat status=none
	dd if=/dev/nvme0n1 bs=64K iflag=direct status=none | cmp - /tmp/data
	cksum </tmp/data
}
