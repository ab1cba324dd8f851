// SPDX-License-Identifier: GPL-2.0
// One ib_device: an adapter's parent, or its SMI sub-device. A `port_num` here is the device's own,
// which on a sub-device is a plane.
//
// `dispatch_event` serves any context. Everything else may sleep. Neither lock is held while the
// other is taken.
#pragma once

#include "link_monitor.hpp"
#include "qp_types.hpp"

#include <planar/coalesced_events.hpp>
#include <planar/internal/core.h>

struct planar_device {};

namespace planar {

class Adapter;

class Device : public planar_device, Pinned {
public:
    // With a `parent`, it makes a sub-device that has one port for each plane.
    static Result<Box<Device>> create(Adapter& adapter, const Device* parent);
    Device(Adapter& adapter, bool is_sub_device, u32 ports)
        : adapter_{adapter}, is_sub_device_{is_sub_device}, ports_{ports} {}
    ~Device();

    // Afterwards the device works, or else it is not registered and the cause is returned.
    Result<> register_device(const char* name);
    void unregister_device(const char* cause);

    Adapter& adapter() const { return adapter_; }
    ib_device* ib() const { return ib_.get(); }
    const char* name() const { return planar_ib_name(ib()); }
    bool is_sub_device() const { return is_sub_device_; }
    Path path(u32 port_num) const;
    Port& port(u32 port_num) const;
    Gating gating(u32 port_num) const { return port(port_num).gating(path(port_num).plane); }
    QpTypeCaps qp_type_caps(u32 port_num) const {
        return qp_type_caps_of(port(port_num).facts(), path(port_num));
    }

    Result<bool> is_link_up(u32 port_num) const {
        return links_ ? links_->is_up(path(port_num).plane) : port(port_num).is_link_up(0);
    }

    // Only QP0 and QP1 have their port from the start. Any other is checked again when it gets one.
    Result<> before_create_qp(u32 port_num, u32 type, bool is_user) const;
    Result<> before_modify_qp(const planar_qp_modification& qp) const;
    void after_modify_qp(const planar_qp_modification& qp);
    void before_destroy_qp(u32 port_num, u32 type) {
        record_qp_state(port_num, type, IB_QPS_RESET);
    }
    void record_error(Error error);

    // `adapter_port` is the adapter's number for the port, not this device's.
    void dispatch_event(u32 adapter_port, planar_event event);

private:
    // ib_core drops its clients' errors, so we watch how far ib_mad gets.
    struct MadStartup {
        Array<u8> qps_in_rts; // by port, with a bit for QP0 and one for QP1
        Result<> first_error;
    };
    // ib_core takes events only while a device is registered.
    struct PendingEvents {
        bool is_registered;
        Array<CoalescedEvents> by_port;
    };

    Result<> init_ports();
    Result<> register_with_ib_core(const char* name);
    Error fail_registration(Error error, const char* name, const char* why) const;
    Result<> check_special_qps();
    void replay_pending_events();
    template <typename Visit> void for_each_netdev(Visit visit) const;
    bool has_qp_type(u32 port_num, u32 type) const;
    Result<> check_qp_port(u32 port_num, u32 type) const;
    void record_qp_state(u32 port_num, u32 type, u32 state);

    Adapter& adapter_;
    bool is_sub_device_;
    u32 ports_;
    Locked<MadStartup> mad_startup_{"planar_mad_startup"};
    SpinLocked<PendingEvents> pending_events_{"planar_pending_events"};
    Unique<ib_device, planar_ib_dealloc_device> ib_;
    Box<LinkMonitor> links_; // Only a sub-device has one.
};

} // namespace planar
