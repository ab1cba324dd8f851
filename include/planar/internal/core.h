/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two halves of planar_core.ko call each other through these. Providers never do.
 *
 * Structures have the members of ib_core's, under the same names, so the shim only copies them.
 */
#ifndef PLANAR_INTERNAL_CORE_H
#define PLANAR_INTERNAL_CORE_H

#include <planar/registration.h>

PLANAR_C_BEGIN

#define PLANAR_LINE_SIZE 128

struct net_device;
struct planar_device;
struct planar_netdev_notifier;

/* What an ib_device must have before it is registered. */
struct planar_device_init {
	struct ib_device *parent;	/* of a sub-device */
	u64 node_guid;
	u8 node_type;
	u32 phys_port_cnt;
	u32 num_comp_vectors;
	u32 lag_flags;
	const char *const *counter_names;
	u32 num_counters;
};

struct planar_device_attr {
	u64 fw_ver;
	u64 sys_image_guid;
	u32 vendor_id, vendor_part_id, hw_ver;
	u64 device_cap_flags, kernel_cap_flags;
	u32 raw_packet_caps;
	u64 max_mr_size, page_size_cap;
	u32 max_qp, max_qp_wr, max_send_sge, max_recv_sge, max_sge_rd, max_sgl_rd;
	u32 max_cq, max_cqe, max_mr, max_mw, max_pd, max_ah;
	u32 max_qp_rd_atom, max_qp_init_rd_atom, max_res_rd_atom, atomic_cap;
	u32 max_srq, max_srq_wr, max_srq_sge;
	u32 max_fast_reg_page_list_len;
	u32 max_mcast_grp, max_mcast_qp_attach, max_total_mcast_qp_attach;
	u16 max_cq_moderation_count, max_cq_moderation_period;
	u16 max_pkeys;
	u8 local_ca_ack_delay;
	u64 hca_core_clock, timestamp_mask;
	u32 max_wq_type_rq;
	u32 supported_qpts, max_rwq_indirection_tables, max_rwq_indirection_table_size;
	u64 max_dm_size;
	struct planar_odp_caps odp;
};

struct planar_port_immutable {
	u32 pkey_tbl_len, gid_tbl_len;
	u32 core_cap_flags;
	u32 max_mad_size;
	u8 link_layer;
	bool ip_gids;
};

/* The other arguments of process_mad. A MAD from this host's own agents has no completion. */
struct planar_mad_source {
	u32 mad_flags;
	bool has_wc;
	u32 slid;
};

/* The part of a modify_qp that concerns the core. */
struct planar_qp_modification {
	u32 qp_type, qp_port;	/* as the QP has them */
	u32 attr_mask, port_num, qp_state;
};

struct planar_link {
	bool is_up;
	u8 active_mtu;
};

/* Defined in shim/. */
struct ib_device *planar_ib_alloc_device(struct planar_device *owner,
					 const struct planar_registration *how,
					 const struct planar_device_init *init);
void planar_ib_dealloc_device(struct ib_device *device);
int planar_ib_register_device(struct ib_device *device, const char *name);
void planar_ib_unregister_device(struct ib_device *device);
/* Returns how many verbs are missing. */
u32 planar_ib_log_missing_verbs(const struct planar_registration *how, bool has_mads);
const char *planar_ib_name(const struct ib_device *device);
bool planar_ib_has_iw_cm(const struct ib_device *device);
void planar_ib_dispatch_event(struct ib_device *device, u32 port, enum planar_event event);
void planar_ib_set_node_desc(struct ib_device *device, const char *text);

/* A sub-device is linked while it is on its parent's subdev_list. */
bool planar_ib_has_linked_sub_device(struct ib_device *parent);
/* Returns whether there was one. */
bool planar_ib_del_linked_sub_device(struct ib_device *parent);
/* Does what `rdma dev add` does. */
int planar_ib_add_sub_device(struct ib_device *parent, const char *name);
/* The work calls planar_core_restore_sub_device. Cancelling waits for it. */
void planar_ib_queue_restore_work(struct ib_device *parent);
void planar_ib_cancel_restore_work(struct ib_device *parent);

/* Until it is unregistered, it calls planar_core_netdev_event for every netdev. */
int planar_netdev_notifier_register(struct planar_adapter *adapter,
				    struct planar_netdev_notifier **notifier);
