# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# Functions for guests whose first adapter has VFs. Source this file after ethernet.sh.

pf=/sys/bus/pci/devices/0000:00:08.0

vfs() { echo "$1" >$pf/sriov_numvfs; }
mode() { devlink dev eswitch set pci/0000:00:08.0 mode "$1"; }
vf_address() { basename "$(readlink "$pf/virtfn$1")"; }
vf_device() { ls "$pf/virtfn$1/infiniband"; }
vf_netdev() { ls "$pf/virtfn$1/net"; }
representor() { basename "$(dirname "$(grep -lx "pf0vf$1" $pf/net/*/phys_port_name)")"; }

as_at_boot() {
	vfs 0
	mode legacy
}

all_up() {
	for netdev in /sys/class/net/eth*; do
		ip link set "${netdev##*/}" up
	done
	for netdev in /sys/class/net/eth*; do
		within grep -qs 1 "$netdev/carrier"
	done
}

# Gives NETDEV the address 10.1.0.2 in the namespace "far".
send_away() {
	ip netns add far
	ip link set "$1" netns far
	ip -n far address add 10.1.0.2/24 dev "$1"
	ip -n far link set "$1" up
}

# The namespace would let go of its netdev only some time after it is deleted.
bring_back() {
	ip -n far link set "$1" netns 1
	ip netns delete far
	ip address flush to 10.1.0.0/16
}

rebind() {
	address=$(vf_address "$1")
	echo "$address" >/sys/bus/pci/drivers/mlx5_core/unbind
	echo "$address" >/sys/bus/pci/drivers/mlx5_core/bind
}

# An Ethernet VF gets its node GUID from this address, and librdmacm needs one.
give_mac() {
	ip link set eth0 vf "$1" mac "02:00:00:00:0c:0$(($1 + 1))"
	rebind "$1"
}

# Gives an InfiniBand VF its GUIDs, which end in NUMBER + 1, and lets it follow the port.
assign() {
	ip link set ib0 vf "$1" node_guid "0a:02:c9:03:00:0c:00:0$(($1 + 1))"
	ip link set ib0 vf "$1" port_guid "0a:02:c9:03:00:0d:00:0$(($1 + 1))"
	ip link set ib0 vf "$1" state auto
	rebind "$1"
	within is "$(vf_device "$1")" ACTIVE
}

# SERVER'S-DEVICE CLIENT'S-DEVICE PROGRAM ARGUMENTS...
between() {
	far=$1 near=$2
	shift 2
	timeout 100 "$@" -d "$far" >/tmp/server 2>&1 &
	server=$!
	within grep -qs ' 0A ' /proc/net/tcp /proc/net/tcp6
	timeout 100 "$@" -d "$near" 127.0.0.1
	wait $server || { cat /tmp/server; return 1; }
}
