#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What `planar-lab diff --hardware roce-off` compares in CI. Extend it with each feature.
# The argument is the path of planar-probe.
set -eu
# shellcheck source=tools/testing/guest/ethernet.sh
. "$(dirname "$0")/ethernet.sh"

show() {
	rdma link
	ls /dev/infiniband
	(cd $sysfs && grep '' ./*/node_guid ./*/sys_image_guid ./*/ports/1/cap_mask ./*/ports/1/lid \
		./*/ports/1/link_layer ./*/ports/1/pkeys/* ./*/ports/1/rate)
	ibv_devinfo -d mlx5_2
}

show
raw_frames >/dev/null
sh "$(dirname "$0")/pyverbs.sh" -k rss_traffic -k smac_matcher_to_qp 2>&1 | tail -n 1
"$1" --gtest_filter='Offloads.*' >/dev/null
for function in 08.0 08.1 09.0; do
	switch_roce $function true
done
bond active-backup eth0 eth1
connect bond0
show
across mlx5_bond_0 2 ibv_rc_pingpong -n 5 -g >/dev/null
across mlx5_bond_0 1 ibv_uc_pingpong -n 5 -g >/dev/null
across mlx5_bond_0 2 ibv_ud_pingpong -n 5 -s 512 -g >/dev/null
