/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a provider reports. This is the interface that providers are built against, so it stands
 * without generated headers. Each constant has the value of its IB_ namesake; shim/mirrors.c
 * asserts that.
 */
#ifndef PLANAR_FACTS_H
#define PLANAR_FACTS_H

#include <planar/types.h>

#define PLANAR_DESCRIPTION_SIZE 64

enum planar_feature {
	PLANAR_DEVICE_BAD_PKEY_CNTR = 1 << 1,
	PLANAR_DEVICE_BAD_QKEY_CNTR = 1 << 2,
	PLANAR_DEVICE_AUTO_PATH_MIG = 1 << 4,
	PLANAR_DEVICE_CHANGE_PHY_PORT = 1 << 5,
	PLANAR_DEVICE_RC_RNR_NAK_GEN = 1 << 12,
	PLANAR_DEVICE_MEM_WINDOW = 1 << 17,
	PLANAR_DEVICE_XRC = 1 << 20,
	PLANAR_DEVICE_MEM_MGT_EXTENSIONS = 1 << 21,
	PLANAR_DEVICE_MEM_WINDOW_TYPE_2B = 1 << 24,
	PLANAR_DEVICE_RAW_IP_CSUM = 1 << 26,
	PLANAR_DEVICE_MANAGED_FLOW_STEERING = 1 << 29,
};

/* Encoded as in struct ib_odp_caps. */
struct planar_odp_caps {
	u32 general_caps, rc_odp_caps, ud_odp_caps, xrc_odp_caps;
};

/* core/attributes.cpp makes struct ib_device_attr of it. The comments give the names there. */
struct planar_identity {
	u64 node_guid;
	u64 system_image_guid;
	char description[PLANAR_DESCRIPTION_SIZE];
	u16 firmware_major, firmware_minor, firmware_patch;
	u32 vendor_id, vendor_part_id, hardware_version;
	u32 ports;
	u32 completion_vectors;
	u32 max_qp, max_qp_wr, max_send_sge, max_recv_sge;
	u32 max_cq, max_cqe, max_mr, max_pd;
	u8 ack_delay;		/* local_ca_ack_delay */
	u32 features;		/* device_cap_flags, of enum planar_feature */
	u64 page_sizes;		/* page_size_cap */
	u32 max_read_sge;	/* max_sge_rd */
	u32 max_reads_in;	/* max_qp_rd_atom */
	u32 max_reads_out;	/* max_qp_init_rd_atom */
	u32 max_srq, max_srq_wr, max_srq_sge;
	u32 max_mw;
	u32 max_fast_reg_pages;	/* max_fast_reg_page_list_len */
	u32 max_groups;		/* max_mcast_grp */
	u32 max_group_qps;	/* max_mcast_qp_attach */
	bool has_atomics;	/* atomic_cap */
	bool can_block_own_multicast;	/* IBK_BLOCK_MULTICAST_LOOPBACK */
	u32 clock_khz;		/* hca_core_clock */
	u32 max_sgl_rd;
	u16 max_cq_count, max_cq_period;	/* cq_caps, for a provider with modify_cq */
	bool has_end_padding;		/* IB_DEVICE_PCI_WRITE_END_PADDING */
	bool lag_hashes_all_members;	/* RDMA_LAG_FLAGS_HASH_ALL_SLAVES */

	bool has_sg_gaps;		/* IBK_SG_GAPS_REG */
	bool can_strip_vlans;		/* IB_RAW_PACKET_CAP_CVLAN_STRIPPING */
	u32 max_wq_type_rq;
	u32 max_rwq_indirection_tables, max_rwq_indirection_table_size;	/* rss_caps */
	u64 max_dm_size;
	struct planar_odp_caps odp;
};

/* Encoded as in struct ib_port_attr. */
struct planar_port_status {
	u8 state, physical_state;
	u16 lid, sm_lid;
	u8 lmc, sm_sl;
	u32 capabilities;
	u16 capabilities2;
	u16 speed;
	u8 width;
	u8 max_mtu, active_mtu;
	u8 max_vls;
	u8 subnet_timeout, init_type_reply;
	u16 bad_pkeys, bad_qkeys;
	u32 max_message_size;
};

enum { PLANAR_PORT_PHYS_STATE_LINK_UP = 5 };

enum planar_port_capability {
	PLANAR_PORT_SM = 1 << 1,
	PLANAR_PORT_SM_DISABLED = 1 << 10,
	PLANAR_PORT_CAP_MASK2_SUP = 1 << 15,
	PLANAR_PORT_CM_SUP = 1 << 16,
};

enum planar_event {
	PLANAR_EVENT_DEVICE_FATAL = 8,	/* report it on port 1 */
	PLANAR_EVENT_PORT_ACTIVE = 9,
	PLANAR_EVENT_PORT_ERR = 10,
	PLANAR_EVENT_LID_CHANGE = 11,
	PLANAR_EVENT_PKEY_CHANGE = 12,
	PLANAR_EVENT_CLIENT_REREGISTER = 17,
	PLANAR_EVENT_GID_CHANGE = 18,
};

enum planar_qp_type {
	PLANAR_QPT_SMI,
	PLANAR_QPT_GSI,
	PLANAR_QPT_RC,
	PLANAR_QPT_UC,
	PLANAR_QPT_UD,
	PLANAR_QPT_RAW_PACKET = 8,
	PLANAR_QPT_XRC_INI,
	PLANAR_QPT_XRC_TGT,
	/* From here on, a provider's own. See Provider::driver_qp_name. */
	PLANAR_QPT_RESERVED1 = 0x1000,
};

/* A port of the adapter, or one of its planes. Both count from 1; plane 0 is the whole port. */
struct planar_path {
	u32 port;
	u8 plane;
};

struct planar_gid {
	u8 bytes[16];
};

#endif
