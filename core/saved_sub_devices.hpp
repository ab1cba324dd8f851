// SPDX-License-Identifier: GPL-2.0
// The names of sub-devices whose adapters went away for a reset, until those adapters are back.
//
// Every call may sleep. No other lock is taken under this one.
#pragma once

#include <planar/list.hpp>
#include <planar/lock.hpp>

#include <rdma_bindings.h>

namespace planar {

struct DeviceName {
    static DeviceName of(const char* name);
    explicit operator bool() const { return text[0] != 0; }

    char text[IB_DEVICE_NAME_MAX];
};

class SavedSubDevices : Pinned {
public:
    // There is one instance, for as long as the module is loaded.
    static Result<> init();
    static void exit();

    static Result<> save(u64 node_guid, const DeviceName& name);
    // Returns the name and forgets it. The name is empty if none was saved.
    static DeviceName take(u64 node_guid);

private:
    struct Entry {
        u64 node_guid;
        DeviceName name;
        ListLink<Entry> link;
    };

    static constinit inline SavedSubDevices* instance_ = nullptr;
    Locked<OwningList<Entry>> entries_{"planar_saved_sub_devices"};
};

} // namespace planar
