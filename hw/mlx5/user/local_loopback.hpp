// SPDX-License-Identifier: GPL-2.0
// Whether an Ethernet vport hears itself. mlx5_core turns that off, since it costs every packet a
// look-up. Two processes on one port need it, so it is on while there are two ucontexts.
//
// Every call may sleep. Commands are sent under users_, which is taken under no other lock.
#pragma once

#include "../api/ethernet.h"
#include "../fw/command.hpp"

namespace planar::mlx5 {

class LocalLoopback : Pinned {
    static void leave(LocalLoopback* loopback) {
        auto users = loopback->users_.lock();
        // After a failure it stays on, which is only slower, and the last user tries again.
        if (--users->count < 2 && users->is_on)
            users->is_on = !loopback->update(false);
    }

public:
    using User = Unique<LocalLoopback, leave>;

    explicit LocalLoopback(const Firmware& fw) : fw_{fw} {}

    Result<User> join() {
        if (!fw_.is_ethernet())
            return User{};
        auto users = users_.lock();
        if (users->count >= 1 && !users->is_on) {
            TRY(update(true));
            users->is_on = true;
        }
        ++users->count;
        return User{this};
    }

private:
    struct Users {
        u32 count;
        bool is_on;
    };

    Result<> update(bool is_on) const {
        return from_errno(pmlx_update_local_lb(fw_.mdev(), is_on));
    }

    const Firmware& fw_;
    Locked<Users> users_{"planar_mlx5_local_loopback"};
};

} // namespace planar::mlx5
