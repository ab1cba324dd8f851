// SPDX-License-Identifier: GPL-2.0
// A work item, which calls a method of its owner in a worker that may sleep.
//
// `queue` serves any context. `disable` and the destructor wait for the method, so their caller
// must hold none of its locks. Declare it after the members that the method uses.
#pragma once

#include <planar/memory.hpp>

namespace planar {

template <typename Owner, void (Owner::*Method)()> class Work : planar_work, Pinned {
public:
    explicit Work(Owner& owner) : planar_work{}, owner_{owner} {
        planar_work_init(this,
                         [](planar_work* work) { (static_cast<Work*>(work)->owner_.*Method)(); });
    }
    ~Work() { disable(); }

    // It does nothing while the item is already queued, or once it is disabled.
    void queue(unsigned delay_ms = 0) { planar_work_queue(this, delay_ms); }
    void disable() { planar_work_disable(this); }

private:
    Owner& owner_;
};

} // namespace planar
