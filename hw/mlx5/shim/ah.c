// SPDX-License-Identifier: GPL-2.0
/* Address handles. */
#include "objects.h"

u8 pmlx_xmit_port(struct ib_device *device, struct net_device *xmit_slave)
{
	struct mlx5_core_dev *mdev = pmlx_mdev_of(planar_provider_of(device));

	return xmit_slave ? mlx5_lag_get_slave_port(mdev, xmit_slave) : 0;
}

struct pmlx_ah_attr pmlx_unpack_ah_attr(const struct rdma_ah_attr *from)
{
	struct pmlx_ah_attr attr = {
		.dlid = rdma_ah_get_dlid(from),
		.sl = rdma_ah_get_sl(from),
		.src_path_bits = rdma_ah_get_path_bits(from),
		.static_rate = rdma_ah_get_static_rate(from),
		.rate_mbps = max(ib_rate_to_mbps(rdma_ah_get_static_rate(from)), 0),
		.has_grh = rdma_ah_get_ah_flags(from) & IB_AH_GRH,
		.sgid_index = from->grh.sgid_index,
		.hop_limit = from->grh.hop_limit,
		.traffic_class = from->grh.traffic_class,
		.flow_label = from->grh.flow_label,
	};

	memcpy(&attr.dgid, &from->grh.dgid, sizeof(attr.dgid));
	if (from->type == RDMA_AH_ATTR_TYPE_ROCE) {
		attr.is_roce = true;
		attr.is_roce_v2 = from->grh.sgid_attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;
		memcpy(attr.dmac, from->roce.dmac, sizeof(attr.dmac));
	}
	return attr;
}

struct rdma_ah_attr pmlx_pack_ah_attr(const struct pmlx_ah_attr *from, u32 port_num)
{
	struct rdma_ah_attr attr = {
		.type = from->is_roce ? RDMA_AH_ATTR_TYPE_ROCE : RDMA_AH_ATTR_TYPE_IB,
		.port_num = port_num,
		.ib = { from->dlid, from->src_path_bits },
		.sl = from->sl,
		.static_rate = from->static_rate,
		.ah_flags = from->has_grh ? IB_AH_GRH : 0,
		.grh.sgid_index = from->sgid_index,
		.grh.hop_limit = from->hop_limit,
		.grh.traffic_class = from->traffic_class,
		.grh.flow_label = from->flow_label,
	};

	memcpy(&attr.grh.dgid, &from->dgid, sizeof(from->dgid));
	if (from->is_roce)
		memcpy(attr.roce.dmac, from->dmac, sizeof(from->dmac));
	return attr;
}

static int shim_create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct shim_ah *ah = container_of(ib, struct shim_ah, ib);

	ah->attr = pmlx_unpack_ah_attr(init->ah_attr);
	ah->port_num = init->ah_attr->port_num;
	ah->xmit_port = pmlx_xmit_port(ib->device, init->xmit_slave);
	return pmlx_create_ah(provider_of(ib), &ah->attr, udata_of(ib->device, udata), &ah->av);
}

/* ib_mad matches a reply to its request through this. */
static int shim_query_ah(struct ib_ah *ib, struct rdma_ah_attr *attr)
{
	struct shim_ah *ah = container_of(ib, struct shim_ah, ib);

	*attr = pmlx_pack_ah_attr(&ah->attr, ah->port_num);
	return 0;
}

static int shim_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

const struct ib_device_ops pmlx_ah_ops = {
	.create_ah = shim_create_ah,
	.create_user_ah = shim_create_ah,
	.query_ah = shim_query_ah,
	.destroy_ah = shim_destroy_ah,
	.size_ib_ah = sizeof(struct shim_ah),
};
