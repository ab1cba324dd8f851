// SPDX-License-Identifier: GPL-2.0
#include "devx.hpp"

namespace planar::mlx5 {

namespace {

constexpr size_t page_at = IFC(query_hca_cap_out, capability).offset / 8;

Result<std::span<const u8>> capability_page(const Firmware& fw, u32 type) {
    const pmlx_mdev_info& info = fw.info();
    const struct {
        u32 type;
        const void* bytes;
        size_t size;
    } pages[] = {{MLX5_CAP_GENERAL, info.cmd_hca_cap, bytes_of<LAYOUT(cmd_hca_cap)>},
                 {MLX5_CAP_GENERAL_2, info.cmd_hca_cap_2, bytes_of<LAYOUT(cmd_hca_cap_2)>},
                 {MLX5_CAP_ODP, info.odp_caps, bytes_of<LAYOUT(odp_cap)>},
                 {MLX5_CAP_ATOMIC, info.atomic_caps, bytes_of<LAYOUT(atomic_caps)>},
                 {MLX5_CAP_ROCE, info.roce_caps, bytes_of<LAYOUT(roce_cap)>},
                 {MLX5_CAP_QOS, info.qos_caps, bytes_of<LAYOUT(qos_cap)>}};
    for (const auto& page : pages)
        if (page.type == type)
            return std::span{static_cast<const u8*>(page.bytes), page.size};
    return REFUSE(Error::unsupported, "a process cannot query capabilities of type %#x", type);
}

// libmlx5 would offer each of these to its program, and then need a DEVX context for it. The bits
// are by offset where Linux 6.12 has no name.
void withhold_general(u8* page) {
    using Caps = LAYOUT(cmd_hca_cap);
    Result<> always_fits;
    const Writer<Caps> caps{page, always_fits};
    const auto clear = [&](auto... fields) { (caps.set(fields, 0), ...); };
    clear(CAP_GEN(log_max_uctx), CAP_GEN(general_obj_types), CAP_GEN(qpc_extension), CAP_GEN(sho),
          CAP_GEN(tag_matching), CAP_GEN(crypto), CAP_GEN(drain_sigerr), CAP_GEN(num_lag_ports),
          CAP_GEN(log_max_dci_stream_channels), CAP_GEN(log_max_dci_errored_streams));
    constexpr u32 unnamed[] = {
        0x062,                             // qp_data_in_order
        0x147, 0x148, 0x1f0, 0x480,        // signature keys
        0x151, 0x152,                      // a change of UDP port or bond's port in RTS
        0x153, 0x748,                      // DMA copies
        0x330, 0x331, 0x332, 0x333, 0x334, // out-of-order receives
        0x3f1, 0x3f2,                      // AES-XTS
    };
    for (const u32 bit : unnamed)
        page[bit / 8] &= ~(0x80U >> bit % 8);
}

// libmlx5 looks for DC's operations in the older scheme, whichever one is in use.
void show_odp_scheme_in_use(const Firmware& fw, u8* page) {
    constexpr auto in_use = CAP_ODP(memory_page_fault_scheme_cap);
    static_assert(CAP_ODP(transport_page_fault_scheme_cap).offset == 0);
    if (fw.info().has_odp && fw.cap(CAP_ODP(mem_page_fault)))
        __builtin_memcpy(page, page + in_use.offset / 8, in_use.bits / 8);
    else
        __builtin_memset(page, 0, bytes_of<LAYOUT(odp_cap)>);
}

} // namespace

Result<> answer_devx_command(const Firmware& fw, std::span<const u8> in, std::span<u8> out) {
    u32 request[bytes_of<LAYOUT(query_hca_cap_in)> / sizeof(u32)]{};
    __builtin_memcpy(request, in.data(), at_most(in.size(), sizeof(request)));
    const Reader<LAYOUT(query_hca_cap_in)> query{request};
    if (const u16 opcode = query.get(IFC(query_hca_cap_in, opcode));
        opcode != MLX5_CMD_OP_QUERY_HCA_CAP)
        return REFUSE(Error::invalid, "command %#x needs a DEVX context", opcode);
    if (query.get(IFC(query_hca_cap_in, other_function)))
        return REFUSE(Error::not_permitted, "a process cannot query another function");

    // The lowest bit asks for the current values or the highest, which to a process are the same.
    const u32 type = query.get(IFC(query_hca_cap_in, op_mod)) >> 1;
    const std::span<const u8> page = TRY(capability_page(fw, type));
    const auto reply = TRY(Array<u8>::create(page_at + page.size()));
    __builtin_memcpy(&reply[page_at], page.data(), page.size());
    if (type == MLX5_CAP_GENERAL)
        withhold_general(&reply[page_at]);
    if (type == MLX5_CAP_ODP)
        show_odp_scheme_in_use(fw, &reply[page_at]);
    __builtin_memcpy(out.data(), &reply[0], at_most(out.size(), reply.size()));
    return {};
}

} // namespace planar::mlx5
