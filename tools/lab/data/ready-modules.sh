#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Runs inside a root, for each kernel that is new there.
# Without KVM, a modprobe is mostly decompression, checking the signature, and ftrace's search of
# the symbols for each function. So the modules that every guest loads lose those, and no code.
set -eu

for modules in /usr/lib/modules/*/kernel; do
	[ ! -e "$modules/drivers/infiniband/core/ib_core.ko" ] || continue
	release=$(basename "$(dirname "$modules")")
	depmod "$release"
	{
		find "$modules/drivers/infiniband/core" -name '*.ko.xz'
		modprobe --set-version "$release" --all --show-depends mlx5_ib virtio_blk \
			virtio_console erofs overlay 9pnet_virtio 9p configfs |
			awk '$1 == "insmod" { print $2 }'
	} | xargs realpath | sort -u | while read -r packed; do
		unxz "$packed"
		objcopy --wildcard --strip-unneeded-symbol='__pfx_*' \
			--strip-unneeded-symbol='__func__.*' --strip-unneeded-symbol='__UNIQUE_ID_*' \
			"${packed%.xz}"
	done
	depmod "$release"
done
