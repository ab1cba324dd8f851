// SPDX-License-Identifier: GPL-2.0
// A port's addresses and tables, from the HCA vport commands.
#include "port_source.hpp"

namespace planar::mlx5 {
namespace {

#define VPORT(member) IFC(hca_vport_context, member)

// This index asks for every entry at once.
constexpr u16 whole_table = 0xffff;

template <typename Use>
auto with_context(const Firmware& fw, u32 port_num, Use use)
    -> Result<decltype(use(Reader<LAYOUT(hca_vport_context)>{nullptr}))> {
    COMMAND(query_hca_vport_context, QUERY_HCA_VPORT_CONTEXT) command;
    command.in().set(IFC(query_hca_vport_context_in, port_num), vport_port_num(fw, port_num));
    const auto out = TRY(command.run(fw));
    constexpr auto context = IFC(query_hca_vport_context_out, hca_vport_context);
    // A reply that was cut short would pass for a port without planes.
    if (planar_is_zeroed(out.addr_of(context), bytes_of<LAYOUT(hca_vport_context)>))
        return REFUSE(Error::io, "port %u: the HCA vport context is all zeros", port_num);
    return use(out.at(context));
}

Result<PortCaps> query_caps(const Firmware& fw, u32 port_num) {
    return with_context(fw, port_num, [](auto context) {
        return PortCaps{.node_guid = context.get(VPORT(node_guid)),
                        .system_image_guid = context.get(VPORT(system_image_guid)),
                        .num_port_plane = context.get(VPORT(num_port_plane)),
                        .has_smi = context.get(VPORT(has_smi)) != 0,
                        .grh_required = context.get(VPORT(grh_required)) != 0};
    });
}

Result<PortStatus> query_port(const Firmware& fw, u32 port_num) {
    return with_context(fw, port_num, [](auto context) {
        return PortStatus{.state = context.get(VPORT(vport_state)),
                          .physical_state = context.get(VPORT(port_physical_state)),
                          .lid = context.get(VPORT(lid)),
                          .sm_lid = context.get(VPORT(sm_lid)),
                          .lmc = context.get(VPORT(lmc)),
                          .sm_sl = context.get(VPORT(sm_sl)),
                          .capabilities = context.get(VPORT(cap_mask1)),
                          .capabilities2 = static_cast<u16>(context.get(VPORT(cap_mask2))),
                          .subnet_timeout = context.get(VPORT(subnet_timeout)),
                          .init_type_reply = context.get(VPORT(init_type_reply)),
                          .bad_pkeys = context.get(VPORT(pkey_violation_counter)),
                          .bad_qkeys = context.get(VPORT(qkey_violation_counter))};
    });
}

// mlx5_ib never reads a whole table, so some firmware may give none of it, or refuse with any
// status.
template <typename Entry, typename Read> Result<> read_table(std::span<Entry> table, Read read) {
    const Result<> at_once = read(whole_table, table);
    if (at_once ? !planar_is_zeroed(table.data(), table.size_bytes()) : has_timed_out(at_once))
        return at_once;
    for (size_t index = 0; index < table.size(); ++index)
        TRY(read(index, table.subspan(index, 1)));
    return {};
}

Result<> query_pkeys(const Firmware& fw, u32 port_num, std::span<u16> table) {
    return read_table(table, [&](u16 index, std::span<u16> into) -> Result<> {
        constexpr size_t stride = bytes_of<LAYOUT(pkey)>;
        COMMAND(query_hca_vport_pkey, QUERY_HCA_VPORT_PKEY) command{0, into.size() * stride};
        command.in().set(IFC(query_hca_vport_pkey_in, port_num), vport_port_num(fw, port_num));
        command.in().set(IFC(query_hca_vport_pkey_in, pkey_index), index);
        const u8* entries = TRY(command.run(fw)).addr_of(IFC(query_hca_vport_pkey_out, pkey));
        for (size_t i = 0; i < into.size(); ++i)
            into[i] = Reader<LAYOUT(pkey)>{entries + i * stride}.get(IFC(pkey, pkey));
        return {};
    });
}

Result<> query_gids(const Firmware& fw, u32 port_num, std::span<Gid> table) {
    return read_table(table, [&](u16 index, std::span<Gid> into) -> Result<> {
        COMMAND(query_hca_vport_gid, QUERY_HCA_VPORT_GID) command{0, into.size_bytes()};
        command.in().set(IFC(query_hca_vport_gid_in, port_num), vport_port_num(fw, port_num));
        command.in().set(IFC(query_hca_vport_gid_in, gid_index), index);
        const auto out = TRY(command.run(fw));
        const u16 gids_num = out.get(IFC(query_hca_vport_gid_out, gids_num));
        if (index == whole_table && gids_num < into.size())
            return REFUSE(Error::invalid, "firmware gave %u GIDs of %zu", gids_num, into.size());
        __builtin_memcpy(into.data(), out.addr_of(IFC(query_hca_vport_gid_out, gid)),
                         into.size_bytes());
        return {};
    });
}

Result<> modify_cap_mask(const Firmware& fw, u32 port_num, u32 mask, u32 value) {
    const u32 changeable = TRY(with_context(
        fw, port_num, [](auto context) { return context.get(VPORT(cap_mask1_field_select)); }));
    if (mask & ~changeable)
        return REFUSE(Error::invalid, "capabilities %#x: firmware lets only %#x change", mask,
                      changeable);
    COMMAND(modify_hca_vport_context, MODIFY_HCA_VPORT_CONTEXT) command;
    command.in().set(IFC(modify_hca_vport_context_in, port_num), vport_port_num(fw, port_num));
    const auto context = command.in().at(IFC(modify_hca_vport_context_in, hca_vport_context));
    context.set(VPORT(cap_mask1_field_select), mask);
    // The bits outside the mask go as mlx5_ib sends them.
    context.set(VPORT(cap_mask1), value | ~mask);
    return command.exec(fw);
}

} // namespace

constinit const PortSource hca_vport_source{query_caps, query_port, query_pkeys, query_gids,
                                            modify_cap_mask};

} // namespace planar::mlx5
