// SPDX-License-Identifier: GPL-2.0
#include "../fakes/fake_provider.hpp"

using namespace planar;
using namespace planar::test;

namespace {

constexpr struct {
    const char* word;
    u32 type;
} user_types[] = {{"RC", PLANAR_QPT_RC},
                  {"UC", PLANAR_QPT_UC},
                  {"UD", PLANAR_QPT_UD},
                  {"RAW_PACKET", PLANAR_QPT_RAW_PACKET},
                  {"XRC_INI", PLANAR_QPT_XRC_INI}};

constexpr PortFacts speaking(u8 protocols, u32 withheld = 0) {
    return {.pkeys = 4, .gids = 2, .protocols = protocols, .withheld_qp_types = withheld};
}

Array<char> read(const char* device, u32 port, const char* file) {
    auto page = Array<char>::create(4096);
    if (EXPECT(page))
        EXPECT(test_read_port_file(device, port, file, page->span().data()) > 0);
    return *std::move(page);
}

bool reads(const char* device, u32 port, const char* file, const char* expected) {
    return __builtin_strcmp(&read(device, port, file)[0], expected) == 0;
}

bool lists(const Array<char>& line, const char* word) {
    const size_t size = __builtin_strlen(word);
    for (size_t at = 0; line[at]; ++at)
        if ((at == 0 || line[at - 1] == ' ') && !__builtin_memcmp(&line[at], word, size) &&
            line[at + size] <= ' ')
            return true;
    return false;
}

} // namespace

TEST(core_qp_types, each_protocol_has_its_row) {
    constexpr struct {
        u8 protocols;
        const char *names, *types;
    } rows[] = {{infiniband, "ib\n", "RC UC UD XRC_INI XRC_TGT\n"},
                {roce_v1 | roce_v2 | raw_packet, "roce_v1 roce_v2 raw_packet\n",
                 "RC UC UD RAW_PACKET XRC_INI XRC_TGT\n"},
                {raw_packet, "raw_packet\n", "RAW_PACKET\n"},
                {iwarp, "iwarp\n", "RC\n"},
                {usnic, "usnic\n", "UD\n"}};
    for (const auto& row : rows) {
        const auto adapter = MUST(plug(speaking(row.protocols)));
        EXPECT(reads(parent, 1, "protocols", row.names));
        EXPECT(reads(parent, 1, "qp_types", row.types));
    }
}

TEST(core_qp_types, plane_offers_nothing) {
    const auto adapter = MUST(plug_with_smi());
    EXPECT(reads(smi, 3, "protocols", "\n") && reads(smi, 3, "qp_types", "\n"));
    EXPECT_EQ(test_create_qp(smi, 3, PLANAR_QPT_RESERVED1), -PLANAR_EOPNOTSUPP);
    EXPECT_EQ(test_create_qp(parent, 1, PLANAR_QPT_RESERVED1), 0);
    EXPECT_EQ(test_create_qp(parent, 1, PLANAR_QPT_RESERVED1 + 1), -PLANAR_EOPNOTSUPP);
}

TEST(core_qp_types, list_and_truth_never_disagree) {
    Random random{8};
    for (int round = 0; round < 8; ++round) {
        const auto adapter = MUST(plug(speaking(random.below(64), random.next() & random.next())));
        const auto line = read(parent, 1, "qp_types");
        for (const auto& [word, type] : user_types)
            EXPECT_EQ(test_create_qp(parent, 1, type), lists(line, word) ? 0 : -PLANAR_EOPNOTSUPP);
    }
}

TEST(core_qp_types, qp_cannot_move_to_a_port_that_lacks_its_type) {
    const auto fake = MUST(make_box<FakeProvider>(speaking(infiniband, qp_types(PLANAR_QPT_UC))));
    fake->add_ports(1, speaking(usnic));
    const auto registration = MUST(fake->plug());
    EXPECT(reads(parent, 1, "qp_types", "RC UD XRC_INI XRC_TGT\n"));
    EXPECT_EQ(test_move_qp(parent, 1, PLANAR_QPT_RC), 0);
    EXPECT_EQ(test_move_qp(parent, 2, PLANAR_QPT_UD), 0);
    fake->fail_after(4); // the PD, its key, the CQ and the QP: the move must not be asked for
    EXPECT_EQ(test_move_qp(parent, 2, PLANAR_QPT_RC), -PLANAR_EOPNOTSUPP);
    EXPECT(fake->failure_pending());
}