void planar_netdev_notifier_unregister(struct planar_netdev_notifier *notifier);
bool planar_netdev_is_registered(const struct net_device *netdev);
/* Looks at the bond that `member` is in. Returns NULL unless that is in active-backup mode. */
struct net_device *planar_netdev_active_member(struct net_device *member);
struct planar_link planar_ib_read_link(struct ib_device *device, u32 port, bool of_bond);
void planar_ib_set_netdev(struct ib_device *device, u32 port, struct net_device *netdev);
/* Drops the GIDs of `former`, and adds those of the port's netdev. Takes RTNL. */
void planar_ib_refresh_gids(struct ib_device *device, u32 port, struct net_device *former);

/* Both give units of 100 Mb/s. The first takes RTNL. */
int planar_ib_bond_speed(struct ib_device *device, u32 port, u64 *speed);
int planar_ib_link_speed(u16 active_speed, u8 active_width, u64 *speed);

/* This is the module parameter. */
u32 planar_link_poll_seconds(void);

void planar_trace_lifecycle(const char *device, const char *step, const char *cause, int error);
void planar_trace_netdev(struct ib_device *device, u32 port, const struct net_device *netdev,
			 const char *cause);

/*
 * Defined in core/entry_points.cpp. `port` is the device's own number for the port. ib_core has
 * checked it, except for a new QP.
 */
int planar_core_init(void);
void planar_core_exit(void);
int planar_core_register(struct planar_provider *provider, const struct planar_registration *how,
			 struct planar_adapter **adapter);
void planar_core_expect_return(struct planar_adapter *adapter);
void planar_core_unregister(struct planar_adapter *adapter);
void planar_core_netdev_event(struct planar_adapter *adapter, struct net_device *netdev,
			      unsigned long event);
struct planar_provider *planar_core_provider(struct planar_device *device);
struct planar_path planar_core_path(struct planar_device *device, u32 port);

int planar_core_add_sub_dev(struct planar_device *parent, u32 type, const char *name,
			    struct ib_device **sub_device);
void planar_core_del_sub_dev(struct planar_device *sub_device);
void planar_core_restore_sub_device(struct planar_device *parent);
/* ib_core gives the device to its clients, and takes it from them to move or to remove it. */
void planar_core_client_add(struct planar_device *device);
void planar_core_client_remove(struct planar_device *device);

struct planar_device_attr planar_core_query_device(struct planar_device *device);
int planar_core_modify_device(struct planar_device *device, u32 mask, const char *node_desc);

struct planar_port_immutable planar_core_port_immutable(struct planar_device *device, u32 port);
u32 planar_core_planes(struct planar_device *device, u32 port);
int planar_core_query_port(struct planar_device *device, u32 port,
			   struct planar_port_status *status);
int planar_core_query_port_speed(struct planar_device *device, u32 port, u64 *speed);
int planar_core_is_link_up(struct planar_device *device, u32 port, bool *is_up);
int planar_core_query_pkey(struct planar_device *device, u32 port, u32 index, u16 *pkey);
int planar_core_query_gid(struct planar_device *device, u32 port, u32 index,
			  struct planar_gid *gid);
int planar_core_modify_port(struct planar_device *device, u32 port, u32 mask, u32 set, u32 clear);
int planar_core_get_hw_stats(struct planar_device *device, u32 port, u64 *values, u32 count);
int planar_core_process_mad(struct planar_device *device, u32 port, struct planar_mad_source source,
			    const void *request, void *reply);

/* Each writes one line, of at most PLANAR_LINE_SIZE bytes with its final zero. */
void planar_core_list_protocols(struct planar_device *device, u32 port, char *line);
void planar_core_list_qp_types(struct planar_device *device, u32 port, char *line);
const char *planar_core_driver_qp_name(struct planar_device *device, u32 type);

/* These go round the provider's verbs. One that takes the verb's `status` returns it. */
int planar_core_before_create_qp(struct planar_device *device, u32 port, u32 type, bool is_user);
int planar_core_before_modify_qp(struct planar_device *device, struct planar_qp_modification qp);
int planar_core_after_modify_qp(struct planar_device *device, struct planar_qp_modification qp,
				int status);
void planar_core_before_destroy_qp(struct planar_device *device, u32 port, u32 type);
int planar_core_after_create(struct planar_device *device, int status);

PLANAR_C_END

#endif
