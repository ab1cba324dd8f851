#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Functions for the tests of planarctl, in a guest that stands for a test host.

# What an administrator might have set up on xdr's first adapter.
furnish() {
	modprobe ib_ipoib
	udevadm settle
	ip link set "$(ls /sys/class/infiniband/mlx5_0/device/net)" name fabric
	rdma dev set mlx5_0 name ibp8
	printf 'rack 7; "x"' >/sys/class/infiniband/ibp8/node_desc
	rdma dev add planes type SMI parent ibp8
	ip address add 10.1.0.5/24 dev fabric
	ip address add fd00::5/64 dev fabric nodad
	ip link set fabric mtu 1500 up
	ip route add 10.2.0.0/16 via 10.1.0.1 metric 7
	ip route add 10.5.0.0/16 via 10.9.9.9 dev fabric onlink mtu 1400 proto static table 7
	ip link set fabric txqueuelen 77 alias 'to the spine'
	ip link property add dev fabric altname spine
	sysctl -q net.ipv4.conf.fabric.rp_filter=2 net.ipv4.neigh.fabric.gc_stale_time=9
	rdma statistic qp set link ibp8/1 auto type on
	rdma dev set ibp8 adaptive-moderation off
	ip link add link fabric name storage type ipoib pkey 0x8001
	ip address add 10.3.0.5/24 dev storage
}

drivers() {
	for function in /sys/bus/auxiliary/devices/mlx5_core.rdma[.-]*; do
		basename "$(readlink "$function/driver")"
	done
}

# All that planarctl must give back.
snapshot() {
	drivers
	rdma dev | cut -d ' ' -f 2- | sort
	cat /sys/class/infiniband/*/node_desc
	grep . /sys/class/net/*/mtu /sys/class/net/*/flags
	ip -oneline address show scope global | cut -d ' ' -f 2- | sort
	ip -4 route show table all | sed 's/ linkdown//' | sort
	grep . /sys/class/net/*/tx_queue_len /sys/class/net/*/ifalias
	grep . /proc/sys/net/ipv4/conf/*/rp_filter /proc/sys/net/ipv4/neigh/*/gc_stale_time
	ip link | grep altname | sort
	rdma statistic qp mode | sort
	rdma -d dev | grep -o 'adaptive-moderation [onf]*' | sort
	cut -d ' ' -f 1 /proc/modules | sort
	find /run/udev /run/planarctl -name '*.rules' -o -name '*.json' 2>/dev/null || true
}

# Runs a command on a host that has every obstacle which `planarctl check` names.
obstructed() {
	fakes=$(mktemp -d)
	fake() {
		printf '#!/bin/sh\n%s\n' "$2" >"$fakes/$1"
		chmod +x "$fakes/$1"
	}
	fake g++ '[ "$*" = -dumpversion ] && echo 11'
	fake devlink 'echo "cmode runtime value true"'
	fake modinfo "case \$* in
		*mlx5_core) echo /lib/modules/x/updates/dkms/mlx5_core.ko ;;
		*) exec $(command -v modinfo) \"\$@\" ;; esac"
	printf 'CONFIG_CC_IS_CLANG=y\nCONFIG_MLX5_CORE=m\nCONFIG_INFINIBAND_USER_ACCESS=m\n' >"$fakes/config"
	echo Y >"$fakes/sig_enforce"
	echo '0 T ib_register_device' >"$fakes/kallsyms"
	mkdir "$fakes/mlx5_core.multiport.0" "$fakes/mlx5_core.rdma-rep.0"
	PATH=$fakes:$PATH unshare --mount sh -ec "
		mount --bind $fakes/sig_enforce /sys/module/module/parameters/sig_enforce
		mount --bind $fakes/config /lib/modules/$(uname -r)/build/.config
		mount --bind $fakes/kallsyms /proc/kallsyms
		mount --bind $fakes /sys/bus/pci/devices/0000:00:08.0
		$*"
}
