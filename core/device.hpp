// SPDX-License-Identifier: GPL-2.0
// One ib_device: an adapter's parent, or its SMI sub-device.
#pragma once

#include "port.hpp"
#include "qp_types.hpp"

#include <planar/internal/core.h>
#include <planar/pending.hpp>

struct planar_device {};

namespace planar {

class Adapter;

class Device : public planar_device, Pinned {
public:
    // With a `parent`, a sub-device that has one port for each plane. Not yet registered.
    static Result<Box<Device>> create(Adapter& adapter, const Device* parent);
    Device(Adapter& adapter, bool is_child, u32 ports)
        : adapter_{adapter}, is_child_{is_child}, ports_{ports} {}

    ~Device();

    // Either the device works, or nothing of it is left and the cause is returned.
    Result<> publish(const char* name);
    void withdraw(const char* cause);

    Adapter& adapter() const { return adapter_; }
    ib_device* ib() const { return ib_.get(); }
    bool is_child() const { return is_child_; }
    Path path(u32 number) const;
    Port& port(u32 number) const;
    Gating gating(u32 number) const { return port(number).gating(path(number).plane); }

    Offer offer(u32 number) const { return offer_of(port(number).facts(), path(number)); }
    // Only a management QP has its port from the start.
    Result<> admit_qp(u32 number, u32 type, bool for_user) const;
    Result<> admit_qp_move(u32 number, u32 type) const;
    void qp_entered(u32 number, u32 type, u32 state);
    void note_failure(Error error);

    // Any context. `adapter_port` is the adapter's number, not this device's.
    void deliver(u8 adapter_port, planar_event event);

private:
    // How far ib_mad got.
    struct Startup {
        u32 ready[2]; // by QP type, a bit for each port
        Result<> outcome;
    };
    // ib_core takes events only while a device is registered.
    struct Inbox {
        bool open;
        PendingEvents missed[Port::max_planes + 1]; // by port
    };

    Result<> start(const char* name);
    template <typename Use> void each_netdev(Use use) const;
    Result<> check_management_qps();
    void open_inbox();

    Adapter& adapter_;
    bool is_child_;
    u32 ports_;
    Locked<Startup> startup_{"planar_startup"};
    SpinLocked<Inbox> inbox_{"planar_inbox"};
    Unique<ib_device, planar_ib_free> ib_;
};

} // namespace planar
