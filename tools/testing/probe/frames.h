/* SPDX-License-Identifier: GPL-2.0 */
// Ethernet frames on raw QPs, and the flows that choose their receiver.
#pragma once

#include "endpoint.h"

#include <arpa/inet.h>
#include <cstring>

namespace probe {

using Bytes = std::vector<std::uint8_t>;

struct FrameFields {
    std::uint8_t dmac = 1; // only its last byte
    std::uint16_t vlan = 0;
    std::uint8_t daddr = 1; // only its last byte
    std::uint8_t protocol = IPPROTO_UDP, port = 1;
    bool is_ipv6 = false;
};

inline Bytes frame_of(FrameFields fields) {
    Bytes frame{2, 0, 0, 0, 0, fields.dmac, 2, 0, 0, 0, 1, 0};
    const auto add = [&](const Bytes& more, std::size_t zeros = 0) {
        frame.insert(frame.end(), more.begin(), more.end());
        frame.resize(frame.size() + zeros);
    };
    if (fields.vlan)
        add({0x81, 0, static_cast<std::uint8_t>(fields.vlan >> 8),
             static_cast<std::uint8_t>(fields.vlan)});
    if (fields.is_ipv6)
        add({0x86, 0xdd, 0x60, 0, 0, 0, 0, 40, fields.protocol, 64}, 31);
    else
        add({0x08, 0, 0x45, 0, 0, 60, 0, 0, 0, 0, 64, fields.protocol}, 9);
    add({fields.daddr, 0, 9, 0, fields.port}, 36);
    return frame;
}

template <typename... Specs>
Owned<ibv_flow> make_flow(const Endpoint& end, ibv_flow_attr attr, Specs... specs) {
    alignas(8) std::uint8_t bytes[256];
    std::size_t size = sizeof(attr);
    ((specs.size = sizeof(specs), std::memcpy(bytes + size, &specs, sizeof(specs)),
      size += sizeof(specs)),
     ...);
    attr.size = size, attr.num_of_specs = sizeof...(specs), attr.port = end.port_num;
    std::memcpy(bytes, &attr, sizeof(attr));
    return own(ibv_create_flow(end.qp.get(), reinterpret_cast<ibv_flow_attr*>(bytes)),
               ibv_destroy_flow, "create_flow");
}

// Every frame of frame_of has this source address.
inline Owned<ibv_flow> take_our_frames(const Endpoint& end) {
    return make_flow(end, {.priority = 1},
                     ibv_flow_spec_eth{IBV_FLOW_SPEC_ETH,
                                       0,
                                       {.src_mac = {2, 0, 0, 0, 1}},
                                       {.src_mac = {255, 255, 255, 255, 255, 255}}});
}

// A raw QP in RTS, with room for 16 frames.
struct RawEnd : Endpoint {
    explicit RawEnd(const std::string& device, std::uint8_t port = 1)
        : Endpoint{device, {.type = IBV_QPT_RAW_PACKET, .port_num = port}} {
        move_to(IBV_QPS_RTR);
        move_to(IBV_QPS_RTS);
        for (int id = 1; id <= 16; ++id)
            post_recv(id, slot * id, slot);
    }

    Bytes send(FrameFields fields) {
        Bytes frame = frame_of(fields);
        std::ranges::copy(frame, memory.begin());
        post_send(IBV_WR_SEND, frame.size(), *this);
        const ibv_wc done = poll_cq();
        EXPECT_TRUE(done.status == IBV_WC_SUCCESS && done.opcode == IBV_WC_SEND);
        return frame;
    }

    Bytes next() {
        const ibv_wc got = poll_cq();
        const auto start = memory.begin() + slot * got.wr_id;
        return {start, start + got.byte_len};
    }

    static constexpr int slot = 200;
};

} // namespace probe
