// SPDX-License-Identifier: GPL-2.0
#include "support.h"

namespace sim::test {

TEST(Fields, AgreeWithOneBitAtATime) {
    std::mt19937_64 random{1};
    for (int round = 0; round < 2000; ++round) {
        Bytes bytes(24);
        std::ranges::generate(bytes, std::ref(random));
        const Field field{random() % 128, 1 + random() % 64};
        const u64 value = random();
        Bytes expected = bytes;
        for (std::size_t bit = 0; bit < field.bits; ++bit) {
            const std::size_t at = field.offset + field.bits - 1 - bit;
            const u8 mask = 0x80 >> at % 8;
            expected[at / 8] = (expected[at / 8] & ~mask) | (value >> bit & 1 ? mask : 0);
        }
        set(bytes, field, value);
        ASSERT_EQ(bytes, expected);
        ASSERT_EQ(get(bytes, field), value & field.max());
    }
}

TEST(Fields, NeverReachPastTheirBuffer) {
    Bytes bytes(4);
    EXPECT_THROW(get(bytes, {25, 8}), ShortBuffer);
    EXPECT_THROW(set(bytes, {32, 1}, 0), ShortBuffer);
    EXPECT_THROW(slice(View{bytes}, 2, ~std::size_t{0}), ShortBuffer);
}

#define EXPECT_AS_COMPILED(layout, member)                                                         \
    EXPECT_EQ(layouts().find(#layout)->find(#member)->offset, IFC(layout, member).offset);         \
    EXPECT_EQ(layouts().find(#layout)->find(#member)->bits, IFC(layout, member).bits);             \
    EXPECT_EQ(layouts().find(#layout)->bits, 8 * IFC_BYTES(layout))

TEST(Layouts, AgreeWithTheCompiler) {
    EXPECT_AS_COMPILED(cmd_hca_cap, device_frequency_khz);
    EXPECT_AS_COMPILED(cmd_hca_cap_2, multiplane_qp_ud);
    EXPECT_AS_COMPILED(create_qp_in, qpc.secondary_address_path.rgid_rip);
    EXPECT_AS_COMPILED(create_mkey_in, translations_octword_actual_size);
    EXPECT_AS_COMPILED(ppcnt_reg, counter_set);
    EXPECT_AS_COMPILED(query_hca_cap_out, capability);
}

TEST(Layouts, KnowWhatAPatchAdds) {
    const Layouts patched{R"(enum { MLX5_CMD_OP_BREW = 0xbee, };
        struct mlx5_ifc_brew_in_bits { u8 opcode[0x10]; /* u8 not[1]; */ u8 cups[0x4]; };)"};
    EXPECT_EQ(patched.opcode("brew"), 0xbee);
    EXPECT_EQ(patched.opcode_name(0xbee), "BREW");
    EXPECT_EQ(patched.find("brew_in")->find("cups")->offset, 16);
    EXPECT_FALSE(patched.find("brew_in")->find("not"));
}

} // namespace sim::test
