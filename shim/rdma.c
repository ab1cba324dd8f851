// SPDX-License-Identifier: GPL-2.0
/* ib_core's inline helpers, for C++. */
#include <net/ipv6.h>
#include <rdma/ib_verbs.h>

#include <planar/rdma.h>

bool planar_modify_qp_is_ok(u32 cur_state, u32 next_state, u32 type, u32 attr_mask)
{
	return cur_state <= IB_QPS_ERR && next_state <= IB_QPS_ERR && type < IB_QPT_MAX &&
	       ib_modify_qp_is_ok(cur_state, next_state, type, attr_mask);
}
EXPORT_SYMBOL_GPL(planar_modify_qp_is_ok);

u8 planar_mtu_int_to_enum(int bytes)
{
	return ib_mtu_int_to_enum(bytes);
}
EXPORT_SYMBOL_GPL(planar_mtu_int_to_enum);

u32 planar_calc_flow_label(u32 local_qpn, u32 remote_qpn)
{
	return rdma_calc_flow_label(local_qpn, remote_qpn);
}
EXPORT_SYMBOL_GPL(planar_calc_flow_label);

u16 planar_flow_label_to_udp_sport(u32 flow_label)
{
	return rdma_flow_label_to_udp_sport(flow_label);
}
EXPORT_SYMBOL_GPL(planar_flow_label_to_udp_sport);

bool planar_gid_is_v4mapped(const struct planar_gid *gid)
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	return ipv6_addr_v4mapped(&address);
}
EXPORT_SYMBOL_GPL(planar_gid_is_v4mapped);
