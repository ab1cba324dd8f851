// SPDX-License-Identifier: GPL-2.0
// Work queues, RSS, rate limits and the counters of flows.
#include "../../hw/mlx5/qp/rss.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::mlx5;
using planar::test::Session;

namespace {

Result<Box<mlx5_core_dev>> rss_mdev() {
    auto mdev = TRY(make_box<mlx5_core_dev>());
    mdev->make_ethernet();
    mdev->set_cap(CAP_GEN(log_max_wq_sz), 4);
    mdev->set_cap(CAP_GEN(log_max_rqt_size), 1);
    mdev->set_cap(CAP_GEN(qos), 1);
    mdev->set_cap(CAP_QOS(packet_pacing), 1);
    mdev->set_cap(CAP_QOS(packet_pacing_max_rate), 1000);
    return mdev;
}

Result<Box<Wq>> make_wq(const Session& session, Cq& cq, u32 wqes = 4, u32 shift = 4) {
    return Wq::create(session.adapter->qp_resources(),
                      {.wq_type = IB_WQT_RQ,
                       .pd = session.pd.get(),
                       .cq = &cq,
                       .udata = &session.process->asks(
                           mlx5_ib_create_wq{.rq_wqe_count = wqes, .rq_wqe_shift = shift})});
}

[[gnu::noinline]] Result<> spread(const Session& session, u64 fields) {
    const auto cq = TRY(session.make_cq());
    const auto first = TRY(make_wq(session, *cq)), second = TRY(make_wq(session, *cq));
    TRY(first->modify({.wq_state = IB_WQS_RDY, .udata = &session.process->asks()}));
    pmlx_wq* const wqs[] = {first.get(), second.get()};
    const auto rqt =
        TRY(Rqt::create(session.fw(), 1, static_cast<const void*>(wqs), session.process->asks()));
    const mlx5_ib_create_qp_rss own{.rx_hash_fields_mask = fields,
                                    .rx_hash_function = MLX5_RX_HASH_FUNC_TOEPLITZ,
                                    .rx_key_len = 40};
    TRY(Qp::create(session.adapter->qp_resources(), {.qp_type = IB_QPT_RAW_PACKET,
                                                     .pd = session.pd.get(),
                                                     .rwq_ind_tbl = rqt.get(),
                                                     .udata = &session.process->asks(own)}));
    return {};
}

Result<Box<Flow>> count_into(const Session& session, FlowCounters& counters,
                             std::span<const mlx5_ib_flow_counters_desc> places) {
    const struct {
        u64 sets = 1, address, count;
    } ucmd{.address = std::bit_cast<u64>(places.data()), .count = places.size()};
    const pmlx_flow_spec spec{.type = IB_FLOW_SPEC_ACTION_COUNT, .counters = &counters};
    return Flow::create(session.fw(), session.adapter->flow_tables(), 7,
                        {.num_of_specs = 1, .specs = &spec}, nullptr, &session.process->asks(ucmd));
}

Result<Box<Qp>> raw_qp_in_rtr(const Session& session, Cq& cq) {
    auto qp = TRY(session.make_raw_qp(cq));
    TRY(qp->modify({.mask = IB_QP_STATE | IB_QP_PORT, .qp_state = IB_QPS_INIT, .port_num = 1}));
    TRY(qp->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTR}));
    return qp;
}

Result<> limit(Qp& qp, u32 kbps) {
    return qp.modify(
        {.mask = IB_QP_STATE | IB_QP_RATE_LIMIT, .qp_state = IB_QPS_RTS, .rate_limit = kbps});
}

constexpr mlx5_ib_flow_counters_desc bytes_then_packets[] = {{IB_COUNTER_PACKETS, 1},
                                                             {IB_COUNTER_BYTES, 0}};

} // namespace

TEST(mlx5_rss, every_failure_of_rss_unwinds_and_keeps_its_cause) {
    fail_each_step(30, rss_mdev, [](mlx5_core_dev& mdev) -> Result<> {
        const auto session = TRY(Session::open(mdev));
        TRY(spread(*session, MLX5_RX_HASH_SRC_IPV4));
        const auto counters = TRY(make_box<FlowCounters>());
        TRY(count_into(*session, *counters, bytes_then_packets));
        mdev.spare_the_remaining_steps();
        return {};
    });
}

TEST(mlx5_rss, tir_hashes_one_version_of_ip_and_one_transport) {
    const auto mdev = MUST(rss_mdev());
    const auto session = MUST(Session::open(*mdev));
    mdev->awaited_opcode = MLX5_CMD_OP_CREATE_TIR;
    MUST(spread(*session, MLX5_RX_HASH_DST_IPV6 | MLX5_RX_HASH_SRC_PORT_UDP));
    const auto selector = Reader<LAYOUT(create_tir_in)>{mdev->awaited}.at(
        IFC(create_tir_in, ctx.rx_hash_field_selector_outer));
    EXPECT_EQ(selector.get(IFC(rx_hash_field_select, selected_fields)), 0b0110);
    EXPECT(selector.get(IFC(rx_hash_field_select, l3_prot_type)) &&
           selector.get(IFC(rx_hash_field_select, l4_prot_type)));
    EXPECT_ERROR(spread(*session, MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_DST_IPV6), Error::invalid);
    EXPECT_ERROR(spread(*session, 0), Error::invalid);
    EXPECT_ERROR(spread(*session, u64{1} << 31), Error::unsupported);
}

