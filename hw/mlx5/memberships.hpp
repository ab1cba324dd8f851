// SPDX-License-Identifier: GPL-2.0
// A QP's multicast groups. ib_core tells them apart by GID and LID, and firmware by GID alone.
#pragma once

#include "firmware.hpp"

#include <planar/provider.hpp>

namespace planar::mlx5 {

// Every call may sleep.
class Memberships : Pinned {
public:
    Result<> join(const Firmware& firmware, u32 qp_number, const Gid& gid);
    // ib_core forgets a membership whatever we answer, and after an error never frees the QP. So
    // one that firmware keeps is logged, and left again by `leave_all`.
    Result<> leave(const Firmware& firmware, u32 qp_number, const Gid& gid);
    void leave_all(const Firmware& firmware, u32 qp_number);

private:
    struct Group {
        Gid gid;
        u32 joins;
        Box<Group> next;
    };

    static Box<Group>& place_of(Box<Group>& first, const Gid& gid);
    static void drop(Box<Group>& place);

    Locked<Box<Group>> first_{"planar_mlx5_memberships"};
};

} // namespace planar::mlx5
