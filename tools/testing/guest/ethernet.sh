# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# Functions for guests with the hardware roce or roce-off. Source this file.

sysfs=/sys/class/infiniband

within() {
	tries=400
	until "$@"; do
		[ $((tries -= 1)) -gt 0 ] || { echo "never true: $*" >&2; return 1; }
		sleep 0.05
	done
}

has() { [ -e "$sysfs/$1" ]; }
is() { grep -qs "$2" "$sysfs/$1/ports/1/state"; }
uses() { rdma link show "$1/1" 2>/dev/null | grep -q "netdev $2 "; }

# Prints the index of DEVICE's GID for an address that ends in these hexadecimal digits: DEVICE END 1|2
gid() {
	for file in "$sysfs/$1"/ports/1/gids/? "$sysfs/$1"/ports/1/gids/1?; do
		read -r value <"$file"
		case $value in *"$2") ;; *) continue ;; esac
		read -r type <"$sysfs/$1/ports/1/gid_attrs/types/${file##*/}"
		case $type in *"v$3") echo "${file##*/}" && return ;; esac
	done
	return 1
}

# NETDEV ADDRESS
raise() {
	ip address replace "$2/24" dev "$1"
	ip link set "$1" up
}

# MODE, then the members in the order of their joining.
bond() {
	modprobe bonding max_bonds=0
	ip link add bond0 type bond mode "$1" miimon 100
	ip link set bond0 up
	shift
	for member; do
		ip link set "$member" down
		ip link set "$member" master bond0
		within grep -q 1 /sys/class/net/bond0/carrier
	done
	within has mlx5_bond_0
	within is mlx5_bond_0 ACTIVE
}

dissolve() {
	ip link delete bond0
	within has mlx5_0
	within has mlx5_1
	within test -e /sys/bus/pci/devices/0000:00:08.1/infiniband
}

# PCI-ADDRESS true|false
switch_roce() {
	devlink dev param set "pci/0000:00:$1" name enable_roce value "$2" cmode driverinit
	devlink dev reload "pci/0000:00:$1"
}

# Leaves the monitor's stream in /tmp/events.
start_monitor() {
	stdbuf -oL rdma monitor >/tmp/events &
	monitor=$!
	within grep -Eq ' 20 +[0-9]+ +00000008 ' /proc/net/netlink
}

# Runs a command, and prints the events that it caused.
watch() {
	start_monitor
	"$@"
	sleep 1
	kill $monitor
	cat /tmp/events
}

# ping gives up as soon as ARP does, which is before a slow guest has its link.
reach_far() {
	timeout 60 sh -c 'until ping -c 1 -w 5 10.1.0.2; do sleep 0.2; done' >/dev/null ||
		{ echo '10.1.0.2 does not answer' >&2; return 1; }
}

# Gives eth2 the address 10.1.0.2 in the namespace "far", and NETDEV 10.1.0.1 here.
connect() {
	ip netns add far
	ip link set eth2 netns far
	ip -n far address add 10.1.0.2/24 dev eth2
	ip -n far link set eth2 up
	raise "$1" 10.1.0.1
	reach_far
}

disconnect() {
	ip -n far link set eth2 netns 1
	ip netns delete far
	ip address flush to 10.1.0.0/16
}

# Runs a server on mlx5_2 and its client on DEVICE: DEVICE 1|2 PROGRAM ARGUMENTS... GID-OPTION
across() {
	near=$1 near_gid=$(within gid "$1" 0a01:0001 "$2") far_gid=$(within gid mlx5_2 0a01:0002 "$2")
	shift 2
	ip netns exec far timeout 100 "$@" "$far_gid" -d mlx5_2 >/tmp/server 2>&1 &
	server=$!
	within grep -qs ' 0A ' /proc/$server/net/tcp /proc/$server/net/tcp6
	timeout 100 "$@" "$near_gid" -d "$near" 10.1.0.2
	wait $server || { cat /tmp/server; return 1; }
}

# Sends 200 frames from mlx5_0 to a flow of mlx5_2, and prints the receiver's report.
raw_frames() {
	near=$(cat /sys/class/net/eth0/address) far=$(cat /sys/class/net/eth2/address)
	ip link set eth0 up
	ip link set eth2 up
	within is mlx5_0 ACTIVE
	within is mlx5_2 ACTIVE
	stdbuf -oL timeout 100 raw_ethernet_bw --server -d mlx5_2 -B "$far" -E "$near" -n 200 -F \
		-s 1000 >/tmp/server 2>&1 &
	server=$!
	within grep -qs '#bytes' /tmp/server
	raw_ethernet_bw --client -d mlx5_0 -B "$near" -E "$far" -n 200 -F -s 1000 >/dev/null
	wait $server
	cat /tmp/server
}

# A driver names devices in the order of their making, which a reload or a bond changes.
usual_names() {
	for prefix in spare mlx5_; do
		index=0
		for function in /sys/bus/pci/drivers/mlx5_core/0000:*; do
			for device in "$function"/infiniband/*; do
				[ -e "$device" ] || continue
				# A new device is in sysfs before netlink knows it.
				within rdma dev show "${device##*/}" >/dev/null
				rdma dev set "${device##*/}" name $prefix$index
			done
			index=$((index + 1))
		done
	done
}
