// SPDX-License-Identifier: GPL-2.0
// The hardware sriov in switchdev mode: mlx5_2 and mlx5_3 are VFs, and mlx5_1 is on the wire.
#include "frames.h"

namespace probe {
namespace {

constexpr std::uint8_t first_vf = 2, second_vf = 3, absent_vf = 4, uplink = 6;

struct Side : RawEnd {
    using RawEnd::RawEnd;
    Owned<ibv_flow> flow = take_our_frames(*this);
};

// Frames arrive in order, so one that strayed would be found in the place of a later one.
struct Representors : testing::Test {
    Side ports[3]{Side{"mlx5_0", first_vf}, Side{"mlx5_0", second_vf}, Side{"mlx5_0", uplink}};
    Side beyond[3]{Side{"mlx5_2"}, Side{"mlx5_3"}, Side{"mlx5_1"}};

    static void each_reaches_only_its_own(Side (&from)[3], Side (&to)[3]) {
        for (std::uint8_t turn = 0; turn < 6; ++turn) {
            const Bytes frame = from[turn % 3].send({.port = turn});
            EXPECT_EQ(to[turn % 3].next(), frame) << "turn " << int{turn};
        }
    }
};

} // namespace

TEST_F(Representors, FrameOfAVportReachesItsPortAlone) { each_reaches_only_its_own(beyond, ports); }

TEST_F(Representors, FrameOfAPortReachesItsVportAlone) { each_reaches_only_its_own(ports, beyond); }

TEST_F(Representors, PortOfAVfThatIsNotEnabledTakesNoQp) {
    EXPECT_THROW((RawEnd{"mlx5_0", absent_vf}), std::system_error);
}

TEST_F(Representors, QpMovesToAnotherPortThroughReset) {
    RawEnd mover{"mlx5_0", first_vf};
    mover.move_to(IBV_QPS_RESET);
    ibv_qp_attr attr{.qp_state = IBV_QPS_INIT, .port_num = second_vf};
    ASSERT_EQ(ibv_modify_qp(mover.qp.get(), &attr, IBV_QP_STATE | IBV_QP_PORT), 0);
    mover.move_to(IBV_QPS_RTR);
    mover.move_to(IBV_QPS_RTS);
    const Bytes moved = mover.send({.port = 1}), later = ports[0].send({.port = 2});
    EXPECT_EQ(beyond[1].next(), moved);
    EXPECT_EQ(beyond[0].next(), later);
}

} // namespace probe
