// SPDX-License-Identifier: GPL-2.0
#include "config/hardware.h"
#include "support.h"

namespace sim::test {
namespace {

const std::string file = R"(format = 1
[[switch]]
description = "a"
[[adapter]]
planes = 2
speed = "XDR"
cables = [{ switch = "a", port = 1 }, { switch = "a", port = 2 }]
)";

Hardware read(const std::string& raw) {
    return parse_hardware(normalise_text(raw, "f"), "f", layouts());
}

std::string fault(const std::string& raw) {
    return complaint([&] { read(raw); });
}

} // namespace

TEST(Hardware, EthernetKeysMustFitTogether) {
    using testing::HasSubstr;
    const std::string card = "[[adapter]]\nlink = \"Ethernet\"\ncables = []\n";
    const std::string second = card + "function = \"second\"\n";
    const Hardware two = read(card + second);
    EXPECT_EQ(two.adapters.at(0).node.system_guid, two.adapters.at(1).node.system_guid);
    EXPECT_THAT(fault(second), HasSubstr("f:4: a second function must follow"));
    EXPECT_THAT(fault(card + second + second), HasSubstr("f:11: a second function must follow"));
    EXPECT_THAT(fault(card + "planes = 2"), HasSubstr("f:4: 'planes' is only for InfiniBand"));
    EXPECT_THAT(fault(card + "roce = 0"), HasSubstr("must be true or false"));
    EXPECT_THAT(fault(file + "roce = false"), HasSubstr("'roce' is only for link"));
    EXPECT_THAT(fault(replaced(file, "planes", "link = \"ethernet\"\nplanes")),
                HasSubstr("only one end of this cable"));
}

TEST(Hardware, ModelGivesTheProductAndASecondFunctionSharesIt) {
    const std::string card = "[[adapter]]\nlink = 'ethernet'\ncables = []\n";
    const std::string first = card + "model = 'ConnectX-6DX'\nfirmware = '22.39.0100'\n";
    const std::string second = card + "function = 'second'\n";
    const Hardware hardware = read(first + second + card + "device_id = 0x101e");
    const AdapterSpec &shared = hardware.adapters.at(1), &other = hardware.adapters.at(2);
    EXPECT_EQ(shared.node.device, 0x101d);
    EXPECT_EQ(shared.board_id, "MT_0000000359");
    EXPECT_EQ(shared.fw_rev.subminor, 100);
    EXPECT_EQ(other.board_id, "MT_0000001513");
    EXPECT_EQ(other.fw_rev.minor, 47);
    EXPECT_TRUE(other.is_virtual_function);
    EXPECT_THAT(fault(first + second + "model = 'connectx-8'"), HasSubstr("a card has one model"));
}

TEST(Hardware, FaultsInAProductOrACaptureAreNamed) {
    const std::string general = "[[adapter.capture]]\ntype = 0\ncurrent = ";
    const std::pair<std::string, const char*> cases[] = {
        {"model = 'connectx-6dx'", "f:8: a ConnectX-6 Dx has no InfiniBand; add link = "},
        {"model = 'connectx-7'", "f:8: 'model' must be \"connectx-8\" or \"connectx-6dx\""},
        {"firmware = '40.47'", "f:8: 'firmware' must be a version like"},
        {"firmware = '40.47.1.'", "f:8: 'firmware' must be a version like"},
        {"firmware = '256.1.1'", "f:8: 'firmware' must be a version like"},
        {"board_id = 'MT_00000000000001'", "f:8: a board ID has at most 16 bytes"},
        {"device_id = 0x10000", "f:8: 'device_id' must be a whole number from 0 to 65535"},
        {"firmware_pages = 262145", "f:8: 'firmware_pages' must be a whole number from 0 to"},
        {general + "'0'", "f:10: 'current' must be pairs of hexadecimal digits"},
        {general + "'" + std::string(8194, '0') + "'", "f:10: 'current' has 4097 bytes"},
        {general + "''\n" + general + "''", "f:12: type 0x0 is given twice"},
        {replaced(general, "0", "3") + "''", "f:8: this capture lacks type 0"},
        {general + "'" + std::string(108, '0') + "01'", "f:8: this capture needs link = \"eth"},
    };
    for (const auto& [text, cause] : cases)
        EXPECT_THAT(fault(file + text), testing::StartsWith(cause));
}

TEST(Hardware, MadeUpGuidsAreLocalAndCanBeServiceIds) {
    const Hardware hardware = read(file);
    for (const u64 guid : {hardware.adapters.at(0).node.guid, hardware.switches.at(0).node.guid}) {
        EXPECT_EQ(guid >> 56 & 3, 2) << "locally administered, and no group";
        EXPECT_NE(guid >> 56, 0x02) << "ib_cm refuses to listen on such a service ID";
    }
}

TEST(Hardware, ReadsAsSavedOnWindowsAndInAnyCase) {
    const std::string changed = replaced(replaced(file, "planes", "Planes"), "XDR", "xdr");
    for (const std::string& text : {file, "\xef\xbb\xbf" + replaced(changed, "\n", "\r\n")}) {
        const AdapterSpec adapter = read(text).adapters.at(0);
        EXPECT_EQ(adapter.planes, 2);
        EXPECT_EQ(adapter.rate.speed->ptys, 256);
        EXPECT_EQ(adapter.cables.at(1).port, 2);
    }
}

