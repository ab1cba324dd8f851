/* SPDX-License-Identifier: GPL-2.0 */
/* What the verbs take and give, in forms that the shim can copy from and into ib_core's. */
#ifndef PLANAR_MLX5_VERB_ARGUMENTS_H
#define PLANAR_MLX5_VERB_ARGUMENTS_H

#include <planar/facts.h>

#include "user.h"
#include "verb_constants.h"

/* Offsets below this are the ABI's fixed ones. */
#define PMLX_FIRST_PAGE_OFFSET 0x10000

struct pmlx_mapping_wish {
	u64 page_offset, pages;
	bool is_shared, only_reads;
};

enum pmlx_mapping_kind { PMLX_MAP_DOORBELLS, PMLX_MAP_CLOCK, PMLX_MAP_CLOCK_INFO };

struct pmlx_mapping {
	enum pmlx_mapping_kind kind;
	u32 page_in_bar;	/* of the clock */
};

struct pmlx_page_facts {
	struct pmlx_user_page *page;
	u32 index, page_in_bar;
	bool combines_writes;
};

struct pmlx_region_change {
	u32 flags;
	struct pmlx_span span;
	u32 access;
};

struct pmlx_destination {
	u16 lid;
	u8 sl, path_bits, rate;
	u32 rate_mbps;		/* 0 if this kernel knows no such rate */
	bool has_grh;
	u8 gid_index, hop_limit, traffic_class;
	u32 flow_label;
	struct planar_gid gid;
	bool is_roce, is_roce_v2;
	u8 mac[6];
};

struct pmlx_roce_address {
	struct planar_gid gid;
	u8 mac[6];
	u16 vlan;		/* above 4095: none */
	bool is_v2;
	bool is_over_macsec;
};

/* Each type of specification uses some of the fields. IPv4's addresses are the last four bytes. */
struct pmlx_flow_fields {
	u8 destination_mac[6], source_mac[6];
	u16 ethertype, vlan;
	struct planar_gid source, destination;
	u8 protocol, service, ttl;
	u32 flags_or_label;
	u16 source_port, destination_port;
};

struct pmlx_flow_spec {
	u32 type;
	struct pmlx_flow_fields value, mask;
	u32 tag;
};

struct pmlx_flow_request {
	u32 type, flags, priority, spec_count;
	const void *specs;
};

/* In the hardware's form, ready to be copied into a send. */
struct pmlx_address {
	u32 words[12];
};

struct pmlx_cq_request {
	u32 entries, vector, flags;
	void *consumer;
	const struct pmlx_user *user;
	bool has_uar;		/* given apart from the request, which has only 16 bits for it */
	u32 uar;
};

struct pmlx_srq_request {
	u32 kind;
	struct pmlx_pd *pd;
	struct pmlx_xrcd *xrcd;
	struct pmlx_cq *cq;
	u32 receives, segments;
	void *owner;		/* comes back in events */
	const struct pmlx_user *user;
};

struct pmlx_srq_facts {
	u32 number, receives, segments;
};

struct pmlx_queue_sizes {
	u32 sends, send_segments;
	u32 receives, receive_segments;
	u32 inline_size;
};

struct pmlx_qp_request {
	u32 type, flags;
	struct planar_path path;	/* of QP0 or QP1 */
	struct pmlx_pd *pd;
	struct pmlx_cq *send_cq, *receive_cq;
	struct pmlx_srq *srq;
	struct pmlx_xrcd *xrcd;
	struct pmlx_queue_sizes sizes;
	bool signal_all;
	void *owner;		/* comes back in completions and events */
	const struct pmlx_user *user;
};

struct pmlx_qp_facts {
	u32 number;
	struct pmlx_queue_sizes sizes;
	u32 flags;
	bool signal_all;
};

struct pmlx_qp_change {
	u32 mask;
	u32 state, assumed_state, migration;
	u32 port;
	u16 pkey_index;
	u32 qkey, send_psn, receive_psn, remote_qp, access, mtu;
	u8 reads_out, reads_in;
	u8 timeout, retries, rnr_retries, rnr_timer;
	struct pmlx_destination path;
};

struct pmlx_segment {
	u64 address;
	u32 length;
	u32 key;
};

struct pmlx_fast_region {
	const struct pmlx_key *key;
	u32 value, access, page_size;
	u32 local_key;		/* by which the adapter reads the key's pages */
	u64 address, size;
};

/* One request of a chain, either a send or a receive. Each operation uses some of the fields. */
struct pmlx_work {
	u64 id;
	const struct pmlx_segment *segments;
	u32 segment_count;
	const void *next;
	u32 operation, flags;
	u32 immediate;		/* or the key to invalidate */
	const struct pmlx_address *address;
	u32 remote_qp;
	u32 remote_key;		/* or Q_Key */
	u64 remote_address, compare_or_add, swap;
	struct pmlx_fast_region region;
};

struct pmlx_completion {
	u64 id;
	void *owner;
	enum pmlx_result result;
	enum pmlx_status status;
	u8 vendor_error;
	bool has_grh;
	bool has_pkey, has_immediate, has_invalidated;	/* which of them `extra` is */
	u32 extra;
	u32 length, source_qp;
	u16 source_lid;
	u8 sl, path_bits;
	enum pmlx_network network;
	bool has_vlan;
	u16 vlan;
};

#endif
