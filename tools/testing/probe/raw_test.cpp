// SPDX-License-Identifier: GPL-2.0
// Raw packets from mlx5_0 to mlx5_2, and the flows that choose their receiver.
#include "endpoint.h"

#include <arpa/inet.h>
#include <cstring>

namespace probe {
namespace {

using Bytes = std::vector<std::uint8_t>;

struct FrameFields {
    std::uint8_t dmac = 1; // only its last byte
    std::uint16_t vlan = 0;
    std::uint8_t daddr = 1; // only its last byte
    std::uint8_t protocol = IPPROTO_UDP, port = 1;
    bool is_ipv6 = false;
};

Bytes frame_of(FrameFields fields) {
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
    attr.size = size, attr.num_of_specs = sizeof...(specs), attr.port = 1;
    std::memcpy(bytes, &attr, sizeof(attr));
    return own(ibv_create_flow(end.qp.get(), reinterpret_cast<ibv_flow_attr*>(bytes)),
               ibv_destroy_flow, "create_flow");
}

struct Raw : testing::Test {
    Raw() {
        for (Endpoint* end : {&sender, &chosen, &rest}) {
            end->move_to(IBV_QPS_RTR);
            end->move_to(IBV_QPS_RTS);
        }
        for (Endpoint* end : {&chosen, &rest})
            for (int id = 0; id < 16; ++id)
                end->post_recv(id, 200 * id, 200);
    }

    Bytes send(FrameFields fields) {
        Bytes frame = frame_of(fields);
        std::ranges::copy(frame, sender.memory.begin());
        sender.post_send(IBV_WR_SEND, frame.size(), sender);
        EXPECT_EQ(sender.poll_cq().status, IBV_WC_SUCCESS);
        return frame;
    }

    static Bytes next(Endpoint& end) {
        const ibv_wc got = end.poll_cq();
        const auto start = end.memory.begin() + 200 * got.wr_id;
        return {start, start + got.byte_len};
    }

    // Frames arrive in order, so one that strayed would be found in the place of the other.
    template <typename... Specs> void splits(FrameFields hit, FrameFields miss, Specs... specs) {
        const auto flow = make_flow(chosen, {}, specs...);
        const Bytes missed = send(miss), matched = send(hit), missed_again = send(miss);
        EXPECT_EQ(next(chosen), matched);
        EXPECT_EQ(next(rest), missed);
        EXPECT_EQ(next(rest), missed_again);
    }

    static constexpr EndpointAttr raw{.type = IBV_QPT_RAW_PACKET};
    Endpoint sender{"mlx5_0", raw}, chosen{"mlx5_2", raw}, rest{"mlx5_2", raw};
    Owned<ibv_flow> ours =
        make_flow(rest, {.priority = 1},
                  ibv_flow_spec_eth{IBV_FLOW_SPEC_ETH,
                                    0,
                                    {.src_mac = {2, 0, 0, 0, 1}},
                                    {.src_mac = {255, 255, 255, 255, 255, 255}}});
};

} // namespace

TEST_F(Raw, EachKindOfMatchPicksItsFrames) {
    using Eth = ibv_flow_spec_eth;
    using Ports = ibv_flow_spec_tcp_udp;
    splits({.dmac = 7}, {},
           Eth{IBV_FLOW_SPEC_ETH,
               0,
               {.dst_mac = {0, 0, 0, 0, 0, 7}},
               {.dst_mac = {0, 0, 0, 0, 0, 255}}});
    splits({.vlan = 0x2064}, {.vlan = 0x2065},
           Eth{IBV_FLOW_SPEC_ETH, 0, {.vlan_tag = htons(0x64)}, {.vlan_tag = htons(0xfff)}});
    splits({.daddr = 7}, {},
           ibv_flow_spec_ipv4{IBV_FLOW_SPEC_IPV4, 0, {.dst_ip = htonl(7)}, {.dst_ip = ~0U}});
    splits({.is_ipv6 = true}, {}, ibv_flow_spec_ipv6{IBV_FLOW_SPEC_IPV6});
    splits({.protocol = IPPROTO_TCP, .port = 7}, {.port = 7},
           ibv_flow_spec_ipv4{IBV_FLOW_SPEC_IPV4},
           Ports{IBV_FLOW_SPEC_TCP, 0, {.dst_port = htons(7)}, {.dst_port = 0xffff}});
    splits({.port = 7}, {.port = 8},
           Ports{IBV_FLOW_SPEC_UDP, 0, {.dst_port = htons(7)}, {.dst_port = 0xffff}});
}

TEST_F(Raw, FlowThatDoesNotTrapLetsTheFrameGoOn) {
    const auto flow = make_flow(chosen, {.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP},
                                ibv_flow_spec_ipv4{IBV_FLOW_SPEC_IPV4});
    const Bytes frame = send({});
    EXPECT_EQ(next(chosen), frame);
    EXPECT_EQ(next(rest), frame);
}

TEST_F(Raw, DefaultFlowGetsWhatNobodyTook) {
    const auto flow = make_flow(chosen, {.type = IBV_FLOW_ATTR_ALL_DEFAULT});
    send({.port = 1});
    ours.reset();
    const Bytes frame = send({.port = 2});
    Bytes got;
    while ((got = next(chosen))[0] & 1) // the hosts' own multicast
        continue;
    EXPECT_EQ(got, frame);
}

TEST_F(Raw, ErrorFlushesAndIsReported) {
    chosen.move_to(IBV_QPS_ERR);
    EXPECT_EQ(chosen.poll_cq().status, IBV_WC_WR_FLUSH_ERR);
    EXPECT_EQ(chosen.query().qp_state, IBV_QPS_ERR);
}

} // namespace probe
