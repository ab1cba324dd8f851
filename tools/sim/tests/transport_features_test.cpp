// SPDX-License-Identifier: GPL-2.0
// A feature is accepted with its capability, and refused without.
#include "loopback.h"

namespace sim::test {
namespace {

struct TransportFeatures : Loopback {
    explicit TransportFeatures(bool is_ethernet = false) : Loopback{is_ethernet} {}

    template <typename Use> void expect_to_need(Field capability, Use use) {
        const u64 offered = function->vhca().capability(capability);
        use();
        EXPECT_EQ(broken(), "") << capability.offset;
        set_capability(capability, 0);
        use();
        EXPECT_EQ(broken(), "bad-field") << capability.offset;
        set_capability(capability, offered);
    }
    // The values of ts_format that `create` is not refused for.
    template <typename Create> std::string formats(Create create) {
        std::string accepted;
        for (u64 format = 0; format < 4; ++format) {
            create(format);
            accepted += broken().empty() ? std::to_string(format) : "";
        }
        return accepted;
    }
    std::string qp_formats() {
        return formats([&](u64 format) { TestQp{*this, ud, {{QPC(ts_format), format}}}; });
    }
};

struct EthernetFeatures : TransportFeatures {
    EthernetFeatures() : TransportFeatures{true} {}
};

} // namespace

TEST_F(TransportFeatures, OfQps) {
    const std::tuple<Field, u8, Field, u64> cases[] = {
        {CAP(set_deth_sqpn), ud, QPC(deth_sqpn), 1},
        {CAP(end_pad), ud, QPC(end_padding_mode), 1},
        {CAP(block_lb_mc), ud, QPC(block_lb_mc), 1},
        {CAP(sctr_data_cqe), rc, QPC(cs_res), 1},
        {CAP(sctr_data_cqe), rc, QPC(cs_req), 0x11},
        {CAP(ece_support), rc, IFC(create_qp_in, ece), 1 << 28}};
    for (const auto& [capability, type, field, value] : cases)
        expect_to_need(capability, [&] { TestQp{*this, type, {{field, value}}}; });
    set_capability(CAP(wq_signature), 0);
    EXPECT_EQ((TestQp{*this, rc, {{QPC(wq_signature), 1}}}.number), 0);
}

TEST_F(TransportFeatures, OfCqs) {
    const std::pair<Field, Values> cases[] = {
        {CAP(cqe_128_always), {{CQC(cqe_sz), 2}}},
        {CAP(cqe_compression), {{CQC(cqe_comp_en), 1}}},
        {CAP(cqe_compression_128), {{CQC(cqe_comp_en), 1}, {CQC(cqe_sz), 1}}},
        {CAP(cq_period_start_from_cqe), {{CQC(cq_period_mode), 1}}}};
    for (const auto& [capability, values] : cases)
        expect_to_need(capability,
                       [&] { create_cq(local, values + Values{{CQC(log_cq_size), 4}}); });
}

TEST_F(TransportFeatures, OfMkeys) {
    expect_to_need(CAP(fixed_buffer_size), [&] { create_mkey({{MKC(access_mode_1_0), 3}}); });
    expect_to_need(CAP(relaxed_ordering_write),
                   [&] { create_mkey({{MKC(relaxed_ordering_write), 1}}); });
    set_capability(CAP(relaxed_ordering_read), 0);
    expect_to_need(CAP(relaxed_ordering_read_pci_enabled),
                   [&] { create_mkey({{MKC(relaxed_ordering_read), 1}}); });
}

TEST_F(TransportFeatures, EceIsAgreedInItsFirstVersionWithoutOptions) {
    TestQp qp{*this, rc};
    const auto agreed = [&](u16 opcode, u32 wanted) {
        return get(qp.modify(opcode, {{IFC(init2rtr_qp_in, ece), wanted}}),
                   IFC(init2rtr_qp_out, ece));
    };
    EXPECT_EQ(agreed(MLX5_CMD_OP_RST2INIT_QP, 0), 0);
    EXPECT_EQ(agreed(MLX5_CMD_OP_INIT2RTR_QP, 0x30000003), 0x10000000);
    EXPECT_EQ(agreed(MLX5_CMD_OP_RTR2RTS_QP, 0), 0x10000000);
}

TEST_F(TransportFeatures, AtomicModeMustFitTheAtomicCapabilities) {
    const auto modes = [&] {
        std::string accepted;
        for (u64 mode = 0; mode <= 8; ++mode) {
            TestQp{*this, rc}.modify(MLX5_CMD_OP_RST2INIT_QP,
                                     {{QPC(rae), 1}, {QPC(atomic_mode), mode}});
            accepted += broken().empty() ? std::to_string(mode) : "";
        }
        return accepted;
    };
    EXPECT_EQ(modes(), "1");
    set_capability(IFC(atomic_caps, atomic_operations), 15, cap_atomic);
    set_capability(IFC(atomic_caps, atomic_size_qp), 60, cap_atomic);
    EXPECT_EQ(modes(), "12345");
    set_capability(CAP(atomic), 0);
    EXPECT_EQ(modes(), "");
}

TEST_F(TransportFeatures, TimestampFormatOfAnInfinibandQpFollowsThatOfSqs) {
    for (const auto& [capability, accepted] : {std::pair{0, "0"}, {1, "12"}, {2, "012"}}) {
        set_capability(CAP(sq_ts_format), capability);
        EXPECT_EQ(qp_formats(), accepted);
    }
}

TEST_F(EthernetFeatures, EachKindOfQueueHasItsOwnTimestampFormats) {
    set_capability(CAP(sq_ts_format), 1);
    set_capability(CAP(rq_ts_format), 0);
    set_capability(IFC(roce_cap, qp_ts_format), 2, cap_roce);
    const auto queue_formats = [&](u16 opcode, Field field) {
        return formats([&](u64 format) { create_nic_queue(opcode, {{field, format}}); });
    };
    EXPECT_EQ(queue_formats(MLX5_CMD_OP_CREATE_SQ, IFC(create_sq_in, ctx.ts_format)), "12");
    EXPECT_EQ(queue_formats(MLX5_CMD_OP_CREATE_RQ, IFC(create_rq_in, ctx.ts_format)), "0");
    EXPECT_EQ(qp_formats(), "012");
    set_capability(CAP(roce), 0);
    EXPECT_EQ(qp_formats(), "12");
}

} // namespace sim::test
