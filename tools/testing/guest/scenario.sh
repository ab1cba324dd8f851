#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What `planar-lab diff --sm` compares in CI. Extend it with each feature.
# The argument is the path of planar-probe.
set -eu
here=$(realpath "$(dirname "$0")")
cd /sys/class/infiniband

rdma dev add smi1 type SMI parent mlx5_0
rdma dev
rdma link
rdma resource show qp | sed 's/ pdn [0-9]*//; s/ sq-psn [0-9]*//' | grep -E 'type (SMI|GSI)'
ibstat
for plane in 1 2 3 4; do
	smpquery -C smi1 -P "$plane" -D nodedesc "0,$plane"
	smpquery -C smi1 -P "$plane" -D nodeinfo 0
done
saquery -C mlx5_0 NR

grep '' ./*/board_id ./*/fw_ver ./*/hca_type ./*/hw_rev ./*/node_type ./*/sys_image_guid
for file in cap_mask gids/0 lid lid_mask_count link_layer pkeys/0 rate sm_lid sm_sl; do
	grep '' ./*/ports/*/"$file"
done
ls mlx5_0/ports/1/counters mlx5_0/ports/1/hw_counters smi1/ports/4/counters /dev/infiniband/[iu][sm]*

printf 'rack 7' >mlx5_0/node_desc
: <>/dev/infiniband/issm2
rdma dev del smi1

# Verbs. Only verdicts are printed, since the programs print object numbers and times.

ibv_devinfo -v -d mlx5_0
for program in ibv_rc_pingpong ibv_uc_pingpong ibv_ud_pingpong ibv_srq_pingpong ibv_xsrq_pingpong \
	ib_read_lat ib_atomic_lat; do
	sh "$here/pair.sh" $program -n 10 >/dev/null 2>&1
	echo "$program passed"
done
sh "$here/pair.sh" ib_write_bw -n 10 -s 100 -I 220 --no_lock >/dev/null 2>&1
sh "$here/pair.sh" ib_write_bw -n 10 -c DC >/dev/null 2>&1
sh "$here/pair.sh" ib_send_lat -n 10 --odp >/dev/null 2>&1
sh "$here/pair.sh" ibv_rc_pingpong -n 10 --dm >/dev/null
MLX5_QP_SIGNATURE=1 MLX5_SRQ_SIGNATURE=1 sh "$here/pair.sh" ibv_srq_pingpong -n 10 >/dev/null
rdma statistic qp set link mlx5_0/1 auto type on
sh "$here/pair.sh" ibv_rc_pingpong -n 10 --ts >/dev/null
rdma statistic qp set link mlx5_0/1 auto off
"$1" --gtest_filter='Memory/Paging.Region*:Reaching.Dmabuf*:Paths.Armed*:Paths.Drained*' >/dev/null
sh "$here/ipoib.sh"
