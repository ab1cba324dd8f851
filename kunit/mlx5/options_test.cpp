// SPDX-License-Identifier: GPL-2.0
// What a process may ask of its CQs and QPs, where firmware has the capability.
#include "../../hw/mlx5/identity.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::test;

namespace {

constexpr u32 ece_word = 20, ece_reply_word = 12;

Reader<LAYOUT(cqc)> cqc_of(const mlx5_core_dev& mdev) {
    return Reader<LAYOUT(create_cq_in)>{mdev.last_command}.at(IFC(create_cq_in, cq_context));
}

[[gnu::noinline]] Result<Box<Cq>> make_cq(const Session& session, mlx5_ib_create_cq ucmd) {
    return Cq::create(session.fw(), {.cqe = 7,
                                     .udata = &session.process->asks(ucmd),
                                     .has_uar_index = true,
                                     .uar_index = session.uar.index});
}

[[gnu::noinline]] Result<Box<Qp>> make_qp(const Session& session, Cq& cq, u32 flags, u32 ece = 0,
                                          u32 create_flags = 0) {
    const mlx5_ib_create_qp ucmd{.sq_wqe_count = 4,
                                 .flags = MLX5_QP_FLAG_UAR_PAGE_INDEX | flags,
                                 .bfreg_index = session.uar.index,
                                 .ece_options = ece};
    return Qp::create(session.adapter->qp_resources(), {.qp_type = IB_QPT_RC,
                                                        .create_flags = create_flags,
                                                        .pd = session.pd.get(),
                                                        .send_cq = &cq,
                                                        .recv_cq = &cq,
                                                        .sq_sig_all = true,
                                                        .udata = &session.process->asks(ucmd)});
}

[[gnu::noinline]] Result<> to_init(const Session& session, Qp& qp, mlx5_ib_modify_qp ucmd) {
    return qp.modify({.mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
                      .qp_state = IB_QPS_INIT,
                      .port_num = 1,
                      .udata = &session.process->asks(ucmd)});
}

} // namespace

TEST(mlx5_options, ucontext_tells_of_ece_the_null_region_and_real_time) {
    constexpr u32 all = MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_ECE |
                        MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY |
                        MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_REAL_TIME_TS;
    for (const bool has_them : {false, true}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN(ece_support), has_them);
        mdev->set_cap(CAP_GEN(dump_fill_mkey), has_them);
        mdev->set_cap(CAP_GEN(sq_ts_format), 2);
        mdev->set_cap(CAP_GEN(rq_ts_format), 1);
        mdev->set_cap(CAP_ROCE(qp_ts_format), has_them ? 2 : 0);
        mdev->answer = {MLX5_CMD_OP_QUERY_SPECIAL_CONTEXTS, 8, 0x700};
        const auto session = MUST(Session::open(*mdev));
        const auto& resp = session->process->response<mlx5_ib_alloc_ucontext_resp>();
        EXPECT_EQ(resp.comp_mask & all, has_them ? all : 0);
        EXPECT_EQ(resp.dump_fill_mkey, has_them ? 0x700 : 0);
    }
}

TEST(mlx5_options, ece_goes_to_firmware_and_its_answer_comes_back) {
    for (const bool has_ece : {false, true}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN(ece_support), has_ece);
        const auto session = MUST(Session::open(*mdev));
        const auto cq = MUST(session->make_cq());
        mdev->answer = {MLX5_CMD_OP_CREATE_QP, ece_reply_word, 0x30};
        const auto qp = MUST(make_qp(*session, *cq, 0, 0x11));
        EXPECT_EQ(mdev->last_word(ece_word), has_ece ? 0x11 : 0);
        EXPECT_EQ(session->process->response<mlx5_ib_create_qp_resp>().ece_options,
                  has_ece ? 0x30 : 0);
        mdev->answer = {MLX5_CMD_OP_RST2INIT_QP, ece_reply_word, 0x20};
        MUST(to_init(*session, *qp, {.ece_options = 0x22}));
        EXPECT_EQ(mdev->last_word(ece_word), has_ece ? 0x22 : 0);
        EXPECT_EQ(session->process->response<mlx5_ib_modify_qp_resp>().ece_options,
                  has_ece ? 0x20 : 0);
        EXPECT_ERROR(to_init(*session, *qp, {.comp_mask = 1}), Error::unsupported);
    }
}

