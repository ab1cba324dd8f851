// SPDX-License-Identifier: GPL-2.0
// What an Ethernet function does with a raw QP's frames, beyond passing them on.
#include "frames.h"
#include "offloads.h"

namespace probe {
namespace {

struct Offloads : testing::Test {
    // Returns the next frame of frame_of, among whatever else the hosts send.
    static Bytes next_of_ours(RawEnd& end) {
        Bytes got;
        while ((got = end.next())[10] != 1 || got[6] != 2)
            continue;
        return got;
    }
    Owned<ibv_wq> filled_wq(std::uint32_t flags, std::uint64_t first_id) {
        auto wq = make_wq(receiver.pd.get(), receiver.cq.get(), flags);
        for (std::uint64_t id = first_id; id < first_id + 16; ++id) {
            ibv_sge sge = receiver.sge(RawEnd::slot * id, RawEnd::slot);
            ibv_recv_wr wr{.wr_id = id, .sg_list = &sge, .num_sge = 1}, *bad_wr = nullptr;
            check(ibv_post_wq_recv(wq.get(), &wr, &bad_wr), "post_wq_recv");
        }
        return wq;
    }

    RawEnd sender{"mlx5_0"}, receiver{"mlx5_2"};
};

constexpr ibv_flow_spec_tcp_udp to_port_7{
    IBV_FLOW_SPEC_UDP, 0, {.dst_port = 0x700}, {.dst_port = 0xffff}};

} // namespace

TEST_F(Offloads, RssKeepsAStreamOnOneWqAndOnlyThatWqStripsVlans) {
    const auto plain = filled_wq(0, 0), stripping = filled_wq(IBV_WQ_FLAGS_CVLAN_STRIPPING, 16);
    const auto table = make_table({plain.get(), stripping.get()});
    receiver.qp = make_rss(receiver.pd.get(), table.get());
    auto flow = take_our_frames(receiver);
    for (const std::uint8_t port : {1, 2, 4, 7, 1}) {
        const std::size_t sent = sender.send({.vlan = 5, .port = port}).size();
        const ibv_wc got = receiver.poll_cq();
        EXPECT_EQ(got.wr_id / 16, port % 2);
        EXPECT_EQ(got.byte_len, sent - (port % 2 ? 4 : 0));
    }
    flow.reset();
    receiver.qp.reset();
}

TEST_F(Offloads, SnifferGetsACopyInEachDirection) {
    RawEnd near_sniffer{"mlx5_0"}, far_sniffer{"mlx5_2"};
    const auto flow = take_our_frames(receiver),
               leaving = make_flow(near_sniffer, {.type = IBV_FLOW_ATTR_SNIFFER}),
               arriving = make_flow(far_sniffer, {.type = IBV_FLOW_ATTR_SNIFFER});
    const Bytes frame = sender.send({});
    for (RawEnd* end : {&receiver, &near_sniffer, &far_sniffer})
        EXPECT_EQ(next_of_ours(*end), frame);
}

TEST_F(Offloads, EgressFlowDropsWhatItMatches) {
    const auto flow = take_our_frames(receiver),
               dropping = make_flow(sender, {.flags = IBV_FLOW_ATTR_FLAGS_EGRESS}, to_port_7,
                                    ibv_flow_spec_action_drop{IBV_FLOW_SPEC_ACTION_DROP});
    sender.send({.port = 7});
    const Bytes frame = sender.send({.port = 8});
    EXPECT_EQ(receiver.next(), frame);
}

TEST_F(Offloads, CountersCountWhatTheirFlowMatches) {
    const auto counters =
        make_counters(receiver.context.get(), {IBV_COUNTER_BYTES, IBV_COUNTER_PACKETS});
    const auto flow =
        make_flow(receiver, {}, to_port_7,
                  ibv_flow_spec_counter_action{IBV_FLOW_SPEC_ACTION_COUNT, 0, counters.get()});
    for (const std::uint8_t port : {7, 8, 7})
        sender.send({.port = port});
    const std::size_t bytes = receiver.next().size() + receiver.next().size();
    std::uint64_t values[2]{};
    check(ibv_read_counters(counters.get(), values, 2, 0), "read_counters");
    EXPECT_EQ(values[0], bytes + 8); // Each frame has its FCS.
    EXPECT_EQ(values[1], 2);
}

TEST_F(Offloads, RateIsLimitedWithinTheDevicesRange) {
    ibv_device_attr_ex device{};
    check(ibv_query_device_ex(sender.context.get(), nullptr, &device), "query_device");
    const auto limit = [&](std::uint32_t kbps) {
        ibv_qp_rate_limit_attr attr{.rate_limit = kbps};
        return ibv_modify_qp_rate_limit(sender.qp.get(), &attr);
    };
    const auto flow = take_our_frames(receiver);
    EXPECT_EQ(limit(device.packet_pacing_caps.qp_rate_limit_max + 1), EINVAL);
    for (const std::uint32_t kbps : {device.packet_pacing_caps.qp_rate_limit_max, 100'000U, 0U}) {
        EXPECT_EQ(limit(kbps), 0);
        const Bytes frame = sender.send({});
        EXPECT_EQ(receiver.next(), frame);
    }
}

// A slow host only makes it later.
TEST_F(Offloads, LimitedQpTakesItsTime) {
    constexpr std::uint32_t kbps = 10, frames = 8;
    const std::size_t size = frame_of({}).size();
    ibv_qp_rate_limit_attr attr{.rate_limit = kbps, .max_burst_sz = 1};
    check(ibv_modify_qp_rate_limit(sender.qp.get(), &attr), "rate limit");
    const auto started = std::chrono::steady_clock::now();
    for (std::uint32_t sent = 0; sent <= frames; ++sent)
        sender.send({});
    EXPECT_GE(std::chrono::steady_clock::now() - started,
              std::chrono::milliseconds{8 * (frames * size - 1) / kbps});
}

TEST_F(Offloads, LargeSendIsCutIntoSegments) {
    constexpr std::uint16_t header_size = 54, mss = 100;
    ibv_qp_init_attr_ex attr{.send_cq = sender.cq.get(),
                             .recv_cq = sender.cq.get(),
                             .cap = {4, 0, 1},
                             .qp_type = IBV_QPT_RAW_PACKET,
                             .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_MAX_TSO_HEADER,
                             .pd = sender.pd.get(),
                             .max_tso_header = header_size};
    sender.qp = own(ibv_create_qp_ex(sender.context.get(), &attr), ibv_destroy_qp, "create_qp");
    ibv_qp_attr init{.qp_state = IBV_QPS_INIT, .port_num = 1};
    check(ibv_modify_qp(sender.qp.get(), &init, IBV_QP_STATE | IBV_QP_PORT), "to INIT");
    sender.move_to(IBV_QPS_RTR);
    sender.move_to(IBV_QPS_RTS);
    const auto flow = take_our_frames(receiver);
    Bytes header = frame_of({.protocol = IPPROTO_TCP});
    header[46] = 0x50; // TCP's data offset
    sender.post_send(IBV_WR_TSO, 2 * mss + 30, sender, [&](ibv_send_wr& wr) {
        wr.send_flags |= IBV_SEND_IP_CSUM;
        wr.tso = {header.data(), header_size, mss};
    });
    EXPECT_EQ(sender.poll_cq().status, IBV_WC_SUCCESS);
    for (const int payload : {100, 100, 30})
        EXPECT_EQ(receiver.next().size(), header_size + payload);
}

} // namespace probe
