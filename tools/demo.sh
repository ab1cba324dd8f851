#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# `make demo` runs this in a guest that has only mlx5_core loaded.
set -eu

step() {
	printf '\n# %s\n' "$*"
	"$@"
}

events=$(mktemp)
wait_for() {
	for _ in $(seq 600); do
		"$@" && return
		sleep 0.1
	done
	echo "gave up waiting for: $*" >&2
	exit 1
}
monitor_listens() {
	awk '$2 == 20 && $4 != "00000000" { found = 1 } END { exit !found }' /proc/net/netlink
}

cd /run/planar/modules
step modprobe -a ib_umad ib_uverbs
step insmod planar_core.ko
step insmod planar_mlx5.ko

printf '\n# rdma monitor &\n'
stdbuf -oL rdma monitor >"$events" &
wait_for monitor_listens

step rdma dev add smi1 type SMI parent mlx5_0
step rdma dev
step rdma link
for plane in 1 2 3 4; do
	step smpquery -C smi1 -P "$plane" -D nodedesc "0,$plane"
done
step rdma dev del smi1

wait_for grep -q UNREGISTER "$events"
kill $!
printf '\n# (what rdma monitor printed meanwhile)\n'
cat "$events"

step rmmod planar_mlx5 planar_core
