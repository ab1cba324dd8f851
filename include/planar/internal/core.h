/* SPDX-License-Identifier: GPL-2.0 */
/* The two halves of planar_core.ko call each other through these. Providers never do. */
#ifndef PLANAR_INTERNAL_CORE_H
#define PLANAR_INTERNAL_CORE_H

#include <planar/registration.h>

PLANAR_C_BEGIN

#define PLANAR_LINE_SIZE 64
#define PLANAR_NAME_SIZE 64

struct net_device;
struct planar_device;
struct planar_netdev_tracker;
struct planar_netdev_watch;

/* A port's row of the gating table, in ib_core's terms. */
struct planar_port_services {
	bool mad;
	bool smi;
	bool cm, sa;
	bool infiniband, roce_v1, roce_v2, raw_packet, iwarp, usnic;
	bool is_ethernet, is_bond;
	bool grh_required;
	u16 pkeys;
	u16 gids;
};

struct planar_device_shape {
	const struct planar_identity *identity;
	u32 ports;
	struct ib_device *parent;	/* of a sub-device */
	const char *const *statistic_names;
	u32 statistics;
};

enum planar_mad_result {
	PLANAR_MAD_FAILURE = 0,
	PLANAR_MAD_SUCCESS = 1 << 0,	/* alone: not ours, so agents may have it */
	PLANAR_MAD_REPLY = 1 << 1,
	PLANAR_MAD_CONSUMED = 1 << 2,
};

struct planar_mad_origin {
	bool check_m_key;
	bool check_b_key;
	bool from_lid_zero;
};

struct planar_link {
	bool is_up;
	u32 mtu;
};

enum planar_netdev_news { PLANAR_NETDEV_CAME, PLANAR_NETDEV_LEFT, PLANAR_NETDEV_CHANGED };

/* shim/ */
struct ib_device *planar_ib_allocate(struct planar_device *owner,
				     const struct planar_registration *how,
				     const struct planar_device_shape *shape);
/* Returns how many there are. */
u32 planar_ib_log_missing_verbs(const struct planar_registration *how, bool has_mads);
void planar_ib_free(struct ib_device *device);
int planar_ib_register(struct ib_device *device, const char *name);
void planar_ib_unregister(struct ib_device *device);
const char *planar_ib_name(const struct ib_device *device);
bool planar_ib_has_linked_child(struct ib_device *device);
/* Returns whether there was one. */
bool planar_ib_delete_linked_child(struct ib_device *device);
/* As `rdma dev add` does. */
int planar_ib_add_child(struct ib_device *parent, const char *name);
/* Has a worker call planar_core_restore_child. After the second, none runs until the next. */
void planar_ib_restore_child_soon(struct ib_device *parent);
void planar_ib_stop_restoring(struct ib_device *parent);
void planar_ib_dispatch(struct ib_device *device, u32 port, enum planar_event event);
void planar_ib_set_description(struct ib_device *device, const char *text);

int planar_netdev_watch_all(struct planar_netdev_tracker *tracker,
			    struct planar_netdev_watch **watch);
void planar_netdev_unwatch(struct planar_netdev_watch *watch);
bool planar_netdev_is_registered(const struct net_device *netdev);
/* Of the bond that `member` is in. NULL unless that uses one member at a time. */
struct net_device *planar_netdev_active_member(struct net_device *member);
struct planar_link planar_ib_read_link(struct ib_device *device, u32 port, bool of_bond);
void planar_ib_set_netdev(struct ib_device *device, u32 port, struct net_device *netdev);
/* Drops those of `former`, and adds those of the port's netdev. Takes RTNL. */
void planar_ib_refresh_gids(struct ib_device *device, u32 port, struct net_device *former);

void planar_trace_lifecycle(const char *device, const char *step, const char *cause, int error);
void planar_trace_netdev(struct ib_device *device, u32 port, const struct net_device *netdev,
			 const char *cause);

/* core/. `port` is the device's own number; ib_core has checked it, except for a new QP. */
int planar_core_start(void);
void planar_core_stop(void);
int planar_core_register(struct planar_provider *provider, const struct planar_registration *how,
			 struct planar_adapter **adapter);
void planar_core_expect_return(struct planar_adapter *adapter);
void planar_core_unregister(struct planar_adapter *adapter);
void planar_core_netdev_news(struct planar_netdev_tracker *tracker, struct net_device *netdev,
			     enum planar_netdev_news news);
struct planar_provider *planar_core_provider(struct planar_device *device);
struct planar_path planar_core_path(struct planar_device *device, u32 port);

int planar_core_add_sub_device(struct planar_device *parent, bool is_smi, const char *name,
			       struct ib_device **child);
void planar_core_delete_sub_device(struct planar_device *child);
void planar_core_restore_child(struct planar_device *parent);
/* ib_core offers the device to its clients; or takes it from them, to move or to remove it. */
void planar_core_enabled(struct planar_device *device);
void planar_core_disabling(struct planar_device *device);

struct planar_port_services planar_core_services(struct planar_device *device, u32 port);
u32 planar_core_planes(struct planar_device *device, u32 port);
int planar_core_query_port(struct planar_device *device, u32 port,
			   struct planar_port_status *status);
int planar_core_query_pkey(struct planar_device *device, u32 port, u32 index, u16 *pkey);
int planar_core_query_gid(struct planar_device *device, u32 port, u32 index,
			  struct planar_gid *gid);
int planar_core_modify_port(struct planar_device *device, u32 port, u32 set, u32 clear);
int planar_core_set_description(struct planar_device *device, const char *text);
int planar_core_read_statistics(struct planar_device *device, u32 port, u64 *values, u32 count);
int planar_core_process_mad(struct planar_device *device, u32 port, struct planar_mad_origin origin,
			    const void *request, void *reply);

/* Each writes one line, of at most PLANAR_LINE_SIZE bytes with its final zero. */
void planar_core_list_protocols(struct planar_device *device, u32 port, char *line);
void planar_core_list_qp_types(struct planar_device *device, u32 port, char *line);
const char *planar_core_driver_qp_name(struct planar_device *device, u32 type);
int planar_core_admit_qp(struct planar_device *device, u32 port, u32 type, bool for_user);
int planar_core_admit_qp_move(struct planar_device *device, u32 port, u32 type);
void planar_core_qp_entered(struct planar_device *device, u32 port, u32 type, u32 state);
/* Returns `status`. */
int planar_core_note_outcome(struct planar_device *device, int status);

PLANAR_C_END

#endif