TEST(mlx5_options, cqes_are_compressed_and_padded_only_as_firmware_can) {
    constexpr u8 csum = MLX5_IB_CQE_RES_FORMAT_CSUM, stridx = MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX;
    constexpr u16 padded = MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD;
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto create = [&](u32 size, u8 format, u16 flags = 0) -> Result<> {
        mdev->awaited_opcode = MLX5_CMD_OP_CREATE_CQ;
        TRY(make_cq(*session, {.cqe_size = size,
                               .cqe_comp_en = format != 0,
                               .cqe_comp_res_format = format,
                               .flags = flags}));
        return {};
    };
    const auto cqc = Reader<LAYOUT(create_cq_in)>{mdev->awaited}.at(IFC(create_cq_in, cq_context));
    EXPECT_ERROR(create(64, csum), Error::unsupported);
    EXPECT_ERROR(create(128, 0, padded), Error::unsupported);
    mdev->set_cap(CAP_GEN(cqe_compression), 1);
    mdev->set_cap(CAP_GEN(cqe_128_always), 1);
    EXPECT(create(64, csum) && cqc.get(IFC(cqc, cqe_comp_en)) &&
           cqc.get(IFC(cqc, mini_cqe_res_format)) == 1);
    EXPECT(create(128, 0, padded) && cqc.get(IFC(cqc, cqe_sz)) == 2 &&
           !cqc.get(IFC(cqc, cqe_comp_en)));
    EXPECT_ERROR(create(128, csum), Error::unsupported);
    EXPECT_ERROR(create(64, stridx), Error::unsupported);
    EXPECT_ERROR(create(64, 3), Error::invalid);
    EXPECT_ERROR(create(64, 0, padded), Error::unsupported);
}

TEST(mlx5_options, query_device_tells_of_them) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    mdev->set_cap(CAP_GEN(cqe_compression), 1);
    mdev->set_cap(CAP_GEN(cqe_compression_max_num), 64);
    mdev->set_cap(CAP_GEN(cqe_128_always), 1);
    const auto session = MUST(Session::open(*mdev));
    MUST(answer_query_device(session->fw(), session->process->asks()));
    const auto& resp = session->process->response<mlx5_ib_query_device_resp>();
    EXPECT(resp.max_num == 64 && resp.supported_format == 3 && resp.flags == (2 | 8));
    EXPECT_EQ(resp.response_length, sizeof(resp));
}

TEST(mlx5_options, moderation_reaches_only_a_cq_that_exists) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto cq = MUST(session->make_cq());
    EXPECT_ERROR(cq->moderate(16, 32), Error::unsupported);
    mdev->set_cap(CAP_GEN(cq_moderation), 1);
    EXPECT_ERROR(cq->moderate(16, 4096), Error::invalid);
    MUST(cq->moderate(16, 32));
    EXPECT(mdev->last_word(8) == cq->cqn() && mdev->last_word(12) == 3);
    EXPECT(cqc_of(*mdev).get(IFC(cqc, cq_max_count)) == 16 &&
           cqc_of(*mdev).get(IFC(cqc, cq_period)) == 32);
    cq->pre_destroy();
    EXPECT_ERROR(cq->moderate(16, 32), Error::invalid);
}

TEST(mlx5_options, wide_cqes_take_twice_the_data) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    mdev->set_cap(CAP_GEN(sctr_data_cqe), 1);
    const auto session = MUST(Session::open(*mdev));
    for (const u32 size : {64, 128}) {
        const auto cq = MUST(make_cq(*session, {.cqe_size = size}));
        const auto qp = MUST(make_qp(*session, *cq, MLX5_QP_FLAG_SCATTER_CQE));
        EXPECT_EQ(qpc_of(mdev->last_command).get(IFC(qpc, cs_res)), size / 64);
        EXPECT_EQ(qpc_of(mdev->last_command).get(IFC(qpc, cs_req)), size / 64 * 0x11);
    }
}

TEST(mlx5_options, real_time_and_end_padding_need_their_capabilities) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto plain = MUST(session->make_cq());
    const auto timed =
        MUST(make_cq(*session, {.cqe_size = 64, .flags = MLX5_IB_CREATE_CQ_FLAGS_REAL_TIME_TS}));
    EXPECT_ERROR(make_qp(*session, *timed, 0), Error::unsupported);
    EXPECT_ERROR(make_qp(*session, *plain, 0, 0, IB_QP_CREATE_PCI_WRITE_END_PADDING),
                 Error::unsupported);
    mdev->set_cap(CAP_GEN(sq_ts_format), 2);
    mdev->set_cap(CAP_GEN(end_pad), 1);
    const auto qp = MUST(make_qp(*session, *timed, 0, 0, IB_QP_CREATE_PCI_WRITE_END_PADDING));
    EXPECT_EQ(qpc_of(mdev->last_command).get(IFC(qpc, ts_format)), 2);
    EXPECT_EQ(qpc_of(mdev->last_command).get(IFC(qpc, end_padding_mode)), 1);
}
