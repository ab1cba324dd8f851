// SPDX-License-Identifier: GPL-2.0
#include "nic/rss.h"

#include "base/ifc.h"

namespace sim {

namespace {

#define SELECTOR(member) IFC(tirc, rx_hash_field_selector_outer.member)

Bytes hashed_fields(View tirc, View frame) {
    const Headers headers{frame};
    const bool wants_ipv6 = get(tirc, SELECTOR(l3_prot_type)),
               wants_udp = get(tirc, SELECTOR(l4_prot_type));
    // These are in the order of their bits in selected_fields.
    std::array<View, 4> fields{};
    auto& [source, destination, source_port, destination_port] = fields;
    if (headers.ip_version == (wants_ipv6 ? 6 : 4)) {
        const View ip = frame.subspan(headers.l3_offset);
        source = view(ip, wants_ipv6 ? grh::sgid : ipv4::saddr);
        destination = view(ip, wants_ipv6 ? grh::dgid : ipv4::daddr);
    }
    if (headers.l4_offset && headers.protocol == (wants_udp ? udp::protocol : tcp::protocol)) {
        source_port = frame.subspan(headers.l4_offset, 2);
        destination_port = frame.subspan(headers.l4_offset + 2, 2);
    }
    // How hardware makes a hash symmetric is not public. Here the lower of each pair comes first.
    for (std::size_t i = 0; get(tirc, IFC(tirc, rx_hash_symmetric)) && i < fields.size(); i += 2)
        if (std::ranges::lexicographical_compare(fields[i + 1], fields[i]))
            std::swap(fields[i], fields[i + 1]);

    Bytes input;
    for (std::size_t bit = 0; bit < fields.size(); ++bit)
        if (get(tirc, SELECTOR(selected_fields)) >> bit & 1)
            input.insert(input.end(), fields[bit].begin(), fields[bit].end());
    return input;
}

u32 toeplitz(View key, View input) {
    u32 hash = 0;
    for (std::size_t bit = 0; bit < 8 * input.size(); ++bit)
        if (get(input, {bit, 1}))
            hash ^= get(key, {bit, 32});
    return hash;
}

} // namespace

u32 rss_hash(View tirc, View frame) {
    const Bytes input = hashed_fields(tirc, frame);
    switch (get(tirc, IFC(tirc, rx_hash_fn))) {
    case MLX5_RX_HASH_FN_TOEPLITZ:
        return toeplitz(view(tirc, IFC(tirc, rx_hash_toeplitz_key)), input);
    case MLX5_RX_HASH_FN_INVERTED_XOR8:
        return static_cast<u8>(~std::ranges::fold_left(input, 0, std::bit_xor{}));
    default:
        return 0;
    }
}

} // namespace sim
