// SPDX-License-Identifier: GPL-2.0
#include "../../hw/mlx5/port/vfs.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::mlx5;
using planar::test::Session;

namespace {

// Two VFs, of which only the first is enabled.
struct Switchdev : mlx5_core_dev {
    Switchdev() {
        make_ethernet();
        has_roce = false;
        total_vports = 4;
    }

    mlx5_eswitch_rep vf{{.mdev = this, .port_num = 2, .vport = 1}};
    mlx5_eswitch_rep uplink{{.mdev = this, .port_num = 4, .vport = 0xffff, .is_uplink = true}};
};

struct Netdevs final : EventSink {
    void port_event(u32, planar_event) override {}
    void uplink_changed(u32 port_num, net_device* netdev) override { by_port[port_num] = netdev; }
    void active_member_changed(u32, net_device*) override {}

    net_device* by_port[5]{};
};

Result<> to_init(Qp& qp, u32 port_num) {
    return qp.modify(
        {.mask = IB_QP_STATE | IB_QP_PORT, .qp_state = IB_QPS_INIT, .port_num = port_num});
}

Result<> send_through(Switchdev& mdev) {
    const auto session = TRY(Session::open(mdev));
    session->adapter->representors()->load(&mdev.vf);
    const auto cq = TRY(session->make_cq());
    const auto qp = TRY(session->make_raw_qp(*cq));
    TRY(to_init(*qp, 2));
    mdev.spare_the_remaining_steps();
    return {};
}

Result<Box<mlx5_core_dev>> with_two_vfs() {
    auto mdev = TRY(make_box<mlx5_core_dev>());
    mdev->total_vfs = 2;
    mdev->set_cap(CAP_GEN(vport_group_manager), 1);
    return mdev;
}

} // namespace

TEST(mlx5_sriov, each_vport_is_a_raw_port_whose_netdev_comes_with_its_representor) {
    const auto mdev = MUST(make_box<Switchdev>());
    const auto adapter = MUST(Adapter::create(mdev.get()));
    EXPECT_EQ(adapter->identity().ports, 4);
    EXPECT(adapter->facts(4).protocols == raw_packet && adapter->facts(4).gids == 0);
    EXPECT(adapter->statistic_names().empty());
    Netdevs heard;
    adapter->representors()->load(&mdev->uplink);
    adapter->send_events_to(&heard);
    EXPECT(heard.by_port[4] == pmlx_rep_netdev(&mdev->uplink) && !heard.by_port[2]);
    adapter->representors()->load(&mdev->vf);
    EXPECT(heard.by_port[2] == pmlx_rep_netdev(&mdev->vf));
    adapter->representors()->unload(&mdev->vf);
    EXPECT(!heard.by_port[2] && heard.by_port[4]);
    adapter->send_events_to(nullptr);
}

TEST(mlx5_sriov, raw_qp_sends_to_its_own_ports_vport) {
    const auto mdev = MUST(make_box<Switchdev>());
    const auto session = MUST(Session::open(*mdev));
    session->adapter->representors()->load(&mdev->vf);
    session->adapter->representors()->load(&mdev->uplink);
    const auto cq = MUST(session->make_cq());
    const auto qp = MUST(session->make_raw_qp(*cq));
    EXPECT_ERROR(to_init(*qp, 3), Error::invalid);
    MUST(to_init(*qp, 2));
    EXPECT(mdev->last_rep == &mdev->vf && mdev->last_sqn != 0);
    const int with_one_rule = mdev->live_objects;
    MUST(qp->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RESET}));
    MUST(to_init(*qp, 4));
    EXPECT(mdev->last_rep == &mdev->uplink && mdev->live_objects == with_one_rule);
    EXPECT_EQ(MUST(qp->query()).port_num, 4);
}

TEST(mlx5_sriov, every_failure_in_switchdev_unwinds_and_keeps_its_cause) {
    fail_each_step(15, make_box<Switchdev>, send_through);
}

TEST(mlx5_sriov, setting_of_a_vf_is_kept_only_once_firmware_has_it) {
    const auto mdev = MUST(with_two_vfs());
    const auto adapter = MUST(Adapter::create(mdev.get()));
    MUST(set_vf_guid(adapter->fw(), 1, 1, IFLA_VF_IB_NODE_GUID, 7));
    const Reader<LAYOUT(modify_hca_vport_context_in)> sent{mdev->last_command};
    EXPECT_EQ(sent.get(IFC(modify_hca_vport_context_in, vport_number)), 2);
    EXPECT_EQ(sent.get(IFC(modify_hca_vport_context_in, hca_vport_context.node_guid)), 7);
    MUST(set_vf_link_state(adapter->fw(), 1, 1, IFLA_VF_LINK_STATE_AUTO));
    mdev->refused_opcode = MLX5_CMD_OP_MODIFY_HCA_VPORT_CONTEXT;
    EXPECT_ERROR(set_vf_guid(adapter->fw(), 1, 1, IFLA_VF_IB_PORT_GUID, 8), Error::io);
    const pmlx_vf_settings kept = mdev->vfs[1];
    EXPECT(kept.node_guid == 7 && kept.port_guid == 0 && kept.policy == MLX5_POLICY_FOLLOW);
}

TEST(mlx5_sriov, vf_that_does_not_exist_is_refused_before_firmware_is_asked) {
    const auto mdev = MUST(with_two_vfs());
    const auto adapter = MUST(Adapter::create(mdev.get()));
    const Firmware& fw = adapter->fw();
    const u32 before = mdev->commands;
    for (const u32 vf : {2U, 0xffffU, ~0U}) {
        EXPECT_ERROR(vf_settings(fw, vf), Error::invalid);
        EXPECT_ERROR(set_vf_guid(fw, 1, vf, IFLA_VF_IB_PORT_GUID, 1), Error::invalid);
        EXPECT_ERROR(set_vf_link_state(fw, 1, vf, IFLA_VF_LINK_STATE_AUTO), Error::invalid);
        EXPECT_ERROR(query_vf_link_state(fw, 1, vf), Error::invalid);
        EXPECT_ERROR(query_vf_traffic(fw, 1, vf), Error::invalid);
    }
    EXPECT_ERROR(set_vf_link_state(fw, 1, 0, 9), Error::invalid);
    EXPECT_EQ(mdev->commands, before);
}
