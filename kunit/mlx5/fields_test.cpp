// SPDX-License-Identifier: GPL-2.0
// Expected bytes are written out here, so that a mistake in the accessors cannot hide itself.
#include "../../hw/mlx5/qp/av.hpp"
#include "../fakes/fake_mdev.hpp"

using namespace planar;
using namespace planar::mlx5;

TEST(mlx5_fields, fields_land_big_endian_and_spare_their_neighbours) {
    alignas(4) u8 bytes[bytes_of<LAYOUT(ads)>]{};
    Result<> outcome;
    const Writer<LAYOUT(ads)> path{bytes, outcome};
    path.set(IFC(ads, mlid), 0x7f);
    path.set(IFC(ads, rlid), 0x1234);
    path.set(IFC(ads, plane_index), 3);
    path.set(IFC(ads, mlid), 0x05);
    EXPECT(outcome && bytes[4] == 3 && bytes[5] == 0x05 && bytes[6] == 0x12 && bytes[7] == 0x34);
    EXPECT_EQ(Reader<LAYOUT(ads)>{bytes}.get(IFC(ads, rlid)), 0x1234);
}

TEST(mlx5_fields, any_value_that_fits_reads_back) {
    u32 words[bytes_of<LAYOUT(qpc)> / 4]{};
    Result<> outcome;
    test::Random random{2};
    const auto round_trip = [&](auto field) {
        const u64 value = random.next() & field.max;
        Writer<LAYOUT(qpc)>{words, outcome}.set(field, value);
        EXPECT_EQ(Reader<LAYOUT(qpc)>{words}.get(field), value);
    };
    for (int round = 0; round < 100; ++round) {
        round_trip(IFC(qpc, rlky));
        round_trip(IFC(qpc, pd));
        round_trip(IFC(qpc, q_key));
        round_trip(IFC(qpc, dbr_addr));
    }
}

TEST(mlx5_fields, value_that_does_not_fit_never_reaches_firmware) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto fw = MUST(make_box<Firmware>(mdev.get()));
    Register<LAYOUT(ptys_reg)> ptys{MLX5_REG_PTYS};
    ptys.in().set(IFC(ptys_reg, plane_ind), 16);
    EXPECT_ERROR(ptys.read(*fw), Error::invalid);
    EXPECT_EQ(mdev->commands, 0);
}

TEST(mlx5_fields, address_has_its_route_and_a_rate_that_the_adapter_knows) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    mdev->set_cap(CAP_GEN(stat_rate_support), 1U << 8);
    const auto fw = MUST(make_box<Firmware>(mdev.get()));
    pmlx_ah_attr to{.dlid = 0xabcd,
                    .sl = 5,
                    .src_path_bits = 3,
                    .static_rate = 6,
                    .has_grh = true,
                    .sgid_index = 2,
                    .hop_limit = 9,
                    .flow_label = 0x12345};
    to.dgid.bytes[15] = 0x77;
    const mlx5_av address = MUST(create_ah(*fw, to, nullptr));
    const auto word = [&](size_t index) -> u32 {
        return reinterpret_cast<const Be32*>(&address)[index];
    };
    EXPECT_EQ(word(3), 0x8503abcd);
    EXPECT_EQ(word(6), 9);
    EXPECT_EQ(word(7), 0x40212345);
    EXPECT_EQ(word(11), 0x77);
    EXPECT_ERROR(create_ah(*fw, {.static_rate = 200}, nullptr), Error::invalid);
    const mlx5_av fastest =
        MUST(create_ah(*fw, {.static_rate = 25, .rate_mbps = 1600000}, nullptr));
    EXPECT_EQ(fastest.stat_rate_sl, 0);
}
