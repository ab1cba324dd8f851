// SPDX-License-Identifier: GPL-2.0
// What an Ethernet function does with a raw QP's frames, beyond passing them on.
#include "frames.h"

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
    Owned<ibv_wq> make_wq(std::uint32_t flags, std::uint64_t first_id) {
        ibv_wq_init_attr attr{.wq_type = IBV_WQT_RQ,
                              .max_wr = 16,
                              .max_sge = 1,
                              .pd = receiver.pd.get(),
                              .cq = receiver.cq.get(),
                              .comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
                              .create_flags = flags};
        auto wq = own(ibv_create_wq(receiver.context.get(), &attr), ibv_destroy_wq, "create_wq");
        ibv_wq_attr ready{.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = IBV_WQS_RDY};
        check(ibv_modify_wq(wq.get(), &ready), "modify_wq");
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
    const auto plain = make_wq(0, 0), stripping = make_wq(IBV_WQ_FLAGS_CVLAN_STRIPPING, 16);
    ibv_wq* wqs[] = {plain.get(), stripping.get()};
    ibv_rwq_ind_table_init_attr table_attr{.log_ind_tbl_size = 1, .ind_tbl = wqs};
    const auto table = own(ibv_create_rwq_ind_table(receiver.context.get(), &table_attr),
                           ibv_destroy_rwq_ind_table, "create_rwq_ind_table");
    // With this key, the lowest bit of the hash is that of the port.
    std::uint8_t key[40]{};
    key[5] = 0x02;
    ibv_qp_init_attr_ex attr{
        .qp_type = IBV_QPT_RAW_PACKET,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
        .pd = receiver.pd.get(),
        .rwq_ind_tbl = table.get(),
        .rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key, IBV_RX_HASH_DST_PORT_UDP}};
    receiver.qp = own(ibv_create_qp_ex(receiver.context.get(), &attr), ibv_destroy_qp, "RSS");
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
    ibv_counters_init_attr none{};
    const auto counters = own(ibv_create_counters(receiver.context.get(), &none),
                              ibv_destroy_counters, "create_counters");
    for (ibv_counter_attach_attr each : {ibv_counter_attach_attr{IBV_COUNTER_BYTES, 0},
                                         ibv_counter_attach_attr{IBV_COUNTER_PACKETS, 1}})
        check(ibv_attach_counters_point_flow(counters.get(), &each, nullptr), "attach");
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
