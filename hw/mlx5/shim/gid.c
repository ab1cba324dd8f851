// SPDX-License-Identifier: GPL-2.0
/* RoCE's GIDs, which ib_core makes from the addresses of netdevs. */
#include <rdma/ib_cache.h>

#include "objects.h"

static int is_macsec(struct net_device *netdev, struct netdev_nested_priv *unused)
{
	return netif_is_macsec(netdev);
}

static bool is_over_macsec(const struct ib_gid_attr *attr)
{
	struct netdev_nested_priv unused = {};
	struct net_device *netdev;

	guard(rcu)();
	netdev = rcu_dereference(attr->ndev);
	return netdev && (netif_is_macsec(netdev) ||
			  netdev_walk_all_lower_dev_rcu(netdev, is_macsec, &unused));
}

static int shim_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct pmlx_gid_attr entry = {
		.is_roce_v2 = attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP,
		.is_over_macsec = is_over_macsec(attr),
	};

	memcpy(&entry.gid, &attr->gid, sizeof(entry.gid));
	return rdma_read_gid_l2_fields(attr, &entry.vlan_id, entry.mac) ?:
	       pmlx_set_roce_gid(provider_of(attr), attr->index, &entry);
}

static int shim_del_gid(const struct ib_gid_attr *attr, void **context)
{
	struct pmlx_gid_attr empty = {
		.is_roce_v2 = attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP,
		.vlan_id = U16_MAX,
	};

	return pmlx_set_roce_gid(provider_of(attr), attr->index, &empty);
}

const struct ib_device_ops pmlx_gid_ops = {
	.add_gid = shim_add_gid,
	.del_gid = shim_del_gid,
};
