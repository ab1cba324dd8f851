// SPDX-License-Identifier: GPL-2.0
#include "port_source.hpp"

namespace planar::mlx5 {
namespace {

#define VPORT(member) IFC(hca_vport_context, member)

constexpr u16 whole_table = 0xffff;

bool is_blank(std::span<const std::byte> bytes) {
    for (const std::byte each : bytes)
        if (each != std::byte{})
            return false;
    return true;
}

template <typename Use>
auto with_context(const Firmware& firmware, u8 port, Use use)
    -> Result<decltype(use(Reader<LAYOUT(hca_vport_context)>{nullptr}))> {
    COMMAND(query_hca_vport_context, QUERY_HCA_VPORT_CONTEXT) command;
    command.in().set(IFC(query_hca_vport_context_in, port_num), vport_port_number(firmware, port));
    const auto reply = TRY(command.run(firmware));
    constexpr auto context = IFC(query_hca_vport_context_out, hca_vport_context);
    // A reply that was cut short would pass for a port without planes.
    if (is_blank(std::as_bytes(std::span{reply.raw(context), bytes_of<LAYOUT(hca_vport_context)>})))
        return Error::io;
    return use(reply.at(context));
}

Result<PortOrigin> origin(const Firmware& firmware, u8 port) {
    return with_context(firmware, port, [](auto context) {
        return PortOrigin{.node_guid = context.get(VPORT(node_guid)),
                          .system_image_guid = context.get(VPORT(system_image_guid)),
                          .planes = context.get(VPORT(num_port_plane)),
                          .has_smi = context.get(VPORT(has_smi)) != 0,
                          .grh_required = context.get(VPORT(grh_required)) != 0};
    });
}

Result<PortStatus> status(const Firmware& firmware, u8 port) {
    return with_context(firmware, port, [](auto context) {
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

// mlx5_ib never reads a whole table, so some firmware may refuse to give one, or give none of it.
template <typename Entry, typename Read> Result<> read_table(std::span<Entry> table, Read read) {
    const Result<> at_once = read(whole_table, table);
    if (at_once ? !is_blank(std::as_bytes(table)) : at_once.error() != Error::invalid)
        return at_once;
    for (size_t index = 0; index < table.size(); ++index)
        TRY(read(index, table.subspan(index, 1)));
    return {};
}

Result<> pkeys(const Firmware& firmware, u8 port, std::span<u16> table) {
    return read_table(table, [&](u16 index, std::span<u16> into) -> Result<> {
        constexpr size_t stride = bytes_of<LAYOUT(pkey)>;
        COMMAND(query_hca_vport_pkey, QUERY_HCA_VPORT_PKEY) command{0, into.size() * stride};
        command.in().set(IFC(query_hca_vport_pkey_in, port_num), vport_port_number(firmware, port));
        command.in().set(IFC(query_hca_vport_pkey_in, pkey_index), index);
        const u8* entries = TRY(command.run(firmware)).raw(IFC(query_hca_vport_pkey_out, pkey));
        for (size_t i = 0; i < into.size(); ++i)
            into[i] = Reader<LAYOUT(pkey)>{entries + i * stride}.get(IFC(pkey, pkey));
        return {};
    });
}

Result<> gids(const Firmware& firmware, u8 port, std::span<Gid> table) {
    return read_table(table, [&](u16 index, std::span<Gid> into) -> Result<> {
        COMMAND(query_hca_vport_gid, QUERY_HCA_VPORT_GID) command{0, into.size_bytes()};
        command.in().set(IFC(query_hca_vport_gid_in, port_num), vport_port_number(firmware, port));
        command.in().set(IFC(query_hca_vport_gid_in, gid_index), index);
        const auto reply = TRY(command.run(firmware));
        if (index == whole_table && reply.get(IFC(query_hca_vport_gid_out, gids_num)) < into.size())
            return Error::invalid;
        __builtin_memcpy(into.data(), reply.raw(IFC(query_hca_vport_gid_out, gid)),
                         into.size_bytes());
        return {};
    });
}

Result<> change_capabilities(const Firmware& firmware, u8 port, u32 mask, u32 value) {
    const u32 changeable = TRY(with_context(
        firmware, port, [](auto context) { return context.get(VPORT(cap_mask1_field_select)); }));
    if (mask & ~changeable)
        return Error::invalid;
    COMMAND(modify_hca_vport_context, MODIFY_HCA_VPORT_CONTEXT) command;
    command.in().set(IFC(modify_hca_vport_context_in, port_num), vport_port_number(firmware, port));
    const auto context = command.in().at(IFC(modify_hca_vport_context_in, hca_vport_context));
    context.set(VPORT(cap_mask1_field_select), mask);
    context.set(VPORT(cap_mask1), value | ~mask); // the other bits, as mlx5_ib sends them
    TRY(command.run(firmware));
    return {};
}

} // namespace

constinit const PortSource vport_source{origin, status, pkeys, gids, change_capabilities};

} // namespace planar::mlx5
