// SPDX-License-Identifier: GPL-2.0
#include "rig.h"

namespace sim::test {
namespace {

#define QPC(member) IFC(create_qp_in, qpc.member)

struct Datagrams : Rig {
    Datagrams() {
        from.start();
        to.start();
    }

    void send_bytes(u64 address, u32 size, u32 lkey, u32 qkey = 0) {
        from.post_send(send, TestQp::datagram_to(to.number, address, size, lkey, qkey));
    }

    void cqe(u32 queue, View entry) override {
        Rig::cqe(queue, entry);
        if (reuses_source)
            copy(dma(source, 5), bytes_of("again"));
    }

    bool reuses_source = false;
    TestQp from{*this, ud}, to{*this, ud};
    u64 source = new_page(), target = new_page();
};

} // namespace

TEST_F(Datagrams, PayloadLandsAfterRoomForTheGrh) {
    copy(dma(source, 5), bytes_of("hello"));
    to.post_recv(target, 45, mkey);
    send_bytes(source, 5, mkey);
    EXPECT_EQ(hex(dma(target + 40, 5)), hex(bytes_of("hello")));
    EXPECT_EQ(cqes.back()[47], 45);
    EXPECT_EQ(outcomes() + broken(), "0 2 ");
}

TEST_F(Datagrams, MemoryNeedsMappingOnlyInTheDirectionOfItsUse) {
    for (const u64 page :
         {source, from.buffer, from.db_record, to.buffer, to.db_record, cq_db_record})
        one_way_pages[page] = Dma::read;
    one_way_pages[target] = Dma::write;
    to.post_recv(target, 45, mkey);
    send_bytes(source, 5, mkey);
    EXPECT_EQ(outcomes() + broken(), "0 2 ");
    to.post_recv(source, 45, mkey);
    send_bytes(source, 5, mkey);
    EXPECT_EQ(outcomes() + broken(), "0 e:4 dma-range");
    send_bytes(target, 5, mkey);
    EXPECT_EQ(outcomes() + broken(), "d:4 dma-range");
}

TEST_F(Datagrams, BufferMayBeReusedOnceItsSendCompletes) {
    copy(dma(source, 5), bytes_of("hello"));
    reuses_source = true;
    to.post_recv(target, 45, mkey);
    send_bytes(source, 5, mkey);
    EXPECT_EQ(hex(dma(target + 40, 5)), hex(bytes_of("hello")));
}

TEST_F(Datagrams, WrongQkeyOrNoReceiveDropsIt) {
    send_bytes(source, 5, mkey);
    to.post_recv(target, 45, mkey);
    send_bytes(source, 5, mkey, 0x1234);
    EXPECT_EQ(outcomes() + broken(), "0 0 ");
    EXPECT_EQ(function->vport().port.settings()[port_info::q_key_violations], 1);
}

TEST_F(Datagrams, ShortReceiveFailsAndTheRestAreFlushed) {
    to.post_recv(target, 44, mkey);
    to.post_recv(target, 99, mkey);
    send_bytes(source, 5, mkey);
    EXPECT_EQ(outcomes(), "0 e:1 e:5 ");
}

TEST_F(Datagrams, DataOutsideItsMkeyBreaksARule) {
    send_bytes(memory.size() - 4, 5, mkey);
    send_bytes(source, 5, mkey);
    EXPECT_EQ(outcomes() + broken(), "d:4 d:5 key-access");
}

TEST_F(Datagrams, SmpFromAPortWithoutSmiBreaksARule) {
    const auto send_smp = [&](u16 dlid) {
        TestQp qp{*this, qp0};
        qp.start();
        qp.post_send(send,
                     {0, u64{1U << 31} << 32 | dlid, 0, 0, 0, 0, u64{256} << 32 | mkey, source});
        run(MLX5_CMD_OP_DESTROY_QP, {{IFC(destroy_qp_in, qpn), qp.number}});
        return outcomes() + broken();
    };
    EXPECT_EQ(send_smp(lid + 1), "0 ");
    spec.vport = {{IFC(hca_vport_context, has_smi), 0}};
    EXPECT_EQ(send_smp(lid + 1), "d:2 no-smi");
    EXPECT_EQ(send_smp(permissive_lid), "d:2 no-smi");
}

TEST_F(Datagrams, QpWithADethSqpnSendsAsQp1WithItsOwnPkey) {
    PortSettings& port = function->vport().port.settings();
    const Values as_qp1{{QPC(deth_sqpn), 1}};
    TestQp gsi{*this, qp1}, sender{*this, ud, as_qp1};
    gsi.start();
    sender.start(as_qp1 + Values{{QPC(primary_address_path.pkey_index), 1}});
    const auto send_with = [&](u16 pkey) {
        port.pkeys = {default_pkey, pkey};
        gsi.post_recv(target, 45, mkey);
        sender.post_send(send, TestQp::datagram_to(1, source, 5, mkey));
    };
    send_with(0x8011);
    EXPECT_EQ(hex(View{cqes.back()}.subspan(25, 3)), "000001");
    EXPECT_EQ(hex(View{cqes.back()}.subspan(38, 2)), "8011");
    EXPECT_EQ(outcomes() + broken(), "0 2 ");
    send_with(0x0011); // two limited members cannot talk
    EXPECT_EQ(outcomes() + broken(), "0 ");
    EXPECT_EQ(port[port_info::p_key_violations], 1);
}

TEST_F(Datagrams, DethSqpnIsForUdQpsAndMustBeRepeated) {
    TestQp{*this, rc, {{QPC(deth_sqpn), 1}}};
    TestQp{*this, ud, {{QPC(deth_sqpn), 1}}}.modify(MLX5_CMD_OP_RST2INIT_QP);
    EXPECT_EQ(broken(), "bad-field bad-field");
}

TEST_F(Datagrams, CqThatIsNeverPolledOverruns) {
    for (int count = 0; count < 65; ++count)
        from.post_send(nop, {});
    EXPECT_EQ(cqes.size(), 64);
    EXPECT_EQ(broken(), "queue-overrun");
}

} // namespace sim::test
