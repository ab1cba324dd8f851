// SPDX-License-Identifier: GPL-2.0
// The vport and the port's registers, as a driver reaches them. Replies are read by byte offsets.
#include "rig.h"

namespace sim::test {
namespace {

constexpr u16 pcam = 0x507f, ptys = 0x5004, ppcnt = 0x5008;
constexpr Field local_port{8, 8}, ppcnt_group{26, 6};

u64 at(View bytes, std::size_t offset, std::size_t size = 8) {
    return get(bytes, {8 * offset, 8 * size});
}

struct PortRig : Rig {
    using Rig::Rig;

    Port& link(unsigned plane = 0) { return function->vport().port.plane(plane); }

    // Returns the register's contents, and leaves the command's status in `status`.
    Bytes read(u16 id, const Values& index = {}) {
        Values values{{IFC(access_register_in, op_mod), 1},
                      {IFC(access_register_in, register_id), id}};
        for (const auto& [field, value] : index)
            values.push_back({{128 + field.offset, field.bits}, value});
        const Bytes reply = run(MLX5_CMD_OP_ACCESS_REG, values);
        status = reply[0];
        return {reply.begin() + 16, reply.end()};
    }
    Bytes counter_set(u8 group, Values index = {}) {
        index.insert(index.end(), {{local_port, 1}, {ppcnt_group, group}});
        const Bytes data = read(ppcnt, index);
        return {data.begin() + 8, data.end()};
    }

    u8 status = 0;
};

struct IbPort : PortRig {};

struct EthernetPort : PortRig {
    EthernetPort() : PortRig{0, true} {}

