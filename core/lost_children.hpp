// SPDX-License-Identifier: GPL-2.0
// The names of sub-devices whose adapters went away for a reset, until those are back.
#pragma once

#include <planar/internal/core.h>
#include <planar/lock.hpp>

namespace planar {

struct DeviceName {
    static DeviceName of(const char* name);
    explicit operator bool() const { return text[0] != 0; }

    char text[PLANAR_NAME_SIZE];
};

class LostChildren : Pinned {
public:
    // There is one, for as long as the module is loaded.
    static Result<> start();
    static void stop();

    static Result<> remember(u64 node_guid, const DeviceName& name);
    // Also forgets it. The name is empty if there is none.
    static DeviceName take(u64 node_guid);

private:
    struct Entry {
        u64 node_guid;
        DeviceName name;
        Box<Entry> next;
    };

    static constinit inline LostChildren* only_ = nullptr;
    Locked<Box<Entry>> first_{"planar_lost_children"};
};

} // namespace planar
