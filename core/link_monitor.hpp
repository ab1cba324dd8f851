// SPDX-License-Identifier: GPL-2.0
// Logs each plane of a sub-device that goes down, and that comes back.
//
// The port stays up while any plane is, so no event need tell of it. We look for ourselves, every
// `link_poll_seconds` and whenever a user asks.
//
// Every call may sleep. The provider is called under down_.
#pragma once

#include "port.hpp"

#include <planar/internal/core.h>
#include <planar/work.hpp>

namespace planar {

class LinkMonitor : Pinned {
public:
    LinkMonitor(Port& port, const ib_device* sub_device, const device* log)
        : port_{port}, sub_device_{sub_device}, log_{log} {}

    void start();
    void stop() { worker_.disable(); }
    Result<bool> is_up(u8 plane);

private:
    struct Down {
        u32 planes;
    };

    void poll();

    Port& port_;
    const ib_device* sub_device_;
    const device* log_;
    Locked<Down> down_{"planar_planes_down"};
    Work<LinkMonitor, &LinkMonitor::poll> worker_{*this};
};

} // namespace planar
