/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What C++ needs of mlx5_core. shim/mdev.c and shim/core_cq.c supply it, and KUnit links a fake in
 * their place. A function may sleep unless it says "any context".
 */
#ifndef PLANAR_MLX5_API_MDEV_H
#define PLANAR_MLX5_API_MDEV_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct device;
struct ib_cq;
struct mlx5_core_dev;
struct net;

struct pmlx_mdev_info {
	struct device *device, *dma_device;	/* They differ for a subfunction. */
	struct net *net;
	const void *cmd_hca_cap, *cmd_hca_cap_2;
	const void *atomic_caps, *eth_offload_caps, *roce_caps, *flow_table_caps;
	const void *port_selection_caps, *odp_caps, *qos_caps, *device_mem_caps, *pcam;
	u16 fw_rev_maj, fw_rev_min, fw_rev_sub;
	u16 pci_device;
	u8 pci_revision;
	u32 num_comp_vectors;
	u32 cq_uar;				/* The kernel's CQs are armed through it. */
	u32 cache_line_size, page_shift;	/* These are the host's. */
	bool has_clock_info;
	bool has_odp;				/* The kernel is built with on-demand paging. */
	bool has_roce;				/* This is devlink's enable_roce. */
	bool is_lacp_owner;
	bool is_lag_hash;			/* A hash of each packet picks its port. */
	u8 lag_ports;				/* It is 0 outside a bond. */
	u16 total_vfs;
	u16 total_vports;			/* It is 0 outside switchdev mode. */
};

struct pmlx_mdev_info pmlx_query_mdev(struct mlx5_core_dev *mdev);
/* Any context. It is true once mlx5_core has found the firmware dead, or the slot cut off. */
bool pmlx_in_internal_error(struct mlx5_core_dev *mdev);
/* It grows with each reset of the function. */
u64 pmlx_init_hca_count(struct mlx5_core_dev *mdev);
/* Whether write combining, and so BlueFlame, works on this host. The first call tests it. */
bool pmlx_wc_support_get(struct mlx5_core_dev *mdev);
/* It reads the function's configuration space, which an administrator may change at any time. */
bool pmlx_pcie_relaxed_ordering_enabled(struct mlx5_core_dev *mdev);

/* mlx5_core logs the opcode and syndrome of a command that fails. */
int pmlx_cmd_exec(struct mlx5_core_dev *mdev, void *in, size_t inlen, void *out, size_t outlen);
/* The same in two steps. Returns NULL if it sent nothing. Both buffers must last until the finish. */
struct pmlx_async_cmd *pmlx_cmd_start(struct mlx5_core_dev *mdev, void *in, size_t inlen,
				      void *out, size_t outlen);
int pmlx_cmd_finish(struct pmlx_async_cmd *cmd);

/* It writes zeros to device memory, which is at `offset` in the BAR. Both are multiples of 8. */
int pmlx_clear_bar(struct mlx5_core_dev *mdev, u64 offset, u64 size);

/* Zeroed memory that the adapter can reach, with one fragment for each page. */
struct pmlx_frag {
	void *buf;
	u64 dma;
};

struct pmlx_frag_buf {
	const struct pmlx_frag *frags;
	u32 npages;
	u32 page_shift;
};

int pmlx_frag_buf_alloc(struct mlx5_core_dev *mdev, size_t size, struct pmlx_frag_buf **buf);
void pmlx_frag_buf_free(struct pmlx_frag_buf *buf);

/* Zeroed, contiguous memory that the adapter only reads. It is aligned as a UMR WQE needs. */
struct pmlx_descs {
	void *buf;
	u64 dma;
	u32 npages;
};

int pmlx_descs_alloc(struct mlx5_core_dev *mdev, size_t size, struct pmlx_descs **descs);
/* Returns NULL, quietly, unless that much memory is readily to be had. It is not zeroed. */
struct pmlx_descs *pmlx_descs_try_alloc(struct mlx5_core_dev *mdev, size_t size);
void pmlx_descs_free(struct pmlx_descs *descs);
/* Any context. The processor may write only between these two. */
void pmlx_descs_sync_for_cpu(struct pmlx_descs *descs);
void pmlx_descs_sync_for_device(struct pmlx_descs *descs);

/* A doorbell record is two big-endian counters, which start at 0. */
struct pmlx_db_record {
	u32 *db;
	u64 dma;
};

int pmlx_db_record_alloc(struct mlx5_core_dev *mdev, struct pmlx_db_record **db_record);
void pmlx_db_record_free(struct pmlx_db_record *db_record);

struct pmlx_bfreg {
	u32 uar_index;
};

int pmlx_bfreg_alloc(struct mlx5_core_dev *mdev, bool fast_path, struct pmlx_bfreg **bfreg);
void pmlx_bfreg_free(struct pmlx_bfreg *bfreg);
/* Any context. It writes the first eight bytes of `ctrl`, after all earlier writes to memory. */
void pmlx_ring_doorbell(struct pmlx_bfreg *bfreg, u32 offset, const void *ctrl);

/*
 * mlx5_core sends CREATE_CQ itself, so that it can take the CQ's interrupts to the handlers of
 * `ibcq`. `db` is the doorbell record of a CQ that the kernel polls, or NULL.
 */
struct pmlx_core_cq {
	u32 cqn;
};

int pmlx_comp_eqn_get(struct mlx5_core_dev *mdev, u32 comp_vector, u32 *eqn);
int pmlx_core_cq_create(struct mlx5_core_dev *mdev, void *in, size_t inlen, u32 *db,
			struct ib_cq *ibcq, struct pmlx_core_cq **cq);
/* Whatever firmware answers, it frees `cq`, and no handler runs after it returns. */
int pmlx_core_cq_destroy(struct pmlx_core_cq *cq);
/* Any context. */
void pmlx_core_cq_arm(struct pmlx_core_cq *cq, bool solicited_only, u32 cons_index);
/* Any context. A worker soon calls the completion handler, as an interrupt would. */
void pmlx_core_cq_wake(struct pmlx_core_cq *cq);

PLANAR_C_END

#endif
