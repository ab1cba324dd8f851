/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the verbs take and give. C++ cannot include ib_verbs.h, so the shim copies between its
 * structures and these. The members have ib_core's names and values, in the host's byte order.
 * Work requests and completions are not copied: <rdma_bindings.h> has their layouts.
 */
#ifndef PLANAR_MLX5_API_ATTRS_H
#define PLANAR_MLX5_API_ATTRS_H

#include <planar/facts.h>

#include "udata.h"
#include "umem.h"

struct ib_cq;
struct ib_qp;
struct ib_sge;
struct ib_srq;
struct ib_wq;
struct mlx5_av;

/* The ABI fixes what the mmap offsets below this one mean. UARs get those from here on. */
#define PMLX_FIRST_UAR_PGOFF 0x10000
/* Device memory has this many from its command's first. A higher one could be a UAR's too. */
#define PMLX_FIRST_DM_PGOFF 0x800
#define PMLX_DM_PGOFFS 0x100

struct pmlx_mmap_request {
	u64 pgoff, npages;
	bool is_shared, is_read_only;
};

enum pmlx_mmap_kind { PMLX_MMAP_ENTRY, PMLX_MMAP_CORE_CLOCK, PMLX_MMAP_CLOCK_INFO };

struct pmlx_mmap_target {
	enum pmlx_mmap_kind kind;
	u32 bar_page;		/* of the core clock */
};

struct pmlx_uar_entry {
	struct pmlx_uar *uar;
	u32 index, bar_page;
	bool is_write_combining;
};

/* Device memory lies at `offset` in its first page of the BAR. */
struct pmlx_dm_place {
	u32 bar_page, offset;
	u64 size;
};

struct pmlx_advice {
	u32 advice, flags;
	const struct ib_sge *sg_list;
	u32 num_sge;
};

struct pmlx_rereg_attr {
	u32 flags;
	struct pmlx_range range;
	u32 access;
};

struct pmlx_ah_attr {
	u16 dlid;
	u8 sl, src_path_bits, static_rate;
	u32 rate_mbps;		/* It is 0 if this kernel knows no such static_rate. */
	bool has_grh;
	u8 sgid_index, hop_limit, traffic_class;
	u32 flow_label;
	struct planar_gid dgid;
	bool is_roce, is_roce_v2;
	u8 dmac[6];
};

struct pmlx_gid_attr {
	struct planar_gid gid;
	u8 mac[6];
	u16 vlan_id;		/* Above 4095, it means none. */
	bool is_roce_v2;
	bool is_over_macsec;
};

/*
 * Each type of specification uses some of the members. IPv4's addresses are the last four bytes,
 * and IPv6's next_hdr, traffic_class and hop_limit go by IPv4's names.
 */
struct pmlx_flow_filter {
	u8 dst_mac[6], src_mac[6];
	u16 ether_type, vlan_tag;
	u8 src_ip[16], dst_ip[16];
	u8 proto, tos, ttl;
	u32 flags_or_flow_label;
	u16 src_port, dst_port;
};

struct pmlx_flow_spec {
	u32 type;
	struct pmlx_flow_filter val, mask;
	u32 tag_id;
	struct pmlx_counters *counters;
};

struct pmlx_flow_attr {
	u32 type, flags, priority, port, num_of_specs;
	const void *specs;	/* pmlx_unpack_flow_spec walks them. */
};

struct pmlx_matcher_attr {
	u32 flow_type, ft_type, flags;
	u16 priority;
	u8 criteria_enable;
	const void *mask;
	size_t mask_size;
};

/* `qp` is its destination, if it has one. */
struct pmlx_matched_flow_attr {
	struct pmlx_flow_matcher *matcher;
	const void *value;
	size_t value_size;
	struct pmlx_qp *qp;
	u32 flags, tag;
	bool has_tag, has_cap_net_raw;
};

struct pmlx_wq_init_attr {
	u32 wq_type, create_flags;
	struct pmlx_pd *pd;
	struct pmlx_cq *cq;
	struct ib_wq *ibwq;
	const struct pmlx_udata *udata;
};

struct pmlx_wq_attr {
	u32 mask, wq_state, curr_wq_state, flags, flags_mask;
	const struct pmlx_udata *udata;
};

struct pmlx_cq_init_attr {
	u32 cqe, comp_vector, flags;
	struct ib_cq *ibcq;
	const struct pmlx_udata *udata;
	bool has_uar_index;	/* It came as an attribute, since udata has only 16 bits for it. */
	u32 uar_index;
};

struct pmlx_srq_init_attr {
	u32 srq_type;
	struct pmlx_pd *pd;
	struct pmlx_xrcd *xrcd;
	struct pmlx_cq *cq;
	u32 max_wr, max_sge;
	struct ib_srq *ibsrq;
	const struct pmlx_udata *udata;
};

struct pmlx_srq_info {
	u32 srqn, max_wr, max_sge;
};

struct pmlx_qp_cap {
	u32 max_send_wr, max_send_sge;
	u32 max_recv_wr, max_recv_sge;
	u32 max_inline_data;
};

struct pmlx_qp_init_attr {
	u32 qp_type, create_flags;
	struct planar_path path;	/* of QP0 or QP1 */
	struct pmlx_pd *pd;
	struct pmlx_cq *send_cq, *recv_cq;
	struct pmlx_srq *srq;
	struct pmlx_xrcd *xrcd;
	struct pmlx_rqt *rwq_ind_tbl;
	struct pmlx_qp_cap cap;
	bool sq_sig_all;
	struct ib_qp *ibqp;
	const struct pmlx_udata *udata;
};

struct pmlx_qp_info {
	u32 qp_num;
	struct pmlx_qp_cap cap;
	u32 create_flags;
	bool sq_sig_all;
};

struct pmlx_qp_attr {
	u32 mask;
	u32 qp_state, cur_qp_state, path_mig_state;
	u32 port_num;
	u16 pkey_index;
	u32 qkey, sq_psn, rq_psn, dest_qp_num, qp_access_flags, path_mtu;
	u8 max_rd_atomic, max_dest_rd_atomic;
	u8 timeout, retry_cnt, rnr_retry, min_rnr_timer;
	struct pmlx_ah_attr ah_attr;
	struct pmlx_ah_attr alt_ah_attr;
	u32 alt_port_num;
	u16 alt_pkey_index;
	u8 alt_timeout;
	bool sq_draining;
	u32 rate_limit;
	u8 xmit_port;		/* A bond's own hash chose this port for ah_attr, unless it is 0. */
	const struct pmlx_udata *udata;
};

/* What an IB_WR_REG_MR needs of its ib_mr. */
struct pmlx_mapped_mr {
	const struct pmlx_mkey *mkey;
	u32 page_size;
	u32 local_dma_lkey;	/* The adapter reads the list of pages through it. */
	u64 iova, length;
};

/* What a datagram needs of its ib_ah. */
struct pmlx_ah {
	const struct mlx5_av *av;
	u8 xmit_port;
};

#endif
