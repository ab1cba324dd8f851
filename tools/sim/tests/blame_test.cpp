// SPDX-License-Identifier: GPL-2.0
// A command that a program's mistake spoils is refused. Only the kernel's own breaks a rule.
#include "rig.h"

namespace sim::test {
namespace {

struct Blame : Rig {
    Blame() : Rig{0, true} {}

    TestQp programs_qp() {
        return {
            *this,
            ud,
            {{IFC(create_qp_in, qpc.rlky), 0}, {IFC(create_qp_in, qpc.uar_page), programs_uar}}};
    }
    // The status, and the rules that were broken.
    std::string verdict(const Bytes& reply) {
        return std::format("{:#x} {}", reply.at(0), broken());
    }

    u32 programs_uar = create(MLX5_CMD_OP_ALLOC_UAR);
};

} // namespace

TEST_F(Blame, WrongCurrentStateOnTheWayToRts) {
    TestQp programs = programs_qp(), kernels{*this, ud};
    for (const u16 opcode : {MLX5_CMD_OP_RTR2RTS_QP, MLX5_CMD_OP_RTS2RTS_QP,
                             MLX5_CMD_OP_SQERR2RTS_QP, MLX5_CMD_OP_SQD_RTS_QP}) {
        EXPECT_EQ(verdict(programs.modify(opcode)), "0x10 ") << opcode;
        EXPECT_EQ(verdict(kernels.modify(opcode)), "0x10 qp-transition") << opcode;
    }
    programs.start();
    EXPECT_EQ(verdict(programs.modify(MLX5_CMD_OP_RTS2RTS_QP)), "0x0 ");
}

TEST_F(Blame, StepThatNoProgramCanAskForIsTheDrivers) {
    TestQp qp = programs_qp();
    EXPECT_EQ(verdict(qp.modify(MLX5_CMD_OP_INIT2RTR_QP)), "0x10 qp-transition");
}

TEST_F(Blame, WrongCurrentStateOfAnRq) {
    const u32 programs_cq =
        create(MLX5_CMD_OP_CREATE_CQ, {{IFC(create_cq_in, cq_context.uar_page), programs_uar},
                                       {IFC(create_cq_in, cq_context.c_eqn_or_apu_element), eq},
                                       {IFC(create_cq_in, cq_context.dbr_addr), new_page()},
                                       {IFC(create_cq_in, pas[0]), new_page()}});
    const auto claim_ready = [&](u32 with_cq) {
        const u32 number =
            create_nic_queue(MLX5_CMD_OP_CREATE_RQ, {{IFC(create_rq_in, ctx.cqn), with_cq}});
        return verdict(
            run(MLX5_CMD_OP_MODIFY_RQ, {{IFC(modify_rq_in, rqn), number},
                                        {IFC(modify_rq_in, rq_state), MLX5_RQC_STATE_RDY},
                                        {IFC(modify_rq_in, ctx.state), MLX5_RQC_STATE_RDY}}));
    };
    EXPECT_EQ(claim_ready(programs_cq), "0x10 ");
    EXPECT_EQ(claim_ready(cq), "0x10 qp-transition");
}

TEST_F(Blame, UarThatIsFreedBeforeItsQueues) {
    const auto dealloc = [&](u32 number) {
        return verdict(run(MLX5_CMD_OP_DEALLOC_UAR, {{IFC(dealloc_uar_in, uar), number}}));
    };
    const TestQp qp = programs_qp();
    EXPECT_EQ(dealloc(programs_uar), "0x6 ");
    EXPECT_EQ(dealloc(uar), "0x6 object-in-use");
    run(MLX5_CMD_OP_DESTROY_QP, {{IFC(destroy_qp_in, qpn), qp.number}});
    EXPECT_EQ(dealloc(programs_uar), "0x0 ");
    EXPECT_EQ(dealloc(programs_uar), "0x5 unknown-object");
}

} // namespace sim::test
