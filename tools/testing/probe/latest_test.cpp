// SPDX-License-Identifier: GPL-2.0
// What Linux has gained since 6.12. Debian's libibverbs does not name these yet.
#include "endpoint.h"

#include <cstdlib>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>

namespace probe {

TEST(Latest, EveryStaticRateOfTheKernelIsAccepted) {
    constexpr std::uint8_t rate_1600_gbps = 25;
    const Endpoint end{"mlx5_0"};
    for (std::uint8_t rate = IBV_RATE_2_5_GBPS; rate <= rate_1600_gbps; ++rate) {
        ibv_ah_attr ah_attr{.dlid = 1, .static_rate = rate, .port_num = 1};
        const Owned<ibv_ah> ah{ibv_create_ah(end.pd.get(), &ah_attr), ibv_destroy_ah};
        EXPECT_TRUE(ah) << +rate;
    }
}

TEST(Latest, PortHasItsSpeed) {
    constexpr std::uint16_t query_port_speed = UVERBS_METHOD_QUERY_GID_ENTRY + 1;
    const char *device = std::getenv("DEVICE"), *gbps = std::getenv("GBPS");
    ASSERT_TRUE(device && gbps);
    std::uint64_t speed = -1;
    alignas(8) char bytes[sizeof(ib_uverbs_ioctl_hdr) + 2 * sizeof(ib_uverbs_attr)];
    auto* request = new (bytes) ib_uverbs_ioctl_hdr{.length = sizeof(bytes),
                                                    .object_id = UVERBS_OBJECT_DEVICE,
                                                    .method_id = query_port_speed,
                                                    .num_attrs = 2,
                                                    .driver_id = RDMA_DRIVER_MLX5};
    request->attrs[0] = {.attr_id = 0, .len = 8, .data = 1};
    request->attrs[1] = {.attr_id = 1, .len = 8, .data = reinterpret_cast<std::uintptr_t>(&speed)};
    check(::ioctl(open_device(device)->cmd_fd, RDMA_VERBS_IOCTL, request), "query_port_speed");
    EXPECT_EQ(speed, 10 * std::stoul(gbps));
}

} // namespace probe
