// SPDX-License-Identifier: GPL-2.0
// What a model reports, how its firmware starts and stops, and what a twin takes from a capture.
#include "fw/capabilities.h"
#include "fw/features.h"
#include "rig.h"

#include <set>

namespace sim::test {
namespace {

using testing::UnorderedElementsAre;

struct Startup : Rig {
    using Rig::Rig;
    void TestBody() override {}

    u64 pages_wanted(u16 op_mod) {
        return get(run(MLX5_CMD_OP_QUERY_PAGES, {{IFC(query_pages_in, op_mod), op_mod}}),
                   IFC(query_pages_out, num_pages));
    }

    void give_pages(u64 count) {
        run(MLX5_CMD_OP_MANAGE_PAGES,
            {{IFC(manage_pages_in, op_mod), MLX5_MANAGE_PAGES_IN_OP_MOD_ALLOCATION_SUCCESS},
             {IFC(manage_pages_in, input_num_entries), count}},
            16 + 8 * count);
    }

    Bytes read_register(u16 id, Values values = {}) {
        values.insert(values.end(),
                      {{IFC(access_register_in, op_mod), MLX5_ACCESS_REGISTER_IN_OP_MOD_READ},
                       {IFC(access_register_in, register_id), id}});
        return owned(View{run(MLX5_CMD_OP_ACCESS_REG, values)}.subspan(16));
    }