    void disable_local_lb(bool unicast, bool multicast) {
#define MODIFY(member) IFC(modify_nic_vport_context_in, member)
        run(MLX5_CMD_OP_MODIFY_NIC_VPORT_CONTEXT,
            {{MODIFY(field_select.disable_uc_local_lb), 1},
             {MODIFY(field_select.disable_mc_local_lb), 1},
             {MODIFY(nic_vport_context.disable_uc_local_lb), unicast},
             {MODIFY(nic_vport_context.disable_mc_local_lb), multicast}});
    }
    // A frame that is too long for the port counts as an error, which shows that it came back.
    bool comes_back(u64 dmac) {
        Bytes frame(2000);
        set(frame, ethernet::dmac, dmac);
        function->vport().loop_back({frame, {}, 1});
        fabric.run();
        return std::exchange(link().counters[Counter::rcv_errors], 0);
    }
};

} // namespace

TEST_F(IbPort, PcamNamesTheRegistersThatAnswer) {
    const Bytes masks = read(pcam);
    EXPECT_EQ(hex(View{masks}.subspan(8, 16)), "8000000000000000000000000000811a");
    EXPECT_EQ(at(masks, 48), 1U << 18) << "only rx_icrc_encapsulated_counter";
    EXPECT_EQ(at(read(pcam, {{{8, 8}, 1}}), 48), 0);
    EXPECT_EQ(broken(), "");
    read(pcam, {{{8, 8}, 2}});
    EXPECT_EQ(broken(), "bad-field");
}

TEST_F(IbPort, HasTheIcrcCounterButNoOtherOfEthernets) {
    link().counters[Counter::rx_icrc_encapsulated] = 0x1'0000'0002;
    EXPECT_EQ(at(counter_set(0x05), 56), 0x1'0000'0002);
    EXPECT_EQ(broken(), "");
    counter_set(0x00);
    run(MLX5_CMD_OP_QUERY_CONG_STATISTICS);
    EXPECT_EQ(broken(), "unmodelled-feature unknown-opcode");
}

TEST_F(EthernetPort, PpcntAnswersOnlyTheGroupsThatItModels) {
    link().counters.count_received(100, true, 3);
    EXPECT_EQ(at(counter_set(0x02), 8), 300);
    EXPECT_EQ(at(counter_set(0x10), 0), 300);
    EXPECT_EQ(at(counter_set(0x10, {{IFC(ppcnt_reg, prio_tc), 7}}), 0), 0);
    EXPECT_EQ(broken(), "");
    counter_set(0x16);
    counter_set(0x10, {{IFC(ppcnt_reg, prio_tc), 8}});
    EXPECT_EQ(broken(), "unmodelled-feature bad-field");
}

TEST_F(EthernetPort, VirtualFunctionIsRefusedPpcntAndPcamSaysSo) {
    EXPECT_EQ(at(read(pcam), 22, 2), 0x81da);
    spec.is_virtual_function = true;
    EXPECT_EQ(at(read(pcam), 22, 2), 0x80da);
    EXPECT_EQ(at(read(pcam), 48), 1U << 13) << "only ptys_extended_ethernet";
    counter_set(0x20);
    EXPECT_EQ(status, 0x02);
    EXPECT_EQ(broken(), "");
}

TEST_F(EthernetPort, EachCongestionCounterHasItsOwnPlace) {
    using enum Counter;
    for (u64 value = 1; const Counter each :
                        {rp_cnp_ignored, rp_cnp_handled, np_ecn_marked_roce_packets, np_cnp_sent})
        link().counters[each] = value++ << 31;
    const Bytes reply = run(MLX5_CMD_OP_QUERY_CONG_STATISTICS);
    for (u64 value = 1; const std::size_t offset : {24, 32, 84, 92})
        EXPECT_EQ(at(reply, offset), value++ << 31);
    run(MLX5_CMD_OP_QUERY_CONG_STATISTICS, {{IFC(query_cong_statistics_in, clear), 1}});
    EXPECT_EQ(broken(), "unmodelled-feature");
}

TEST_F(EthernetPort, RateIsTheModels) {
    const auto legacy_and_extended = [&] {
        const Bytes data = read(ptys, {{local_port, 1}, {IFC(ptys_reg, proto_mask), 4}});
        return std::pair{at(data, 36, 4), at(data, 32, 4)};
    };
    EXPECT_EQ(legacy_and_extended(), std::pair(0UL, 1UL << 16));
    spec.model = &connectx6dx;
    EXPECT_EQ(legacy_and_extended(), std::pair(1UL << 20, 1UL << 9));
}

TEST_F(EthernetPort, FramesComeBackOnlyUnderTheirOwnKindOfLoopback) {
    constexpr u64 broadcast = 0xffff'ffff'ffff;
    for (const bool unicast : {false, true})
        for (const bool multicast : {false, true}) {
            disable_local_lb(!unicast, !multicast);
            EXPECT_EQ(at(run(MLX5_CMD_OP_QUERY_NIC_VPORT_CONTEXT), 16, 4),
                      !multicast << 2 | !unicast << 1);
            EXPECT_EQ(comes_back(function->vport().permanent_address()), unicast);
            EXPECT_EQ(comes_back(broadcast), multicast);
            EXPECT_EQ(std::exchange(link().counters[Counter::xmit_packets], 0), !unicast);
        }
    EXPECT_EQ(broken(), "");
}

TEST_F(EthernetPort, RoceToItselfLeavesThePortWithoutLoopback) {
    Vport& vport = function->vport();
    vport.roce_en = true;
    vport.roce_addresses[0] = Bytes(IFC_BYTES(roce_addr_layout));
    for (const bool disabled : {false, true}) {
        disable_local_lb(disabled, false);
        vport.send_roce({.grh = Grh{}, .roce = RoceRoute{}, .dest_qp = 99}, 0);
        fabric.run();
        EXPECT_EQ(std::exchange(vport.rdma_traffic[Counter::rcv_packets], 0), !disabled);
        EXPECT_EQ(link().counters[Counter::xmit_packets], disabled);
    }
}

TEST_F(EthernetPort, LagRemapsAffinitiesAndHasOneVportLag) {
    const AdapterSpec second{.node = {.is_ethernet = true}, .is_second_function = true};
    Node& node = fabric.add(second.node);
    fabric.connect(node.ports[1], fabric.add({.is_switch = true}).ports[1], {});
    const Vhca& other = card.add_port(second, node, *this, *this).vhca();
    EXPECT_TRUE(other.capability(IFC(cmd_hca_cap, lag_tx_port_affinity)));
    run(MLX5_CMD_OP_CREATE_LAG, {{IFC(create_lag_in, ctx.tx_remap_affinity_1), 2},
                                 {IFC(create_lag_in, ctx.tx_remap_affinity_2), 1}});
    run(MLX5_CMD_OP_CREATE_VPORT_LAG);
    function->vport().send({Bytes(60)}, 1);
    EXPECT_EQ(node.ports[1].counters[Counter::xmit_packets], 1);
    EXPECT_EQ(broken(), "");
    run(MLX5_CMD_OP_CREATE_VPORT_LAG);
    run(MLX5_CMD_OP_MODIFY_LAG, {{IFC(modify_lag_in, field_select), 2}});
    EXPECT_EQ(broken(), "hca-state unmodelled-feature");
}

} // namespace sim::test
