// SPDX-License-Identifier: GPL-2.0
#include "../../hw/mlx5/selection.hpp"
#include "../test.hpp"

using namespace planar;
using namespace planar::mlx5;

TEST(mlx5_selection, any_spelling_of_an_address_selects_it) {
    for (const char* list : {"", "\n", "0000:3b:00.1", "3B:00.1\n", "0:3b:0.1", "5e:00.0, 3b:00.1"})
        EXPECT(MUST(selects(list, "0000:3b:00.1")));
    EXPECT(MUST(selects("10000:01:1f.7", "10000:01:1f.7")));
}

TEST(mlx5_selection, a_subfunction_is_selected_by_its_own_name) {
    for (const char* list : {"", "mlx5_core.sf.2", "3b:00.1, mlx5_core.sf.2\n"})
        EXPECT(MUST(selects(list, "mlx5_core.sf.2")));
    for (const char* list : {"none", "0:0:0.0", "0:0:0.2", "mlx5_core.sf.22"})
        EXPECT(!MUST(selects(list, "mlx5_core.sf.2")));
    EXPECT(!MUST(selects("mlx5_core.sf.0", "0000:00:00.0")));
    EXPECT_ERROR(selects("mlx5_core.sf.", "mlx5_core.sf.2"), Error::invalid);
}

TEST(mlx5_selection, others_are_left) {
    for (const char* list : {"none", "none\n", "3b:00.0", "0001:3b:00.1", "3b:01.1,3c:00.1"})
        EXPECT(!MUST(selects(list, "0000:3b:00.1")));
}

TEST(mlx5_selection, a_mistake_anywhere_refuses_the_list) {
    for (const char* list :
         {"mlx5_0", "3b:00.1,", ",3b:00.1", "3b:00", "00.1", "3b:20.1", "3b:00.8", "100:00.1",
          "0:0:3b:00.1", "3b:00.1;3b:00.0", "100000000:3b:00.1"})
        EXPECT_ERROR(selects(list, "0000:3b:00.1"), Error::invalid);
}
