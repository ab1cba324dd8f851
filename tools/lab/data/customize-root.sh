#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Runs inside the new root: adds the QEMU that speaks vfio-user, and sets the guests' defaults.
set -eu

backports=${PLANAR_BACKPORTS:-$(sed -n 's/^\(deb .*\) trixie main.*/\1 trixie-backports main/p' \
	/etc/apt/sources.list | head -n 1)}
printf '%s\n' "$backports" >/etc/apt/sources.list.d/backports.list
apt-get update

apt-get install --yes --no-install-recommends --target-release trixie-backports qemu-system-x86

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
