// SPDX-License-Identifier: GPL-2.0
// Raw packets from mlx5_0 to mlx5_2, and the flows that choose their receiver.
#include "frames.h"

namespace probe {
namespace {

struct Raw : testing::Test {
    // Frames arrive in order, so one that strayed would be found in the place of the other.
    template <typename... Specs> void splits(FrameFields hit, FrameFields miss, Specs... specs) {
        const auto flow = make_flow(chosen, {}, specs...);
        const Bytes missed = sender.send(miss), matched = sender.send(hit),
                    missed_again = sender.send(miss);
        EXPECT_EQ(chosen.next(), matched);
        EXPECT_EQ(rest.next(), missed);
        EXPECT_EQ(rest.next(), missed_again);
    }

    RawEnd sender{"mlx5_0"}, chosen{"mlx5_2"}, rest{"mlx5_2"};
    Owned<ibv_flow> ours = take_our_frames(rest);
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
    const Bytes frame = sender.send({});
    EXPECT_EQ(chosen.next(), frame);
    EXPECT_EQ(rest.next(), frame);
}

TEST_F(Raw, DefaultFlowGetsWhatNobodyTook) {
    const auto flow = make_flow(chosen, {.type = IBV_FLOW_ATTR_ALL_DEFAULT});
    sender.send({.port = 1});
    ours.reset();
    const Bytes frame = sender.send({.port = 2});
    Bytes got;
    while ((got = chosen.next())[0] & 1) // the hosts' own multicast
        continue;
    EXPECT_EQ(got, frame);
}

TEST_F(Raw, ErrorFlushesAndIsReported) {
    chosen.move_to(IBV_QPS_ERR);
    EXPECT_EQ(chosen.poll_cq().status, IBV_WC_WR_FLUSH_ERR);
    EXPECT_EQ(chosen.query().qp_state, IBV_QPS_ERR);
}

} // namespace probe
