// SPDX-License-Identifier: GPL-2.0
#include "link_monitor.hpp"

namespace planar {

// While polling is off, the worker still wakes each second to see whether it is on again.
void LinkMonitor::start() { worker_.queue(at_least(planar_link_poll_seconds(), 1U) * 1000); }

Result<bool> LinkMonitor::is_up(u8 plane) {
    auto down = down_.lock();
    const bool is_up = TRY(port_.is_link_up(plane));
    if (is_up == static_cast<bool>(down->planes >> plane & 1)) {
        down->planes ^= 1U << plane;
        planar_warn(log_, "%s: the link of plane %u is %s", planar_ib_name(sub_device_), plane,
                    is_up ? "up again" : "down");
    }
    return is_up;
}

// Firmware that fails one query would fail the others too, and each is logged.
void LinkMonitor::poll() {
    for (u8 plane = 1; planar_link_poll_seconds() && plane <= port_.facts().planes; ++plane)
        if (!is_up(plane))
            break;
    start();
}

} // namespace planar
