// SPDX-License-Identifier: GPL-2.0
// Hardware files with several hosts, and with cables between switches.
#include "config/assembly.h"
#include "support.h"

namespace sim::test {
namespace {

Hardware read(const std::string& text) { return parse_hardware(text, "f", layouts()); }

std::string fault(const std::string& text) {
    return complaint([&] { read(text); });
}

std::string adapter(std::string_view host, std::string_view more = "") {
    return std::format("[[adapter]]\ncables = []\nhost = '{}'\n{}", host, more);
}

std::string switch_with(std::string_view name, std::string_view cables, std::string_view link) {
    return std::format("[[switch]]\ndescription = '{}'\nlink = '{}'\ncables = [{}]\n", name, link,
                       cables);
}

} // namespace

TEST(Hosts, EachCountsItsOwnNamesAndSlots) {
    const Hardware hardware = read(adapter("a") + adapter("B", "vfs = 1\n") + adapter("a"));
    std::vector<std::string> seen;
    seen.reserve(hardware.adapters.size());
    for (const AdapterSpec& spec : hardware.adapters)
        seen.push_back(std::format("{} {:#x}", spec.node.description, spec.devfn));
    EXPECT_THAT(seen, ElementsAre("a mlx5_0 0x40", "b mlx5_0 0x40", "a mlx5_1 0x48"));
    EXPECT_EQ(hardware.adapters[1].vfs.at(0).devfn, 0x48);
    EXPECT_EQ(hardware.adapters[1].vfs.at(0).host, "b");
    EXPECT_NE(hardware.adapters[0].node.guid, hardware.adapters[1].node.guid);
}

TEST(Hosts, FaultsAreNamed) {
    for (const char* name :
         {"", "1a", "../a", "a b", "a;b", "~a", "abcdefghijklmnopqrstuvwxyzabcdefg"})
        EXPECT_THAT(fault(adapter(name)), HasSubstr("f:3: 'host' must be a letter"));
    EXPECT_THAT(fault(adapter("a") + "[[adapter]]\ncables = []"), HasSubstr("every adapter names"));
    EXPECT_THAT(fault(adapter("a", "link = 'ethernet'\n") +
                      adapter("b", "link = 'ethernet'\nfunction = 'second'")),
                HasSubstr("a second function must follow"));
    std::string many;
    for (char name = 'a'; name <= 'i'; ++name)
        many += adapter({&name, 1});
    EXPECT_THAT(fault(many), HasSubstr("more hosts than the limit of 8"));
}

TEST(SwitchCables, EitherEndPullsAndEitherReplugs) {
    const std::string text =
        switch_with("spine", "", "infiniband") +
        switch_with("leaf", "{from = 7, switch = 'spine', port = 2}", "infiniband") +
        "speed = 'XDR'\nwidth = 1\n" + adapter("a");
    Fabric fabric;
    assemble(fabric, read(text), nullptr);
    Port &spine = fabric.nodes()[0].ports[2], &leaf = fabric.nodes()[1].ports[7];
    ASSERT_EQ(spine.peer, &leaf);
    EXPECT_EQ(spine.rate(), (Rate{find_speed("XDR"), find_width(1)}));
    fabric.set_plugged(spine, false);
    EXPECT_FALSE(leaf.link_up());
    fabric.set_plugged(leaf, true);
    EXPECT_TRUE(spine.link_up());
}

TEST(SwitchCables, FaultsAreNamed) {
    const auto joined = [](std::string_view cables, std::string_view link = "infiniband") {
        return fault(switch_with("a", "", link) + switch_with("b", cables, link) + adapter("a"));
    };
    const std::string first = "{from = 1, switch = 'a', port = 1}, ";
    EXPECT_EQ(joined(first + "{from = 2, switch = 'a', port = 2}"), "(accepted)");
    EXPECT_EQ(joined(first, "ethernet"), "(accepted)");
    EXPECT_THAT(joined(first + "{from = 2, switch = 'a', port = 2}", "ethernet"),
                HasSubstr("f:8: this cable closes a loop"));
    EXPECT_THAT(joined(first + "{from = 1, switch = 'a', port = 2}"),
                HasSubstr("port 1 of this switch already"));
    EXPECT_THAT(joined(first + "{from = 2, switch = 'a', port = 1}"),
                HasSubstr("port 1 of \"a\" already"));
    EXPECT_THAT(joined("{from = 9, switch = 'a', port = 1}"), HasSubstr("from 1 to 8"));
    EXPECT_THAT(joined("{from = 1, switch = 'b', port = 2}"), HasSubstr("no earlier [[switch]]"));
}

} // namespace sim::test