TEST(Hardware, OverridesGoByTheirNamesInTheHeader) {
    const AdapterSpec adapter = read(file + R"(capabilities.log_max_qp = 9
capabilities.atomic_caps.atomic_operations = "f"
[[adapter.register]]
id = 0x5003
layout = "pmtu_reg"
fields.max_mtu = 0x1234
)")
                                    .adapters.at(0);
    EXPECT_EQ(adapter.capabilities.at(0).at(0).field.offset, IFC(cmd_hca_cap, log_max_qp).offset);
    EXPECT_EQ(adapter.capabilities.at(3).at(0).value, 15);
    EXPECT_EQ(hex(adapter.registers.at(0x5003)), "00000000123400000000000000000000");
}

TEST(Hardware, LatenciesGoByTheCommandsNames) {
    const AdapterSpec adapter =
        read(file + "latency_us = { default = 80, CREATE_QP = 900 }").adapters.at(0);
    EXPECT_EQ(adapter.default_latency.count(), 80);
    EXPECT_EQ(adapter.latencies.at(MLX5_CMD_OP_CREATE_QP).count(), 900);
}

TEST(Hardware, FaultsGetTheirLineAndCause) {
    const std::pair<std::string, const char*> cases[] = {
        {replaced(file, "format = 1", "format = 2"), "f:1: format 2 is newer"},
        {replaced(file, "planes = 2", "planes = 16"), "f:5: 'planes' must be a whole number"},
        {replaced(file, "planes = 2", "planes = 3"), "f:7: this adapter takes 3 cables"},
        {replaced(file, "XDR", "GDR"), "f:6: 'speed' must be"},
        {replaced(file, "port = 2", "port = 1"), "f:7: port 1 of \"a\" already has a cable"},
        {replaced(file, "switch = \"a\"", "switch = \"b\""), "f:7: no earlier [[switch]]"},
        {file + "guid = \"0a02:c903:00b0:0000\"\n", "f:8: duplicate GUID"},
        {file + "capabilities.teapot = 1\n", "f:8: mlx5_ifc.h has no capability 'teapot'"},
        {file + "latency_us.brew = 1\n", "f:8: mlx5_ifc.h has no command 'brew'"},
        {file + "latency_us.default = -1\n", "f:8: 'default' must be a whole number from 0"},
        {file + "capabilities.xrc = 2\n", "f:8: 'xrc' must be a whole number from 0 to 1"},
    };
    for (const auto& [text, cause] : cases)
        EXPECT_THAT(fault(text), testing::StartsWith(cause));
}

TEST(Hardware, SlipsOfTypingAndPastingAreNamed) {
    EXPECT_THAT(fault(file + "width = \"4\""), testing::EndsWith("to 12, without quotes"));
    EXPECT_THAT(fault(file + "link = \"ethernet.\""), testing::EndsWith("not \"ethernet.\""));
    EXPECT_THAT(fault("[[adapter]]\nspeed = \"XDR.\""), testing::EndsWith("not \"XDR.\""));
    EXPECT_THAT(fault("```toml\n" + file), testing::EndsWith("remove this Markdown code fence"));
}

TEST(Hardware, TrueAndFalseAreOnlyForOneBit) {
    for (const std::string key :
         {"planes", "width", "guid", "capabilities.log_max_qp", "latency_us.default"})
        EXPECT_THAT(fault("[[adapter]]\ncables = []\n" + key + " = true"),
                    HasSubstr("must be a whole number"))
            << key;
    EXPECT_THAT(fault(replaced(file, "port = 1", "port = true")),
                HasSubstr("must be a whole number"));
    const AdapterSpec adapter =
        read(file + "capabilities.xrc = true\nlatency_us.default = 1e3").adapters.at(0);
    EXPECT_EQ(adapter.capabilities.at(0).at(0).value, 1);
    EXPECT_EQ(adapter.default_latency.count(), 1000);
}

TEST(Hardware, BareGuidThatIsNoTomlIntegerGetsAHint) {
    for (const char* line :
         {"guid = 0xb83fd20300a00000", "guid = 13276561129393750016", "GUID = b83f:d203:00a0:0000",
          "guid = 0002c90300a00000", "vport.node_guid = 0xb83fd20300a00000"})
        EXPECT_THAT(fault(file + line),
                    testing::MatchesRegex("f:8: .*hexadecimal digits in quotes.*"));
    EXPECT_THAT(fault(file + "planes = = 1 # guid"), testing::Not(HasSubstr("in quotes")));
    EXPECT_EQ(read(file + "guid = \"0xb83fd20300a00000\"").adapters.at(0).node.guid,
              0xb83fd20300a00000);
}

TEST(Hardware, KeyOfCountlessPartsIsRefused) {
    const std::string dots(500'000, '.'), key = replaced(dots, ".", "a.") + "a";
    for (const std::string& line :
         {key + " = 1", "[" + key + "]", "x = { " + key + " = 1 }", "'#'." + key + " = 1",
          R"(x = { y = """\""""", )" + key + " = 1 }"})
        EXPECT_EQ(fault(file + line), "f:8: a key has more dotted parts than the limit of 16");
    EXPECT_EQ(fault(file + "description = '" + dots.substr(0, 64) + "' # " + key), "(accepted)");
}

TEST(Hardware, CutAnywhereIsRefused) {
    for (std::size_t size = 0; size + 1 < file.size(); ++size)
        ASSERT_THAT(fault(file.substr(0, size)), testing::StartsWith("f:")) << size;
}

} // namespace sim::test
