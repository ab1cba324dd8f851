// SPDX-License-Identifier: GPL-2.0
/* The verbs that only Ethernet has: GIDs that come from netdevs, and flows. */
#include <rdma/ib_cache.h>

#include "objects.h"

WRAPPER(flow, flow);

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
	struct pmlx_roce_address address = {
		.is_v2 = attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP,
		.is_over_macsec = is_over_macsec(attr),
	};

	memcpy(&address.gid, &attr->gid, sizeof(address.gid));
	return rdma_read_gid_l2_fields(attr, &address.vlan, address.mac) ?:
	       pmlx_roce_address_set(provider_of(attr), attr->index, &address);
}

static int shim_del_gid(const struct ib_gid_attr *attr, void **context)
{
	struct pmlx_roce_address empty = {
		.is_v2 = attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP,
		.vlan = U16_MAX,
	};

	return pmlx_roce_address_set(provider_of(attr), attr->index, &empty);
}

static void unpack_eth(struct pmlx_flow_fields *to, const struct ib_flow_eth_filter *from)
{
	memcpy(to->destination_mac, from->dst_mac, ETH_ALEN);
	memcpy(to->source_mac, from->src_mac, ETH_ALEN);
	to->ethertype = be16_to_cpu(from->ether_type);
	to->vlan = be16_to_cpu(from->vlan_tag);
}

static void unpack_ipv4(struct pmlx_flow_fields *to, const struct ib_flow_ipv4_filter *from)
{
	memcpy(&to->source.bytes[12], &from->src_ip, sizeof(from->src_ip));
	memcpy(&to->destination.bytes[12], &from->dst_ip, sizeof(from->dst_ip));
	to->protocol = from->proto;
	to->service = from->tos;
	to->ttl = from->ttl;
	to->flags_or_label = from->flags;
}

static void unpack_ipv6(struct pmlx_flow_fields *to, const struct ib_flow_ipv6_filter *from)
{
	memcpy(&to->source, from->src_ip, sizeof(from->src_ip));
	memcpy(&to->destination, from->dst_ip, sizeof(from->dst_ip));
	to->protocol = from->next_hdr;
	to->service = from->traffic_class;
	to->ttl = from->hop_limit;
	to->flags_or_label = be32_to_cpu(from->flow_label);
}

static void unpack_ports(struct pmlx_flow_fields *to, const struct ib_flow_tcp_udp_filter *from)
{
	to->source_port = be16_to_cpu(from->src_port);
	to->destination_port = be16_to_cpu(from->dst_port);
}

/* ib_uverbs has checked each one's size. */
const void *pmlx_unpack_flow_spec(const void *at, struct pmlx_flow_spec *to)
{
	const union ib_flow_spec *from = at;

	*to = (struct pmlx_flow_spec){ .type = from->type };
	switch (to->type) {
	case IB_FLOW_SPEC_ETH:
		unpack_eth(&to->value, &from->eth.val);
		unpack_eth(&to->mask, &from->eth.mask);
		break;
	case IB_FLOW_SPEC_IPV4:
		unpack_ipv4(&to->value, &from->ipv4.val);
		unpack_ipv4(&to->mask, &from->ipv4.mask);
		break;
	case IB_FLOW_SPEC_IPV6:
		unpack_ipv6(&to->value, &from->ipv6.val);
		unpack_ipv6(&to->mask, &from->ipv6.mask);
		break;
	case IB_FLOW_SPEC_TCP:
	case IB_FLOW_SPEC_UDP:
		unpack_ports(&to->value, &from->tcp_udp.val);
		unpack_ports(&to->mask, &from->tcp_udp.mask);
		break;
	case IB_FLOW_SPEC_ACTION_TAG:
		to->tag = from->flow_tag.tag_id;
		break;
	}
	return at + from->size;
}

static struct ib_flow *shim_create_flow(struct ib_qp *qp, struct ib_flow_attr *attr,
					struct ib_udata *udata)
{
	struct shim_flow *flow __free(kfree) = kzalloc(sizeof(*flow), GFP_KERNEL);
	struct pmlx_flow_request request = {
		.type = attr->type,
		.flags = attr->flags,
		.priority = attr->priority,
		.spec_count = attr->num_of_specs,
		.specs = attr->flows,
	};
	int err;

	if (!flow)
		return ERR_PTR(-ENOMEM);
	err = pmlx_flow_create(provider_of(qp), behind(qp, qp), &request,
			       user_of(qp->device, udata), &flow->object);
	return err ? ERR_PTR(err) : &no_free_ptr(flow)->ib;
}

static int shim_destroy_flow(struct ib_flow *flow)
{
	pmlx_flow_destroy(behind(flow, flow));
	kfree(container_of(flow, struct shim_flow, ib));
	return 0;
}

const struct ib_device_ops pmlx_ethernet_verbs = {
	.add_gid = shim_add_gid,
	.del_gid = shim_del_gid,
	.create_flow = shim_create_flow,
	.destroy_flow = shim_destroy_flow,
};
