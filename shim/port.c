// SPDX-License-Identifier: GPL-2.0
/* The operations on a port. */
#include <rdma/ib_mad.h>

#include <planar/compat.h>

#include "device.h"

static int shim_port_immutable(struct ib_device *device, u32 port,
			       struct ib_port_immutable *immutable)
{
	struct planar_port_services services = planar_core_services(to_core(device), port);

	immutable->pkey_tbl_len = services.pkeys;
	immutable->gid_tbl_len = services.gids;
	immutable->max_mad_size = services.mad ? IB_MGMT_MAD_SIZE : 0;
	immutable->core_cap_flags = (services.mad ? RDMA_CORE_CAP_IB_MAD : 0) |
				    (services.smi ? RDMA_CORE_CAP_IB_SMI : 0) |
				    (services.cm ? RDMA_CORE_CAP_IB_CM | RDMA_CORE_CAP_AF_IB : 0) |
				    (services.sa ? RDMA_CORE_CAP_IB_SA : 0) |
				    (services.infiniband ? RDMA_CORE_CAP_PROT_IB : 0) |
				    (services.roce_v1 ? RDMA_CORE_PORT_IBA_ROCE : 0) |
				    (services.roce_v2 ? RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP : 0) |
				    (services.raw_packet ? RDMA_CORE_PORT_RAW_PACKET : 0) |
				    (services.iwarp ? RDMA_CORE_CAP_PROT_IWARP : 0) |
				    (services.iwarp && device->ops.iw_connect ?
				     RDMA_CORE_CAP_IW_CM : 0) |
				    (services.usnic ? RDMA_CORE_PORT_USNIC : 0) |
				    (services.grh_required ? RDMA_CORE_CAP_IB_GRH_REQUIRED : 0);
	return 0;
}

static int shim_query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	struct planar_port_services services = planar_core_services(to_core(device), port);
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
		.pkey_tbl_len = services.pkeys,
		.gid_tbl_len = services.gids,
		.ip_gids = services.roce_v1 || services.roce_v2,
	};
	return 0;
}

#ifdef HAVE_QUERY_PORT_SPEED
/* In units of 100 Mb/s. A bond's is that of the members which carry traffic. */
static int shim_query_port_speed(struct ib_device *device, u32 port, u64 *speed)
{
	struct ib_port_speed_info info;
	struct ib_port_attr attr;
	int err = shim_query_port(device, port, &attr);

	*speed = 0;
	if (err || attr.state == IB_PORT_DOWN)
		return err;
	if (planar_core_services(to_core(device), port).is_bond)
		return planar_read_bond_speed(device, port, speed);
	err = ib_port_attr_to_speed_info(&attr, &info);
	if (!err)
		*speed = info.rate;
	return err;
}
#endif

static enum rdma_link_layer shim_link_layer(struct ib_device *device, u32 port)
{
	return planar_core_services(to_core(device), port).is_ethernet ? IB_LINK_LAYER_ETHERNET :
									 IB_LINK_LAYER_INFINIBAND;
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
			    struct ib_port_modify *change)
{
	if (mask)
		return -EOPNOTSUPP;
	return planar_core_modify_port(to_core(device), port, change->set_port_cap_mask,
				       change->clr_port_cap_mask);
}

static int shim_process_mad(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
			    const struct ib_grh *grh, const struct ib_mad *request,
			    struct ib_mad *reply, size_t *reply_size, u16 *reply_pkey_index)
{
	struct planar_mad_origin origin = {
		.check_m_key = wc && !(flags & IB_MAD_IGNORE_MKEY),
		.check_b_key = wc && !(flags & IB_MAD_IGNORE_BKEY),
		.from_lid_zero = wc && !wc->slid,
	};

	return planar_core_process_mad(to_core(device), port, origin, request, reply);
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
	.get_port_immutable = shim_port_immutable,
	.get_link_layer = shim_link_layer,
	.query_port = shim_query_port,
	.query_pkey = shim_query_pkey,
	.query_gid = shim_query_gid,
	.modify_port = shim_modify_port,
	.process_mad = shim_process_mad,
};
