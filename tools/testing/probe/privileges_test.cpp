// SPDX-License-Identifier: GPL-2.0
// What a user without privileges must be refused, under both drivers.
#include "endpoint.h"

#include <unistd.h>

namespace probe {
namespace {

struct Unprivileged : testing::Test {
    static constexpr uid_t nobody = 65534;

    Unprivileged() { check(::seteuid(nobody), "seteuid"); }
    ~Unprivileged() override { EXPECT_EQ(::seteuid(0), 0); }
};

} // namespace

TEST_F(Unprivileged, CannotMakeARawQp) {
    const Endpoint end{"mlx5_0"};
    ibv_qp_init_attr raw = end.qp_init_attr(IBV_QPT_RAW_PACKET);
    EXPECT_FALSE(ibv_create_qp(end.pd.get(), &raw));
    EXPECT_EQ(errno, EPERM);
}

TEST_F(Unprivileged, CannotUseAPrivilegedQKey) {
    const Endpoint end{"mlx5_0", {.type = IBV_QPT_UD}};
    ibv_qp_attr attr{.qp_state = IBV_QPS_INIT, .qkey = 0x80010000};
    EXPECT_EQ(ibv_modify_qp(end.qp.get(), &attr, IBV_QP_STATE | IBV_QP_QKEY), EPERM);
}

} // namespace probe
