// SPDX-License-Identifier: GPL-2.0
#include "config/topology.h"
#include "support.h"

namespace sim::test {
namespace {

const std::string dump = "# Topology file\n"
                         "vendid=0x2c9\n"
                         "devid=0xd2f2\n"
                         "switchguid=0x00ab0000000000f1(ab0000000000f1)\n"
                         "Switch\t8 \"S-00ab0000000000f1\"\t\t# \"caf\u00e9\" enhanced port 0\n"
                         "[1]\t\"H-00ab0000000000a1\"[1](ab0000000000a2)\t# \"one\" lid 2 4xHDR\n"
                         "[7]\t\"H-00ab0000000000b1\"[2](ab0000000000b3)\t# \"two\" lid 3 1xSDR\n"
                         "\n"
                         "caguid=0x00ab0000000000a1\n"
                         "Ca\t1 \"H-00ab0000000000a1\"\t\t# \"one\"\n"
                         "[1](ab0000000000a2)\t\"S-00ab0000000000f1\"[1]\t# lid 2 4xHDR\n"
                         "\n"
                         "caguid=0x00ab0000000000b1\n"
                         "Ca\t2 \"H-00ab0000000000b1\"\t\t# \"two\"\n"
                         "[2](ab0000000000b3)\t\"S-00ab0000000000f1\"[7]\t# lid 3 1xSDR\n";

Topology read(const std::string& raw) { return parse_topology(normalise_text(raw, "f"), "f"); }

std::string fault(const std::string& raw) {
    return complaint([&] { read(raw); });
}

std::string all_of(const Topology& topology) {
    std::string text;
    for (const NodeSpec& node : topology.nodes)
        text += std::format("{:x} {} {};", node.guid, node.ports, node.description);
    for (const auto& [ends, rate] : topology.cables)
        text += std::format("{}/{} {}/{} {:x} {}x{};", ends[0].node, ends[0].port, ends[1].node,
                            ends[1].port, ends[1].port_guid, rate.width->lanes, rate.speed->name);
    return text;
}

std::string as_utf16(const std::string& latin1) {
    std::string wide = "\xff\xfe";
    for (const char letter : latin1)
        (wide += letter) += '\0';
    return wide;
}

} // namespace

TEST(Topology, ReadsNodesCablesAndRates) {
    EXPECT_EQ(all_of(read(dump)),
              "ab0000000000f1 8 caf\u00e9;ab0000000000a1 1 one;ab0000000000b1 2 two;"
              "0/1 1/1 ab0000000000a2 4xHDR;0/7 2/2 ab0000000000b3 1xSDR;");
    EXPECT_EQ(read(dump).summary(), "1 switches, 2 adapters, 2 cables");
}

TEST(Topology, InventedGuidsAreLocalAndCanBeServiceIds) {
    const u64 first_octet = read("Hca 1 \"a\"\n").nodes.at(0).guid >> 56;
    EXPECT_EQ(first_octet & 3, 2) << "locally administered, and no group";
    EXPECT_NE(first_octet, 0x02) << "ib_cm refuses to listen on such a service ID";
}

TEST(Topology, AnyMixOfTheWaysToSaveItGivesTheSameResult) {
    using Change = std::pair<const char*, const char*>;
    constexpr Change changes[] = {
        {"0x00ab", "0xAB"}, {"\"H-00ab", "\"h-AB"}, {"Switch\t", "SWITCH\t"}, {"caguid", "CaGuid"},
        {"\t\t", "\t"},     {"\t\"", "\""},         {"\t", "    "},           {"\n\n", "\n"},
        {"\n", " \n"},      {"\n", "\r\n"}};
    std::mt19937 random{2};
    for (int round = 0; round < 300; ++round) {
        std::string text = dump;
        if (random() % 2)
            text.insert(0, "$ ibnetdiscover\nSwitch 1 was replaced [2] days ago\n")
                .append("Regards\n");
        for (const auto& [from, to] : changes)
            if (random() % 2)
                text = replaced(text, from, to);
        const std::string latin1 = replaced(text, "\u00e9", "\xe9");
        const std::string forms[] = {text, "\xef\xbb\xbf" + text, latin1, as_utf16(latin1)};
        ASSERT_EQ(all_of(read(forms[random() % 4])), all_of(read(dump))) << text;
    }
}

TEST(Topology, FaultsGetTheirLineAndCause) {
    EXPECT_THAT(fault(replaced(dump, "f1\"[7]", "f1\"[1]")),
                HasSubstr("f:7: the cable's two ends disagree: line 15"));
    EXPECT_EQ(fault(replaced(dump, "caguid=0x00ab0000000000b1", "caguid=0xab0000000000a1")),
              "f:14: duplicate GUID 0x00ab0000000000a1, first on line 10");
    EXPECT_THAT(fault(replaced(dump, "00b3", "00a2")), HasSubstr("f:15: duplicate port GUID"));
    EXPECT_THAT(fault(replaced(dump, "\n[7]", "\n[9]")), HasSubstr("f:7: "));
    EXPECT_THAT(fault("\ufeff\r\n"), HasSubstr("f: the file is empty"));
    EXPECT_THAT(fault("hello\n"), HasSubstr("is this ibnetdiscover's output?"));
}

TEST(Topology, OtherReportsOfIbnetdiscoverAreNamed) {
    const std::string ports =
        "SW     3  1 0x00ab0000000000f1 4x HDR - CA     2  1 0x00ab0000000000a2 ( 'a' - 'one' )\n";
    const std::string list =
        "Ca\t : 0x00ab0000000000a1 ports 1 devid 0x1023 vendid 0x2c9 \"one\"\n";
    EXPECT_THAT(fault(ports), HasSubstr("f: this is the output of ibnetdiscover -p, which lacks"));
    EXPECT_THAT(fault(list), HasSubstr("f: this is the output of ibnetdiscover -l"));
    EXPECT_EQ(all_of(read(ports + dump + list)), all_of(read(dump)));
}

TEST(Topology, CutAnywhereIsRefusedOrWhole) {
    for (std::size_t size = dump.find("vendid=") + 7; size < dump.rfind("[7]") + 3; ++size)
        ASSERT_THAT(fault(dump.substr(0, size)), HasSubstr("cut off?")) << size;
}

TEST(Topology, DamageIsAcceptedOrNamedButNeverThrowsAnythingElse) {
    std::mt19937 random{3};
    for (int round = 0; round < 2000; ++round) {
        std::string text = dump;
        for (int hits = 0; hits < 3; ++hits)
            text[random() % text.size()] = "[]()\"\n09x=#"[random() % 11];
        const std::string said = fault(text);
        ASSERT_TRUE(said == "(accepted)" || said.starts_with("f:")) << said;
    }
}

TEST(Topology, OneNodePastTheLimitIsRefused) {
    std::string text;
    for (std::size_t node = 0; node < Topology::max_nodes; ++node)
        text += std::format("Hca 1 \"n{}\"\n", node);
    EXPECT_EQ(read(text).nodes.size(), Topology::max_nodes);
    EXPECT_EQ(fault(text + "Hca 1 \"last\"\n"), "f:100001: more nodes than the limit of 100000");
}

} // namespace sim::test
