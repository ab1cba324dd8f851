// SPDX-License-Identifier: GPL-2.0
#include "../../hw/mlx5/port/link.hpp"
#include "../../hw/mlx5/qp/av.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::mlx5;
using planar::test::Session;

namespace {

#define HEADER(member) IFC(fte_match_set_lyr_2_4, member)
using Headers = Reader<LAYOUT(fte_match_set_lyr_2_4)>;

Result<Box<mlx5_core_dev>> ethernet_mdev() {
    auto mdev = TRY(make_box<mlx5_core_dev>());
    mdev->make_ethernet();
    return mdev;
}

Result<Box<Flow>> make_flow(const Session& session, std::span<const pmlx_flow_spec> specs,
                            pmlx_flow_attr request = {}) {
    request.specs = specs.data();
    request.num_of_specs = specs.size();
    return Flow::create(session.fw(), session.adapter->flow_tables(), 7, request);
}

Result<> use_raw_packets(mlx5_core_dev& mdev) {
    const auto session = TRY(Session::open(mdev));
    const auto cq = TRY(session->make_cq());
    const auto qp = TRY(session->make_raw_qp(*cq));
    TRY(qp->modify({.mask = IB_QP_STATE | IB_QP_PORT, .qp_state = IB_QPS_INIT, .port_num = 1}));
    for (const u32 state : {IB_QPS_RTR, IB_QPS_RTS})
        TRY(qp->modify({.mask = IB_QP_STATE, .qp_state = state}));
    TRY(qp->query());
    TRY(make_flow(*session, {}, {.type = IB_FLOW_ATTR_ALL_DEFAULT}));
    mdev.spare_the_remaining_steps();
    return {};
}

} // namespace

TEST(mlx5_ethernet, roce_follows_its_state_and_not_only_the_capability) {
    const auto mdev = MUST(ethernet_mdev());
    mdev->has_roce = false;
    const PortFacts off = MUST(Adapter::create(mdev.get()))->facts(1);
    EXPECT(off.protocols == raw_packet && off.gids == 0 && mdev->roce_enables == 0);
    mdev->has_roce = true;
    const PortFacts on = MUST(Adapter::create(mdev.get()))->facts(1);
    EXPECT(on.protocols == (roce_v1 | roce_v2 | raw_packet) && mdev->roce_enables == 1);
    EXPECT_EQ(on.gids, 256); // of the 1,000 that this firmware has
}

TEST(mlx5_ethernet, every_failure_on_a_bond_unwinds_and_keeps_its_cause) {
    fail_each_step(30, ethernet_mdev, [](mlx5_core_dev& mdev) {
        mdev.lag_ports = 2;
        return use_raw_packets(mdev);
    });
}

TEST(mlx5_ethernet, raw_queue_that_firmware_keeps_keeps_its_memory) {
    for (const u16 opcode : {MLX5_CMD_OP_DESTROY_SQ, MLX5_CMD_OP_DESTROY_RQ}) {
        const auto mdev = MUST(ethernet_mdev());
        const auto session = MUST(Session::open(*mdev));
        const auto cq = MUST(session->make_cq());
        const int before = session->process->pinned();
        mdev->refused_opcode = opcode;
        MUST(session->make_raw_qp(*cq));
        EXPECT_EQ(session->process->pinned(), before + 2); // the CQ shares their records' page
    }
}

