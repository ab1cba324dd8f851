#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Exports a file by NVMe over RDMA, writes to it and reads it back. Needs ipoib.sh.
# Both ends are the kernel's: RC, a shared queue, fast registration and remote invalidation.
# With the argument "keep", /dev/nvme0n1 stays connected.
set -eu

modprobe nvmet-rdma use_srq=1
modprobe nvme-rdma
mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
ip -n far link set ib1 netns 1
ip address add 10.0.0.2/24 dev ib1
ip link set ib1 up
truncate -s 4M /tmp/disk
head -c 4M /dev/urandom >/tmp/data

cd /sys/kernel/config/nvmet
mkdir subsystems/lab subsystems/lab/namespaces/1 ports/1
echo 1 >subsystems/lab/attr_allow_any_host
printf /tmp/disk >subsystems/lab/namespaces/1/device_path
echo 1 >subsystems/lab/namespaces/1/buffered_io
echo 1 >subsystems/lab/namespaces/1/enable
for setting in trtype=rdma adrfam=ipv4 traddr=10.0.0.2 trsvcid=4420; do
	echo "${setting#*=}" >"ports/1/addr_${setting%=*}"
done
ln -s "$PWD/subsystems/lab" ports/1/subsystems/lab
until [ "$(cat /sys/class/net/ib1/carrier)" = 1 ]; do sleep 0.1; done

echo transport=rdma,traddr=10.0.0.2,host_traddr=10.0.0.1,nqn=lab,nr_io_queues=1,queue_size=16 \
	>/dev/nvme-fabrics
until [ -e /dev/nvme0n1 ]; do sleep 0.1; done
dd if=/tmp/data of=/dev/nvme0n1 bs=1M oflag=direct status=none
cmp /tmp/data /tmp/disk
dd if=/dev/nvme0n1 bs=64K iflag=direct status=none | cmp - /tmp/data
rdma resource show qp | grep -c 'type RC'
[ "${1-}" != keep ] || exit 0

echo 1 >/sys/class/nvme/nvme0/delete_controller
rm ports/1/subsystems/lab
rmdir ports/1 subsystems/lab/namespaces/1 subsystems/lab
rmmod nvme-rdma nvmet-rdma
