// SPDX-License-Identifier: GPL-2.0
#include "fw/twin.h"

#include <bit>

namespace sim {
namespace {

enum class Kind : u8 {
    features, // each bit is advertised if both have it
    limit,    // the lower one holds
    followed, // the emulator does as any value says
    fixed,    // the emulator has only its own way
    setting,  // it tells of the capturing host's driver, not of the adapter
};

// mlx5_ifc.h does not say what kind a field is, so its name and its width must.
Kind kind_of(std::string_view path, Field field) {
    static const std::map<std::string_view, Kind> known{
        {"atomic_operations", Kind::features},
        {"atomic_size_qp", Kind::features},
        {"atomic_size_dc", Kind::features},
        {"l3_type", Kind::features},
        {"roce_version", Kind::features},
        {"num_lag_ports", Kind::limit},
        {"roce_address_table_size", Kind::limit},
        {"rss_ind_tbl_cap", Kind::limit},
        {"local_ca_ack_delay", Kind::followed},
        {"cqe_checksum_full", Kind::fixed},
        {"atomic_req_8B_endianness_mode", Kind::setting},
        {"log_uar_page_sz", Kind::setting},
        {"num_of_uars_per_page", Kind::setting},
        {"max_memic_size", Kind::fixed},
        {"sw_vhca_id", Kind::setting},
        {"vhca_id", Kind::setting}};
    const std::string_view name = path.substr(path.rfind('.') + 1);
    if (const auto found = known.find(name); found != known.end())
        return found->second;
    if (field.bits == 1)
        return Kind::features;
    return name.contains("max") ? Kind::limit : Kind::fixed;
}

u64 advertised_value(Kind kind, u64 captured, u64 offered) {
    if (kind == Kind::features)
        return captured & offered;
    if (kind == Kind::limit)
        return std::min(captured, offered);
    return kind == Kind::followed ? captured : offered;
}

// Returns whether any of its bits was set.
bool clear_field(Span bytes, Field field) {
    bool was_set = false;
    for (std::size_t done = 0; done < field.bits; done += 32) {
        const Field part{field.offset + done, std::min<std::size_t>(32, field.bits - done)};
        was_set |= get(bytes, part) != 0;
        set(bytes, part, 0);
    }
    return was_set;
}

} // namespace

TwinPage twin_page(const Layout* layout, View captured, View offered) {
    TwinPage twin{Bytes(offered.size())};
    Bytes lost(offered.size());
    for (std::size_t i = 0; i < offered.size(); ++i) {
        twin.bytes[i] = captured[i] & offered[i];
        lost[i] = captured[i] & ~offered[i];
    }
    for (const auto& [name, field] : layout ? layout->fields() : Layout::Fields{}) {
        if (field.offset + field.bits > 8 * offered.size())
            continue;
        const bool loses_bits = clear_field(lost, field);
        if (field.bits > 64) {
            if (loses_bits)
                twin.differences.push_back({name, field});
            continue;
        }
        const Kind kind = kind_of(name, field);
        const u64 wanted = get(captured, field),
                  value = advertised_value(kind, wanted, get(offered, field));
        set(twin.bytes, field, value);
        if (value != wanted && kind != Kind::setting)
            twin.differences.push_back({name, field, wanted, value});
    }
    for (const u8 byte : lost)
        twin.unnamed_bits += std::popcount(byte);
    return twin;
}

} // namespace sim
