#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Runs inside the new root: adds what only backports has, and readies the kernel's modules.
set -eu

backports=${PLANAR_BACKPORTS:-$(sed -n 's/^\(deb .*\) trixie main.*/\1 trixie-backports main/p' \
	/etc/apt/sources.list | head -n 1)}
printf '%s\n' "$backports" >/etc/apt/sources.list.d/backports.list
apt-get update

# By its image, which is signed some days after the headers appear.
image=$(apt-cache search --names-only '^linux-image-7\.3.*[0-9]-amd64$' | cut -d ' ' -f 1 |
	sort -V | tail -n 1)
if [ -z "$image" ]; then
	echo "no Linux 7.3 in: $backports" >&2
	exit 1
fi
apt-get install --yes --no-install-recommends --target-release trixie-backports \
	qemu-system-x86 "$image" "linux-headers-${image#linux-image-}"

# Without KVM, a modprobe is mostly decompression, checking the signature, and ftrace's search of
# the symbols for each function. So the modules that every guest loads lose those, and no code.
for modules in /usr/lib/modules/*/kernel; do
	release=$(basename "$(dirname "$modules")")
	{
		find "$modules/drivers/infiniband/core" -name '*.ko.xz'
		modprobe --set-version "$release" --all --show-depends mlx5_ib virtio_blk \
			virtio_console erofs overlay 9pnet_virtio 9p | awk '$1 == "insmod" { print $2 }'
	} | xargs realpath | sort -u | while read -r packed; do
		unxz "$packed"
		objcopy --wildcard --strip-unneeded-symbol='__pfx_*' \
			--strip-unneeded-symbol='__func__.*' --strip-unneeded-symbol='__UNIQUE_ID_*' \
			"${packed%.xz}"
	done
	depmod "$release"
done

# A guest's driver is the lab's choice, and its adapters keep the kernel's names.
echo 'blacklist mlx5_ib' >/etc/modprobe.d/planar-lab.conf
for rules in 60-rdma-persistent-naming 90-rdma-hw-modules 80-net-setup-link; do
	ln -s /dev/null "/etc/udev/rules.d/$rules.rules"
done
# A DKMS package is installed once, on the host, for every kernel that a guest may boot.
mkdir -p /etc/dkms/framework.conf.d
echo 'autoinstall_all_kernels=yes' >/etc/dkms/framework.conf.d/planar-lab.conf
echo lab >/etc/hostname
printf '127.0.0.1 localhost lab\n::1 localhost\n' >/etc/hosts
