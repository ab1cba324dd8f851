// SPDX-License-Identifier: GPL-2.0
// Doorbell pages for guests with pages of 4, 16 and 64 KiB.
#include "queue/uars.h"
#include "rig.h"

namespace sim::test {

TEST(Uars, EachIndexHasItsOwnPlaceInTheBarUntilThatIsFull) {
    for (const u64 log_size : {0, 2, 4})
        for (const bool is_4k : {false, true}) {
            struct Plain : Rig {
                void TestBody() override {}
            } rig;
            rig.set_capability(IFC(cmd_hca_cap, log_uar_page_sz), log_size);
            rig.set_capability(IFC(cmd_hca_cap, uar_4k), is_4k);
            Uars uars{rig.function->vhca()};
            const u64 page = 4096 << log_size, per_page = is_4k ? page / 4096 : 1;

            const u32 index = uars.allocate();
            EXPECT_EQ(index, 4 * per_page);
            for (u64 part = 0; part < page / 4096; ++part) {
                const Uar* found = uars.find_in_bar(4 * page + part * 4096 + 0x800);
                EXPECT_EQ(found ? found->number : 0, part < per_page ? index + part : 0);
            }
            EXPECT_FALSE(uars.find_in_bar(5 * page));

            auto held = uars.at(index + per_page - 1);
            EXPECT_THROW(uars.deallocate(index), Refusal);
            held.reset();
            uars.deallocate(index);

            while ((5 + uars.size()) * page <= limit::memic_start)
                uars.allocate();
            EXPECT_THROW(uars.allocate(), Refusal);
        }
}

} // namespace sim::test
