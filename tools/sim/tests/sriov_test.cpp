// SPDX-License-Identifier: GPL-2.0
// Virtual functions: where they sit, when they answer, and where the e-switch takes their frames.
#include "pci/config_space.h"
#include "rig.h"

#include <linux/pci_regs.h>

namespace sim::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr u8 ingress_acl = 3, fdb = 4;

Hardware cards(const std::vector<std::string>& keys) {
    std::string text;
    for (const std::string& each : keys)
        text += "[[adapter]]\ncables = []\n" + each + "\n";
    return parse_hardware(text, "f", layouts());
}

struct Eswitch : Rig {
    Eswitch() : Rig{0, true, 2} {}

    // Makes a root table whose one entry takes the frames of `source`.
    void add_rule(u8 type, u16 source, const Values& entry) {
#define GROUP(member) IFC(create_flow_group_in, member)
        const Values domain{{IFC(create_flow_table_in, table_type), type},
                            {IFC(create_flow_table_in, other_vport), type == ingress_acl},
                            {IFC(create_flow_table_in, vport_number), source}};
        const Values table =
            domain + Values{{GROUP(table_id), create(MLX5_CMD_OP_CREATE_FLOW_TABLE, domain)}};
        const u32 group =
            create(MLX5_CMD_OP_CREATE_FLOW_GROUP,
                   table + Values{{GROUP(match_criteria_enable), 2},
                                  {GROUP(match_criteria.misc_parameters.source_port), 0xffff}});
#undef GROUP
        run(MLX5_CMD_OP_SET_FLOW_TABLE_ENTRY,
            table + entry +
                Values{{IFC(set_fte_in, flow_context.group_id), group},
                       {IFC(set_fte_in, flow_context.match_value.misc_parameters.source_port),
                        source}});
        run(MLX5_CMD_OP_SET_FLOW_TABLE_ROOT, table);
    }

    void forward(u16 source, u16 vport) {
        const std::size_t list = IFC(set_fte_in, flow_context.destination).offset;
        add_rule(fdb, source,
                 {{IFC(set_fte_in, flow_context.action), MLX5_FLOW_CONTEXT_ACTION_FWD_DEST},
                  {IFC(set_fte_in, flow_context.destination_list_size), 1},
                  {Field(list + 8, 24), vport}});
    }

    std::vector<u16> receivers_of(u16 source) {
        return switch_frame(function->objects().nic, {.bytes = Bytes(60), .source_port = source})
            .vports;
    }
};

} // namespace

TEST(Sriov, VfsFillTheSlotsAfterTheLastCard) {
    const Hardware hardware = cards({"vfs = 9", "", "vfs = 1"});
    EXPECT_EQ(hardware.adapters[2].devfn, 10 * 8);
    EXPECT_EQ(hardware.adapters[0].vfs.at(8).devfn, 12 * 8);
    EXPECT_EQ(hardware.adapters[2].vfs.at(0).devfn, 12 * 8 + 1);
}

TEST(Sriov, VfsThatCannotBeAreRefusedWithTheCause) {
    const std::string ethernet = "link = 'ethernet'\n";
    const std::pair<std::vector<std::string>, const char*> cases[] = {
        {{"vfs = 128"}, "127"},
        {{"vfs = 127", "vfs = 127"}, "room for 168 VFs"},
        {{"vfs = 1\nplanes = 2"}, "without planes"},
        {{ethernet + "vfs = 1", ethernet + "function = 'second'"}, "no second function"}};
    for (const auto& [keys, cause] : cases)
        EXPECT_THAT(complaint([&] { cards(keys); }), HasSubstr(cause));
}

TEST(Sriov, CapabilityShowsToTheGuestButNotInAReadOfTheWholeSpace) {
    constexpr std::size_t capability = 0x168;
    ConfigSpace space{{.sriov = {.total_vfs = 5}}};
    Bytes whole(ConfigSpace::size), id(1), total(1);
    space.read(0, whole);
    space.read(capability, id);
    space.read(capability + PCI_SRIOV_TOTAL_VF, total);
    EXPECT_EQ(whole[capability], 0);
    EXPECT_EQ(id[0], PCI_EXT_CAP_ID_SRIOV);
    EXPECT_EQ(total[0], 5);
}

TEST_F(Eswitch, VfStartsOnlyOnceItsManagerHasEnabledIt) {
    const auto starts = [&](Function* vf) {
        Function* manager = std::exchange(function, vf);
        const Bytes reply = run(MLX5_CMD_OP_ENABLE_HCA);
        function = manager;
        return get(reply, IFC(enable_hca_out, status)) == 0;
    };
    run(MLX5_CMD_OP_ENABLE_HCA, {{IFC(enable_hca_in, function_id), 2}});
    EXPECT_FALSE(starts(function->vfs()[0]));
    EXPECT_TRUE(starts(function->vfs()[1]));
    EXPECT_EQ(broken(), "");
    run(MLX5_CMD_OP_ENABLE_HCA, {{IFC(enable_hca_in, function_id), 3}});
    EXPECT_EQ(broken(), "bad-field");
}

TEST_F(Eswitch, FrameFollowsTheFdbOrElseGoesOut) {
    EXPECT_THAT(receivers_of(uplink_vport), ElementsAre(0));
    forward(1, 2);
    EXPECT_EQ(broken(), "");
    EXPECT_THAT(receivers_of(1), ElementsAre(2));
    EXPECT_THAT(receivers_of(2), ElementsAre(uplink_vport));
    EXPECT_THAT(receivers_of(uplink_vport), IsEmpty());
    forward(1, 3);
    EXPECT_EQ(broken(), "bad-field");
}

TEST_F(Eswitch, IngressAclDropsOnlyItsOwnVportsFrames) {
    add_rule(ingress_acl, 1,
             {{IFC(set_fte_in, flow_context.action), MLX5_FLOW_CONTEXT_ACTION_DROP}});
    EXPECT_EQ(broken(), "");
    EXPECT_THAT(receivers_of(1), IsEmpty());
    EXPECT_THAT(receivers_of(2), ElementsAre(uplink_vport));
}

} // namespace sim::test
