// SPDX-License-Identifier: GPL-2.0
/* Flows, and their counters. */
#include "objects.h"

static void unpack_eth(struct pmlx_flow_filter *to, const struct ib_flow_eth_filter *from)
{
	memcpy(to->dst_mac, from->dst_mac, ETH_ALEN);
	memcpy(to->src_mac, from->src_mac, ETH_ALEN);
	to->ether_type = be16_to_cpu(from->ether_type);
	to->vlan_tag = be16_to_cpu(from->vlan_tag);
}

static void unpack_ipv4(struct pmlx_flow_filter *to, const struct ib_flow_ipv4_filter *from)
{
	memcpy(&to->src_ip[12], &from->src_ip, sizeof(from->src_ip));
	memcpy(&to->dst_ip[12], &from->dst_ip, sizeof(from->dst_ip));
	to->proto = from->proto;
	to->tos = from->tos;
	to->ttl = from->ttl;
	to->flags_or_flow_label = from->flags;
}

static void unpack_ipv6(struct pmlx_flow_filter *to, const struct ib_flow_ipv6_filter *from)
{
	memcpy(to->src_ip, from->src_ip, sizeof(from->src_ip));
	memcpy(to->dst_ip, from->dst_ip, sizeof(from->dst_ip));
	to->proto = from->next_hdr;
	to->tos = from->traffic_class;
	to->ttl = from->hop_limit;
	to->flags_or_flow_label = be32_to_cpu(from->flow_label);
}

static void unpack_tcp_udp(struct pmlx_flow_filter *to, const struct ib_flow_tcp_udp_filter *from)
{
	to->src_port = be16_to_cpu(from->src_port);
	to->dst_port = be16_to_cpu(from->dst_port);
}

/* ib_uverbs has checked the size of each specification. */
const void *pmlx_unpack_flow_spec(const void *at, struct pmlx_flow_spec *to)
{
	const union ib_flow_spec *from = at;

	*to = (struct pmlx_flow_spec){ .type = from->type };
	switch (to->type) {
	case IB_FLOW_SPEC_ETH:
		unpack_eth(&to->val, &from->eth.val);
		unpack_eth(&to->mask, &from->eth.mask);
		break;
	case IB_FLOW_SPEC_IPV4:
		unpack_ipv4(&to->val, &from->ipv4.val);
		unpack_ipv4(&to->mask, &from->ipv4.mask);
		break;
	case IB_FLOW_SPEC_IPV6:
		unpack_ipv6(&to->val, &from->ipv6.val);
		unpack_ipv6(&to->mask, &from->ipv6.mask);
		break;
	case IB_FLOW_SPEC_TCP:
	case IB_FLOW_SPEC_UDP:
		unpack_tcp_udp(&to->val, &from->tcp_udp.val);
		unpack_tcp_udp(&to->mask, &from->tcp_udp.mask);
		break;
	case IB_FLOW_SPEC_ACTION_TAG:
		to->tag_id = from->flow_tag.tag_id;
		break;
	case IB_FLOW_SPEC_ACTION_COUNT:
		to->counters = to_pmlx(counters, from->flow_count.counters);
		break;
	}
	return at + from->size;
}

static struct ib_flow *shim_create_flow(struct ib_qp *qp, struct ib_flow_attr *attr,
					struct ib_udata *udata)
{
	struct shim_flow *flow __free(kfree) = kzalloc(sizeof(*flow), GFP_KERNEL);
	struct pmlx_flow_attr flow_attr = {
		.type = attr->type,
		.flags = attr->flags,
		.priority = attr->priority,
		.port = attr->port,
		.num_of_specs = attr->num_of_specs,
		.specs = attr->flows,
	};
	int err;

	if (!flow)
		return ERR_PTR(-ENOMEM);
	err = pmlx_create_flow(provider_of(qp), to_pmlx(qp, qp), &flow_attr,
			       udata_of(qp->device, udata), &flow->object);
	return err ? ERR_PTR(err) : &no_free_ptr(flow)->ib;
}

static int shim_destroy_flow(struct ib_flow *flow)
{
	pmlx_destroy_flow(to_pmlx(flow, flow));
	kfree(container_of(flow, struct shim_flow, ib));
	return 0;
}

static int shim_create_counters(struct ib_counters *counters, struct uverbs_attr_bundle *attrs)
{
	return pmlx_create_counters(&to_pmlx(counters, counters));
}

static int shim_read_counters(struct ib_counters *counters, struct ib_counters_read_attr *attr,
			      struct uverbs_attr_bundle *attrs)
{
	return pmlx_read_counters(to_pmlx(counters, counters), attr->counters_buff,
				  attr->ncounters);
}

static int shim_destroy_counters(struct ib_counters *counters)
{
	pmlx_destroy_counters(to_pmlx(counters, counters));
	return 0;
}

const struct ib_device_ops pmlx_flow_ops = {
	.create_flow = shim_create_flow,
	.destroy_flow = shim_destroy_flow,
	.create_counters = shim_create_counters,
	.read_counters = shim_read_counters,
	.destroy_counters = shim_destroy_counters,
	.size_ib_counters = sizeof(struct shim_counters),
};