    u64 nic_interface() {
        Bytes segment(32);
        function->read_bar(0, segment);
        return get(segment, IFC(initial_seg, nic_interface));
    }
};

AdapterSpec adapter(const std::string& keys) {
    return parse_hardware("[[adapter]]\ncables = []\n" + keys, "f", layouts()).adapters.at(0);
}

u64 advertised(const AdapterSpec& spec, Field field, u16 type = cap_general) {
    return get(initial_capabilities(spec).at(type), field);
}

// A plain InfiniBand adapter's twin, whose capture differs from the model in `changes`.
AdapterSpec twin(const Values& changes, const std::string& more = "") {
    Bytes page = initial_capabilities(adapter("")).at(cap_general);
    for (const auto& [field, value] : changes)
        set(page, field, value);
    return adapter(
        std::format("{}\n[[adapter.capture]]\ntype = 0\ncurrent = '{}'", more, hex(page)));
}

void add_names(std::set<std::string>& names, const std::string& layout, View bytes) {
    for (const auto& [path, field] : layouts().find(layout)->fields())
        for (std::size_t bit = 0; bit < field.bits; ++bit)
            if (get(bytes, {field.offset + bit, 1}))
                names.insert(std::format("{}.{}", layout, path));
}

} // namespace

TEST(Models, BothHaveTheLimitsOfRealAdapters) {
    for (const char* keys : {"", "model = 'connectx-6dx'\nlink = 'ethernet'"})
        for (const auto& [field, value] : Values{{CAP(log_max_qp), 17},
                                                 {CAP(log_max_cq), 24},
                                                 {CAP(log_max_mkey), 24},
                                                 {CAP(log_max_pd), 23},
                                                 {CAP(log_max_srq), 23},
                                                 {CAP(log_max_mcg), 21},
                                                 {CAP(max_qp_cnt), 127},
                                                 {CAP(uar_sz), 5}})
            EXPECT_EQ(advertised(adapter(keys), field), value) << field.offset;
}

// test_withheld.py reads the property, and holds docs/models.md to it.
TEST(Models, NameWhatTheyAdvertise) {
    std::set<std::string> names;
    const std::string ethernet = "[[adapter]]\ncables = []\nlink = 'ethernet'\n";
    const std::string file = std::format("[[adapter]]\ncables = []\nplanes = 4\n{0}{0}function = "
                                         "'second'\n{0}vfs = 1\n{0}model = 'connectx-6dx'",
                                         ethernet);
    for (const AdapterSpec& spec : parse_hardware(file, "f", layouts()).adapters) {
        Startup rig{spec.planes, spec.node.is_ethernet};
        for (const auto& [type, page] : initial_capabilities(spec))
            add_names(names, find_capability_group(type)->layout, page);
        for (const auto& [layout, id] :
             {std::pair{"pcam_reg", 0x507f}, {"mcam_reg", 0x907f}, {"qcam_reg", 0x4019}})
            if (advertised(spec, *layouts().find("cmd_hca_cap")->find(layout)))
                add_names(names, layout, rig.read_register(id));
        EXPECT_EQ(rig.broken(), "");
    }
    EXPECT_THAT(names, testing::IsSupersetOf({"cmd_hca_cap_2.multiplane", "roce_cap.l3_type"}));
    std::string words;
    for (const std::string& name : names)
        words += name + " ";
    RecordProperty("advertised", words);
}

TEST_F(Startup, FirmwareNeedsThePagesThatARealOneAsksFor) {
    spec.init_pages = adapter("").init_pages;
    function->reset();
    run(MLX5_CMD_OP_ENABLE_HCA);
    EXPECT_EQ(pages_wanted(MLX5_QUERY_PAGES_IN_OP_MOD_BOOT_PAGES), 6);
    give_pages(6);
    EXPECT_EQ(pages_wanted(MLX5_QUERY_PAGES_IN_OP_MOD_INIT_PAGES), 12'868);
    give_pages(12'867);
    run(MLX5_CMD_OP_INIT_HCA);
    EXPECT_EQ(broken(), "hca-state");
    give_pages(1);
    run(MLX5_CMD_OP_INIT_HCA);
    EXPECT_EQ(broken(), "");
}

TEST_F(Startup, RegistersGiveTheFirmwareVersionUnlessTheFileGivesThem) {
    spec.fw_rev = {28, 39, 1002};
    spec.registers[0x9060] = {0xab};
    function->reset();
    run(MLX5_CMD_OP_ENABLE_HCA);
    EXPECT_EQ(hex(View{read_register(0x9061)}.subspan(28, 4)), "1c2703ea");
    EXPECT_EQ(read_register(0x9060).at(0), 0xab);
    EXPECT_EQ(get(read_register(0xc00e), IFC(dtor_reg, tear_down_to.to_value)), 3000);
}

TEST_F(Startup, DriverVersionNeedsTextAndItsCapability) {
    const Values text{{IFC(set_driver_version_in, driver_version[0]), 'L'}};
    run(MLX5_CMD_OP_SET_DRIVER_VERSION, text);
    run(MLX5_CMD_OP_SET_DRIVER_VERSION);
    set(function->vhca().capabilities.at(cap_general), CAP(driver_version), 0);
    run(MLX5_CMD_OP_SET_DRIVER_VERSION, text);
    EXPECT_EQ(broken(), "bad-field unknown-opcode");
}

TEST(Teardown, FastOrForcedStopsTheFunctionOnceItHasAnswered) {
    for (const u64 profile : {1, 2}) {
        Startup rig;
        rig.run(MLX5_CMD_OP_TEARDOWN_HCA, {{IFC(teardown_hca_in, profile), 3}});
        EXPECT_EQ(rig.broken(), "bad-field");
        rig.run(MLX5_CMD_OP_TEARDOWN_HCA, {{IFC(teardown_hca_in, profile), profile}});
        EXPECT_EQ(rig.function->objects().census().at("eq"), 1);
        rig.fabric.timers().advance_to(rig.fabric.timers().now());
        EXPECT_EQ(rig.nic_interface(), MLX5_INITIAL_SEG_NIC_INTERFACE_DISABLED);
        rig.write_doorbell(0x20, rig.cq);
        EXPECT_EQ(rig.broken(), "");
    }
}

TEST(Twin, TakesWhatTheEmulatorCanDo) {
    const AdapterSpec spec = twin({{CAP(xrc), 0},
                                   {CAP(log_max_qp), 14},
                                   {CAP(local_ca_ack_delay), 18},
                                   {CAP(log_uar_page_sz), 4}});
    EXPECT_EQ(advertised(spec, CAP(xrc)), 0);
    EXPECT_EQ(advertised(spec, CAP(log_max_qp)), 14);
    EXPECT_EQ(advertised(spec, CAP(local_ca_ack_delay)), 18);
    EXPECT_EQ(advertised(spec, CAP(log_uar_page_sz)), 0);
    EXPECT_THAT(withheld_from_capture(spec), IsEmpty());
}

TEST(Twin, WithholdsAndNamesTheRest) {
    const AdapterSpec spec = twin({{CAP(fpga), 1},
                                   {CAP(log_max_qp), 20},
                                   {CAP(device_frequency_khz), 156'250},
                                   {{0x7ff0, 4}, 7}},
                                  "[[adapter.capture]]\ntype = 0x11\ncurrent = '80'\n"
                                  "[[adapter.capture]]\ntype = 0x77\ncurrent = '80'\n"
                                  "[[adapter.capture]]\ntype = 3\ncurrent = ''");
    EXPECT_EQ(initial_capabilities(spec).at(cap_general),
              initial_capabilities(adapter("")).at(cap_general));
    EXPECT_THAT(withheld_from_capture(spec),
                UnorderedElementsAre("fpga", "log_max_qp=20 (the twin has 17)",
                                     "device_frequency_khz=156250 (the twin has 1000000)",
                                     "3 bits of cmd_hca_cap that mlx5_ifc.h does not name",
                                     "all of tls_cap", "all of type 0x77"));
}

TEST(Twin, AnOverrideStillAdvertisesWhatItSays) {
    const AdapterSpec spec = twin({{CAP(fpga), 1}}, "capabilities.fpga = 1");
    EXPECT_EQ(advertised(spec, CAP(fpga)), 1);
    EXPECT_THAT(withheld_from_capture(spec), IsEmpty());
}

TEST(Twin, OpensWithAHeaderThatLacksItsFields) {
    const Layouts older{replaced(replaced(read_file(MLX5_IFC_PATH, 16), " fpga[", " reserved_x["),
                                 " xrc[", " reserved_y[")};
    Bytes page = initial_capabilities(adapter("")).at(cap_general);
    set(page, CAP(fpga), 1);
    const std::string file = std::format(
        "[[adapter]]\ncables = []\n[[adapter.capture]]\ntype = 0\ncurrent = '{}'", hex(page));
    const AdapterSpec spec = parse_hardware(file, "f", older).adapters.at(0);
    EXPECT_EQ(advertised(spec, CAP(xrc)), 1);
    EXPECT_THAT(withheld_from_capture(spec),
                ElementsAre("1 bits of cmd_hca_cap that mlx5_ifc.h does not name"));
}

TEST(Twin, OfATwinIsTheSameAndOffersNothingNew) {
    std::mt19937_64 random{15};
    const Bytes offered = initial_capabilities(adapter("")).at(cap_general);
    for (int round = 0; round < 20; ++round) {
        AdapterSpec spec = twin({});
        Bytes& captured = spec.capture.at(cap_general).maximum;
        std::ranges::generate(captured, random);
        captured = spec.capture.at(cap_general).current =
            initial_capabilities(spec).at(cap_general);
        EXPECT_EQ(initial_capabilities(spec).at(cap_general), captured);
        EXPECT_THAT(withheld_from_capture(spec), IsEmpty());
        for (const auto& [name, field] : layouts().find("cmd_hca_cap")->fields())
            if (field.bits == 1) {
                ASSERT_LE(get(captured, field), get(offered, field)) << name;
            }
    }
}

} // namespace sim::test
