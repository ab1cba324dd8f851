// SPDX-License-Identifier: GPL-2.0
#include "mad_ifc.hpp"

namespace planar::mlx5 {

Result<> mad_ifc(const Firmware& fw, Path path, bool check_m_key, bool check_b_key,
                 const Mad& request, Mad& reply) {
    constexpr u16 ignore_m_key = 1, ignore_b_key = 2;
    COMMAND(mad_ifc, MAD_IFC) command;
    command.in().set(IFC(mad_ifc_in, op_mod),
                     (check_m_key ? 0 : ignore_m_key) | (check_b_key ? 0 : ignore_b_key));
    command.in().set(IFC(mad_ifc_in, port), path.port);
    command.in().set(IFC(mad_ifc_in, plane_index), path.plane);
    command.in().copy(IFC(mad_ifc_in, mad), &request, sizeof(request));
    const bool expects_reply = request.is_get_or_set();
    __builtin_memcpy(&reply, TRY(command.run(fw)).addr_of(IFC(mad_ifc_out, response_mad_packet)),
                     sizeof(reply));
    if (expects_reply && reply.header.base_version == 0)
        return REFUSE(Error::io, "port %u, plane %u: MAD_IFC gave an empty MAD", path.port,
                      path.plane);
    return {};
}

} // namespace planar::mlx5
