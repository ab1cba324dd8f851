// SPDX-License-Identifier: GPL-2.0
#include "../fakes/fake_provider.hpp"

using namespace planar;
using namespace planar::test;

namespace {

constexpr int protocol_not_supported = -93;
constexpr int failed = 0, for_agents = 1, replied = 3, consumed = 5;
constexpr u16 node_info = 0x11, sm_info = 0x20;
constexpr u32 reliable_connected = 2;

int send(const char* device, u32 port, MadClass management_class, MadMethod method = MadMethod::get,
         u16 attribute = node_info) {
    const Mad mad = request(management_class, method, attribute);
    Mad reply{};
    return test_process_mad(device, port, &mad, &reply);
}

} // namespace

TEST(core_gating, ordinary_port_has_both_management_qps) {
    const auto adapter = MUST(plug(ordinary));
    const test_port port = test_query_port(parent, 1);
    EXPECT(port.has_smi && port.has_cm && port.has_sa && port.has_mad);
    EXPECT_EQ(port.capabilities, PLANAR_PORT_CM_SUP);
    EXPECT_EQ(test_register_agent(parent, 1, PLANAR_QPT_SMI), 0);
    EXPECT_EQ(test_register_agent(parent, 1, PLANAR_QPT_GSI), 0);
    EXPECT_EQ(send(parent, 1, MadClass::lid_routed_smp), replied);
}

TEST(core_gating, multi_plane_parent_has_only_qp1) {
    const auto adapter = MUST(plug(four_planes));
    adapter->capabilities |= PLANAR_PORT_SM;
    const test_port port = test_query_port(parent, 1);
    EXPECT(!port.has_smi && port.has_cm && port.has_sa && port.has_mad);
    EXPECT_EQ(port.capabilities, PLANAR_PORT_CM_SUP | PLANAR_PORT_SM_DISABLED);
    EXPECT_EQ(test_register_agent(parent, 1, PLANAR_QPT_SMI), protocol_not_supported);
    EXPECT_EQ(test_register_agent(parent, 1, PLANAR_QPT_GSI), 0);
}

TEST(core_gating, plane_has_only_qp0) {
    const auto adapter = MUST(plug_with_smi());
    adapter->capabilities |= PLANAR_PORT_SM_DISABLED | PLANAR_PORT_SM;
    for (u32 plane = 1; plane <= 4; ++plane) {
        const test_port port = test_query_port(smi, plane);
        EXPECT(port.has_smi && !port.has_cm && !port.has_sa && port.has_mad);
        EXPECT_EQ(port.capabilities, PLANAR_PORT_SM);
        EXPECT_EQ(test_register_agent(smi, plane, PLANAR_QPT_SMI), 0);
        EXPECT_EQ(test_register_agent(smi, plane, PLANAR_QPT_GSI), protocol_not_supported);
    }
}

TEST(core_gating, smp_never_reaches_firmware_through_a_port_without_smi) {
    constexpr PortFacts without_smi{.has_smi = false, .pkeys = 4, .gids = 2};
    for (const PortFacts& facts : {four_planes, without_smi}) {
        const auto adapter = MUST(plug(facts));
        EXPECT_EQ(send(parent, 1, MadClass::lid_routed_smp), failed);
        EXPECT_EQ(send(parent, 1, MadClass::directed_smp, MadMethod::set), failed);
        EXPECT_EQ(adapter->mads_answered, 0);
    }
}

TEST(core_gating, smp_goes_to_its_own_plane_and_returns) {
    const auto adapter = MUST(plug_with_smi());
    for (u32 plane = 1; plane <= 4; ++plane) {
        const Mad smp = request(MadClass::directed_smp, MadMethod::get, node_info);
        Mad reply{};
        EXPECT_EQ(test_process_mad(smi, plane, &smp, &reply), replied);
        EXPECT_EQ(adapter->last_mad_path.port, 1);
        EXPECT_EQ(adapter->last_mad_path.plane, plane);
        EXPECT_EQ(reply.header.status, 0x8000);
    }
}

TEST(core_gating, agents_get_what_firmware_does_not_answer) {
    const auto adapter = MUST(plug(ordinary));
    EXPECT_EQ(send(parent, 1, MadClass::directed_smp, MadMethod::get, sm_info), for_agents);
    EXPECT_EQ(send(parent, 1, MadClass::directed_smp, MadMethod::get_response), for_agents);
    EXPECT_EQ(send(parent, 1, MadClass::lid_routed_smp, MadMethod::trap), for_agents);
    EXPECT_EQ(send(parent, 1, MadClass::performance, MadMethod::get_response), for_agents);
    EXPECT_EQ(send(parent, 1, MadClass{0x03}), for_agents);
    EXPECT_EQ(adapter->mads_answered, 0);
    EXPECT_EQ(send(parent, 1, MadClass{0x0a}), replied);
    EXPECT_EQ(send(parent, 1, MadClass::lid_routed_smp, MadMethod::trap_repress), consumed);
    adapter->fail_after(0);
    EXPECT_EQ(send(parent, 1, MadClass::lid_routed_smp), failed);
}

TEST(core_gating, qp_that_the_port_lacks_is_refused) {
    const auto adapter = MUST(plug_with_smi());
    EXPECT_EQ(test_create_qp(parent, 1, PLANAR_QPT_SMI), -PLANAR_EOPNOTSUPP);
    EXPECT_EQ(test_create_qp(smi, 2, PLANAR_QPT_GSI), -PLANAR_EOPNOTSUPP);
    EXPECT_EQ(test_create_qp(smi, 2, reliable_connected), -PLANAR_EOPNOTSUPP);
    EXPECT_EQ(test_create_qp(smi, 5, PLANAR_QPT_SMI), -PLANAR_EINVAL);
    EXPECT_EQ(test_create_qp(smi, 4, PLANAR_QPT_SMI), 0);
}