TEST(mlx5_rss, size_of_a_wq_is_checked) {
    const auto mdev = MUST(rss_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto cq = MUST(session->make_cq());
    for (const u32 wqes : {0U, 3U, 32U, 1U << 31})
        EXPECT_ERROR(make_wq(*session, *cq, wqes), Error::invalid);
    for (const u32 shift : {3U, 8U, 36U})
        EXPECT_ERROR(make_wq(*session, *cq, 4, shift), Error::invalid);
}

TEST(mlx5_rss, table_is_no_larger_than_firmware_allows) {
    const auto mdev = MUST(rss_mdev());
    mdev->set_cap(CAP_GEN(log_max_rqt_size), 0);
    const auto session = MUST(Session::open(*mdev));
    EXPECT_ERROR(spread(*session, MLX5_RX_HASH_SRC_IPV4), Error::invalid);
}

TEST(mlx5_rss, counters_go_where_the_first_flow_says) {
    const auto mdev = MUST(rss_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto counters = MUST(make_box<FlowCounters>());
    u64 values[2]{};
    EXPECT_ERROR(counters->read(values), Error::invalid);
    EXPECT_ERROR(count_into(*session, *counters, {}), Error::invalid);
    const auto flow = MUST(count_into(*session, *counters, bytes_then_packets));
    EXPECT(mdev->last_act.counter);
    MUST(counters->read(values));
    EXPECT(values[0] == 200 && values[1] == 3);
    EXPECT_ERROR(counters->read({values, 1}), Error::invalid);
    EXPECT_ERROR(count_into(*session, *counters, bytes_then_packets), Error::invalid);
}

TEST(mlx5_rss, matched_flow_needs_a_privilege_and_one_fate) {
    constexpr u32 drop = MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DROP, multicast_prio = 32;
    static constexpr u8 group_mac[9]{0, 0, 0, 0, 0, 0, 0, 0, 1};
    const auto mdev = MUST(rss_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto matcher = MUST(FlowMatcher::create(
        {.priority = 2, .criteria_enable = 1, .mask = group_mac, .mask_size = sizeof(group_mac)}));
    pmlx_matched_flow_attr attr{.matcher = matcher.get(), .value = group_mac, .value_size = 1};
    const auto create = [&](std::optional<u32> tirn, u32 flags) {
        attr.flags = flags;
        return Flow::create_matched(session->fw(), session->adapter->flow_tables(), tirn, attr);
    };
    EXPECT_ERROR(create(7, 0), Error::not_permitted);
    attr.has_cap_net_raw = true;
    EXPECT_ERROR(create({}, 0), Error::invalid);
    EXPECT_ERROR(create(7, drop), Error::invalid);
    MUST(create(7, 0));
    EXPECT(mdev->last_act.tirn == 7 && mdev->last_table.prio == 5);
    attr.value_size = sizeof(group_mac);
    MUST(create({}, drop));
    EXPECT(mdev->last_act.drop && mdev->last_table.prio == multicast_prio);

    const auto longer = MUST(Array<u8>::create(bytes_of<LAYOUT(fte_match_param)> + 1));
    EXPECT(FlowMatcher::read_param(&longer[0], longer.size()));
    longer[longer.size() - 1] = 1;
    EXPECT_ERROR(FlowMatcher::read_param(&longer[0], longer.size()), Error::unsupported);
}

TEST(mlx5_rss, sq_keeps_its_rate_if_firmware_refuses_the_next) {
    const auto mdev = MUST(rss_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto cq = MUST(session->make_cq());
    const auto qp = MUST(raw_qp_in_rtr(*session, *cq));
    const int unlimited = mdev->live_objects;
    MUST(limit(*qp, 500));
    mdev->refused_opcode = MLX5_CMD_OP_MODIFY_SQ;
    EXPECT_ERROR(limit(*qp, 600), Error::io);
    EXPECT_EQ(mdev->live_objects, unlimited + 1);
    mdev->refused_opcode = 0;
    MUST(limit(*qp, 0));
    EXPECT_EQ(mdev->live_objects, unlimited);
}

TEST(mlx5_rss, rate_limit_needs_packet_pacing_and_lies_within_its_range) {
    for (const bool has_pacing : {false, true}) {
        const auto mdev = MUST(rss_mdev());
        mdev->set_cap(CAP_QOS(packet_pacing), has_pacing);
        const auto session = MUST(Session::open(*mdev));
        const auto cq = MUST(session->make_cq());
        const auto qp = MUST(raw_qp_in_rtr(*session, *cq));
        EXPECT_ERROR(limit(*qp, 1001), has_pacing ? Error::invalid : Error::unsupported);
    }
}
