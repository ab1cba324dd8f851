/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's part of libmlx5's requests and replies. shim/mirrors.c checks it against Linux's. */
#ifndef PLANAR_MLX5_ABI_H
#define PLANAR_MLX5_ABI_H

#include <planar/types.h>

enum {
	PMLX_IB_UVERBS_ABI_VERSION = 1,
	PMLX_LIB_CAP_DYN_UAR = 1 << 1,
	PMLX_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET = 1 << 0,
	PMLX_IB_ALLOC_UCONTEXT_RESP_MASK_MKEY_UPDATE_TAG = 1 << 5,
	PMLX_USER_CMDS_SUPP_UHW_QUERY_DEVICE = 1 << 0,
	PMLX_USER_CMDS_SUPP_UHW_CREATE_AH = 1 << 1,
	PMLX_USER_INLINE_MODE_NONE = 1,
	PMLX_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX = 1 << 1,
	PMLX_QP_FLAG_SCATTER_CQE = 1 << 1,
	PMLX_QP_FLAG_ALLOW_SCATTER_CQE = 1 << 8,
	PMLX_QP_FLAG_UAR_PAGE_INDEX = 1 << 10,
	PMLX_IB_UAPI_UAR_ALLOC_TYPE_BF = 0,
	PMLX_IB_UAPI_UAR_ALLOC_TYPE_NC = 1,
	PMLX_IB_MMAP_CORE_CLOCK = 5,
	PMLX_IB_MMAP_CLOCK_INFO = 7,
};

struct pmlx_abi_context {
	u32 total_num_bfregs, num_low_latency_bfregs;
	u32 flags, comp_mask;
	u8 max_cqe_version;
	u8 reserved0;
	u16 reserved1;
	u32 reserved2;
	u64 lib_caps;
};

struct pmlx_abi_context_reply {
	u32 qp_tab_size, bf_reg_size, tot_bfregs, cache_line_size;
	u16 max_sq_desc_sz, max_rq_desc_sz;
	u32 max_send_wqebb, max_recv_wr, max_srq_recv_wr;
	u16 num_ports, flow_action_flags;
	u32 comp_mask, response_length;
	u8 cqe_version, cmds_supp_uhw, eth_min_inline, clock_info_versions;
	u64 hca_core_clock_offset;
	u32 log_uar_size, num_uars_per_page, num_dyn_bfregs, dump_fill_mkey;
};

/* The start of the replies that say how long they are. */
struct pmlx_abi_reply_header {
	u32 comp_mask, response_length;
};

struct pmlx_abi_cq {
	u64 buf_addr, db_addr;
	u32 cqe_size;
	u8 cqe_comp_en, cqe_comp_res_format;
	u16 flags, uar_page_index, reserved0;
	u32 reserved1;
};

struct pmlx_abi_resize_cq {
	u64 buf_addr;
	u16 cqe_size, reserved0;
	u32 reserved1;
};

struct pmlx_abi_srq {
	u64 buf_addr, db_addr;
	u32 flags, reserved0, uidx, reserved1;
};

struct pmlx_abi_qp {
	u64 buf_addr, db_addr;
	u32 sq_wqe_count, rq_wqe_count, rq_wqe_shift;
	u32 flags, uidx, bfreg_index;
	u64 sq_buf_addr;
	u32 ece_options;
	u16 dci_streams, reserved;
};

struct pmlx_abi_address_reply {
	u32 response_length;
	u8 dmac[6], reserved[6];
};

struct pmlx_abi_window {
	u32 comp_mask;
	u8 num_klms, reserved1;
	u16 reserved2;
};

#endif