TEST(mlx5_ethernet, raw_qp_takes_only_the_flags_that_it_can_honour) {
    const auto mdev = MUST(ethernet_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto cq = MUST(session->make_cq());
    EXPECT(session->make_raw_qp(*cq, IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK));
    EXPECT_ERROR(session->make_raw_qp(*cq, IB_QP_CREATE_CVLAN_STRIPPING), Error::unsupported);
}

TEST(mlx5_ethernet, counters_that_firmware_refuses_or_lacks_are_never_zeros) {
    const auto mdev = MUST(ethernet_mdev());
    mdev->set_cap(CAP_GEN(vport_counters), 0);
    const auto adapter = MUST(Adapter::create(mdev.get()));
    mdev->refused_opcode = MLX5_CMD_OP_ACCESS_REG;
    EXPECT_ERROR(adapter->errors({1, 0}), Error::io);
    EXPECT_ERROR(adapter->traffic({1, 0}), Error::unsupported);
}

TEST(mlx5_ethernet, port_can_be_queried_without_its_qkey_counter) {
    const auto mdev = MUST(ethernet_mdev());
    const auto adapter = MUST(Adapter::create(mdev.get()));
    mdev->refused_opcode = MLX5_CMD_OP_QUERY_NIC_VPORT_CONTEXT;
    EXPECT(adapter->status({1, 0}));
}

TEST(mlx5_ethernet, local_loopback_is_on_while_there_are_two_ucontexts) {
    for (const bool is_ethernet : {false, true}) {
        const auto mdev = MUST(is_ethernet ? ethernet_mdev() : make_box<mlx5_core_dev>());
        const auto session = MUST(Session::open(*mdev));
        EXPECT(!mdev->has_local_lb);
        auto second = MUST(session->alloc_ucontext()), third = MUST(session->alloc_ucontext());
        second = {};
        EXPECT_EQ(mdev->has_local_lb, is_ethernet);
        third = {};
        EXPECT(!mdev->has_local_lb);
    }
}

TEST(mlx5_ethernet, ucontext_that_cannot_have_local_loopback_fails_and_is_not_counted) {
    const auto mdev = MUST(ethernet_mdev());
    const auto session = MUST(Session::open(*mdev));
    mdev->steps_to_failure = 1; // The first step reads the request.
    EXPECT_ERROR(session->alloc_ucontext(), mlx5_core_dev::injected);
    auto second = MUST(session->alloc_ucontext());
    EXPECT(mdev->has_local_lb);
    second = {};
    EXPECT(!mdev->has_local_lb);
}

TEST(mlx5_ethernet, qps_have_an_affinity_on_a_bond_or_over_one_unless_firmware_hashes) {
    for (u32 present = 0; present < 32; ++present) {
        const bool is_bond = present & 1, is_hash = present & 2, can_bypass = present & 4;
        const bool is_owner = present & 8, can_choose = present & 16;
        const auto mdev = MUST(ethernet_mdev());
        mdev->lag_ports = is_bond ? 4 : 0;
        mdev->is_lag_hash = is_hash;
        mdev->is_lacp_owner = is_owner;
        mdev->set_cap(CAP_PORT_SELECTION(port_select_flow_table_bypass), can_bypass);
        mdev->set_cap(CAP_GEN(num_lag_ports), 2);
        mdev->set_cap(CAP_GEN(lag_tx_port_affinity), can_choose);
        const u32 on_bond = is_hash && can_bypass ? 0 : 4, over = !is_owner && can_choose ? 2 : 0;
        EXPECT_EQ(tx_affinity_ports(MUST(Adapter::create(mdev.get()))->fw()),
                  is_bond ? on_bond : over);
    }
}

TEST(mlx5_ethernet, bond_has_a_working_members_rate_and_the_errors_of_all) {
    const auto first = MUST(ethernet_mdev()), second = MUST(ethernet_mdev());
    first->lag_ports = 2;
    first->second_member = second.get();
    const auto adapter = MUST(Adapter::create(first.get()));
    PortStatus status{};
    MUST(query_ethernet_link(adapter->fw(), status));
    EXPECT_EQ(second->commands, 0);
    first->is_txable = false;
    first->commands = 0;
    MUST(query_ethernet_link(adapter->fw(), status));
    EXPECT(first->commands == 0 && second->commands == 1);
    MUST(adapter->errors({1, 0}));
    EXPECT(first->commands == 2 && second->commands == 3);
}

TEST(mlx5_ethernet, flow_specifications_become_one_match) {
    static constexpr pmlx_flow_spec specs[] = {
        {IB_FLOW_SPEC_ETH, {.vlan_tag = 0xa123}, {.vlan_tag = 0xefff}},
        {IB_FLOW_SPEC_IPV6, {.proto = 17, .tos = 0xff}, {.proto = 0xff, .tos = 0xfc}},
        {IB_FLOW_SPEC_UDP, {.dst_port = 53}, {.dst_port = 0xffff}}};
    const auto mdev = MUST(ethernet_mdev());
    const auto session = MUST(Session::open(*mdev));
    MUST(make_flow(*session, specs, {.priority = 3}));
    const Headers value{mdev->last_match.value}, mask{mdev->last_match.criteria};
    EXPECT(value.get(HEADER(first_vid)) == 0x123 && value.get(HEADER(first_prio)) == 5);
    EXPECT(value.get(HEADER(cvlan_tag)) && !mask.get(HEADER(first_cfi)));
    EXPECT(value.get(HEADER(ethertype)) == 0x86dd && value.get(HEADER(udp_dport)) == 53);
    EXPECT(value.get(HEADER(ip_dscp)) == 0x3f && !value.get(HEADER(ip_ecn)));
    EXPECT_EQ(mdev->last_table.prio, 7);
}

TEST(mlx5_ethernet, flow_that_contradicts_itself_or_asks_too_much_is_refused) {
    static constexpr pmlx_flow_spec specs[] = {
        {IB_FLOW_SPEC_TCP},
        {IB_FLOW_SPEC_UDP},
        {IB_FLOW_SPEC_ETH, {.ether_type = 0x0806}, {.ether_type = 0xffff}},
        {IB_FLOW_SPEC_IPV4},
        {IB_FLOW_SPEC_IPV4, {}, {.ttl = 1}},
        {0x50},
        {IB_FLOW_SPEC_ACTION_TAG, {}, {}, 1 << 24}};
    const auto mdev = MUST(ethernet_mdev());
    const auto session = MUST(Session::open(*mdev));
    EXPECT_ERROR(make_flow(*session, {&specs[0], 2}), Error::invalid);
    EXPECT_ERROR(make_flow(*session, {&specs[2], 2}), Error::invalid);
    EXPECT_ERROR(make_flow(*session, {&specs[4], 1}), Error::unsupported);
    EXPECT_ERROR(make_flow(*session, {&specs[5], 1}), Error::unsupported);
    EXPECT_ERROR(make_flow(*session, {&specs[6], 1}), Error::invalid);
    EXPECT_ERROR(make_flow(*session, {}, {.type = 4}), Error::unsupported);
    EXPECT_ERROR(make_flow(*session, {}, {.priority = 16}), Error::no_memory);
}

TEST(mlx5_ethernet, flow_table_lasts_as_long_as_its_flows) {
    const auto mdev = MUST(ethernet_mdev());
    const auto session = MUST(Session::open(*mdev));
    const int before = mdev->live_objects;
    auto first = MUST(make_flow(*session, {})), second = MUST(make_flow(*session, {}));
    EXPECT_EQ(mdev->live_objects, before + 3);
    first = {};
    EXPECT_EQ(mdev->live_objects, before + 2);
    second = {};
    EXPECT_EQ(mdev->live_objects, before);
}

TEST(mlx5_ethernet, both_ends_of_a_connection_choose_one_udp_port) {
    const auto mdev = MUST(ethernet_mdev());
    const Firmware fw{mdev.get()};
    const auto port = [&](u32 own, u32 remote) {
        u32 path[bytes_of<LAYOUT(ads)> / 4]{};
        Result<> outcome;
        EXPECT(set_ads(fw, {.has_grh = true, .is_roce = true, .is_roce_v2 = true}, own, remote,
                       {path, outcome}));
        return Reader<LAYOUT(ads)>{path}.get(IFC(ads, udp_sport));
    };
    test::Random random{6};
    for (int round = 0; round < 100; ++round) {
        const u32 one = random.below(1 << 24), other = random.below(1 << 24);
        REQUIRE(port(one, other) == port(other, one) && port(one, other) >= 0xc000);
    }
}
