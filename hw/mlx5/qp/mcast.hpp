// SPDX-License-Identifier: GPL-2.0
// A QP's multicast groups. ib_core tells them apart by GID and LID, and firmware by GID alone.
//
// Every call may sleep. Commands are sent under groups_, and no lock of ours is taken under it.
#pragma once

#include "../fw/command.hpp"

#include <planar/facts.h>

namespace planar::mlx5 {

class McastGroups : Pinned {
public:
    Result<> attach(const Firmware& fw, u32 qpn, const planar_gid& mgid);
    // ib_core forgets an attachment whatever we answer, and after an error never frees the QP. So
    // if firmware refuses, that is only logged, and `detach_all` tries again.
    Result<> detach(const Firmware& fw, u32 qpn, const planar_gid& mgid);
    void detach_all(const Firmware& fw, u32 qpn);

private:
    struct Group {
        planar_gid mgid;
        u32 attachments;
        ListLink<Group> link;
    };

    static Group* find(const OwningList<Group>& groups, const planar_gid& mgid);

    Locked<OwningList<Group>> groups_{"planar_mlx5_mcast_groups"};
};

} // namespace planar::mlx5
