// SPDX-License-Identifier: GPL-2.0
/* The operations on a port. */
#include <rdma/ib_mad.h>

#include <planar/compat.h>

#include "device.h"

static int shim_get_port_immutable(struct ib_device *device, u32 port,
				   struct ib_port_immutable *immutable)
{
	struct planar_port_immutable from = planar_core_port_immutable(to_core(device), port);

	immutable->pkey_tbl_len = from.pkey_tbl_len;
	immutable->gid_tbl_len = from.gid_tbl_len;
	immutable->core_cap_flags = from.core_cap_flags;
	immutable->max_mad_size = from.max_mad_size;
	return 0;
}

static int shim_query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	struct planar_port_immutable fixed = planar_core_port_immutable(to_core(device), port);
	struct planar_port_status status;
	int err;

	err = planar_core_query_port(to_core(device), port, &status);
	if (err)
		return err;
	*attr = (struct ib_port_attr){
		.state = status.state,
		.phys_state = status.physical_state,
		.lid = status.lid,
		.lmc = status.lmc,
		.sm_lid = status.sm_lid,
		.sm_sl = status.sm_sl,
		.port_cap_flags = status.capabilities,
		.port_cap_flags2 = status.capabilities2,
		.active_speed = status.speed,
		.active_width = status.width,
		.max_mtu = status.max_mtu,
		.active_mtu = status.active_mtu,
		.max_vl_num = status.max_vls,
		.subnet_timeout = status.subnet_timeout,
		.init_type_reply = status.init_type_reply,
		.bad_pkey_cntr = status.bad_pkeys,
		.qkey_viol_cntr = status.bad_qkeys,
		.max_msg_sz = status.max_message_size,
		.pkey_tbl_len = fixed.pkey_tbl_len,
		.gid_tbl_len = fixed.gid_tbl_len,
		.ip_gids = fixed.ip_gids,
	};
	return 0;
}

#ifdef HAVE_QUERY_PORT_SPEED
static int shim_query_port_speed(struct ib_device *device, u32 port, u64 *speed)
{
	return planar_core_query_port_speed(to_core(device), port, speed);
}

int planar_ib_link_speed(u16 active_speed, u8 active_width, u64 *speed)
{
	struct ib_port_attr attr = { .active_speed = active_speed, .active_width = active_width };
	struct ib_port_speed_info info;
	int err = ib_port_attr_to_speed_info(&attr, &info);

	if (!err)
		*speed = info.rate;
	return err;
}
#else
/* This kernel never asks for a port's speed, but the core links with the function. */
int planar_ib_link_speed(u16 active_speed, u8 active_width, u64 *speed)
{
	return planar_refuse(-EOPNOTSUPP, "this kernel has no query_port_speed");
}
#endif

static enum rdma_link_layer shim_get_link_layer(struct ib_device *device, u32 port)
{
	return planar_core_port_immutable(to_core(device), port).link_layer;
}

static int shim_query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey)
{
	return planar_core_query_pkey(to_core(device), port, index, pkey);
}

static int shim_query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
	return planar_core_query_gid(to_core(device), port, index, (struct planar_gid *)gid);
}

static int shim_modify_port(struct ib_device *device, u32 port, int mask,
			    struct ib_port_modify *props)
{
	return planar_core_modify_port(to_core(device), port, mask, props->set_port_cap_mask,
				       props->clr_port_cap_mask);
}

static int shim_process_mad(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
			    const struct ib_grh *grh, const struct ib_mad *request,
			    struct ib_mad *reply, size_t *reply_size, u16 *reply_pkey_index)
{
	struct planar_mad_source source = { flags, wc, wc ? wc->slid : 0 };

	return planar_core_process_mad(to_core(device), port, source, request, reply);
}

#ifdef HAVE_REPORT_PORT_EVENT
/* That it exists keeps ib_core from repeating the core's port events, which also cover bonds. */
static void shim_report_port_event(struct ib_device *device, struct net_device *netdev,
				   unsigned long event)
{
}
#endif

const struct ib_device_ops planar_port_ops = {
#ifdef HAVE_REPORT_PORT_EVENT
	.report_port_event = shim_report_port_event,
#endif
#ifdef HAVE_QUERY_PORT_SPEED
	.query_port_speed = shim_query_port_speed,
#endif
	.get_port_immutable = shim_get_port_immutable,
	.get_link_layer = shim_get_link_layer,
	.query_port = shim_query_port,
	.query_pkey = shim_query_pkey,
	.query_gid = shim_query_gid,
	.modify_port = shim_modify_port,
	.process_mad = shim_process_mad,
};
