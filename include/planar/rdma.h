/* SPDX-License-Identifier: GPL-2.0 */
/* ib_core's inline helpers, under like names. planar_core exports them for any context. */
#ifndef PLANAR_RDMA_H
#define PLANAR_RDMA_H

#include <planar/facts.h>

PLANAR_C_BEGIN

/* Unlike ib_modify_qp_is_ok, it takes states and types that are out of range. */
bool planar_modify_qp_is_ok(u32 cur_state, u32 next_state, u32 type, u32 attr_mask);
u8 planar_mtu_int_to_enum(int bytes);
u32 planar_calc_flow_label(u32 local_qpn, u32 remote_qpn);
u16 planar_flow_label_to_udp_sport(u32 flow_label);
bool planar_gid_is_v4mapped(const struct planar_gid *gid);

PLANAR_C_END

#endif
