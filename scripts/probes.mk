# SPDX-License-Identifier: GPL-2.0
# What this kernel's headers declare, for include/planar/compat.h.

declares = $(if $(shell grep -sw $1 $(srctree)/include/$2),-DHAVE_$3)

ccflags-y += $(call declares,rdma_umem_for_each_dma_block,rdma/iter.h,RDMA_ITER_H) \
	$(call declares,ib_umem_get_va,rdma/ib_umem.h,IB_UMEM_GET_VA) \
	$(call declares,resize_user_cq,rdma/ib_verbs.h,RESIZE_USER_CQ) \
	$(call declares,report_port_event,rdma/ib_verbs.h,REPORT_PORT_EVENT) \
	$(call declares,mlx5_lag_demux_init,linux/mlx5/lag.h,MLX5_LAG_DEMUX_INIT)
