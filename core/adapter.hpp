// SPDX-License-Identifier: GPL-2.0
// A registered adapter: its ports, its parent device, and the life of its one sub-device.
//
// `port_event` serves any context. Everything else may sleep.
//
// Lock order: the parent's unregistration_lock and subdev_lock, sub_device_, ib_core's other locks,
// node_desc_, event_targets_, and last a Device's pending events.
#pragma once

#include "device.hpp"
#include "saved_sub_devices.hpp"

struct planar_adapter {};

namespace planar {

class Adapter final : public planar_adapter, EventSink, Pinned {
public:
    static constexpr u32 max_ports = 0xffff;

    static Result<Box<Adapter>> create(Provider& provider, const planar_registration& how);
    Adapter(Provider& provider, const planar_registration& how)
        : provider_{provider}, registration_{how} {}
    ~Adapter();

    Provider& provider() const { return provider_; }
    const planar_registration& registration() const { return registration_; }
    Port& port(u32 port_num) const { return *ports_[port_num - 1]; }

    Result<ib_device*> add_sub_device(const Device& parent, u32 type, const char* name);
    void del_sub_device();
    // Adds the sub-device again that went away with its parent, if one did.
    void restore_sub_device(const Device& parent);
    void expect_return() { will_return_.store(true); }
    void client_add(const Device& device);
    void client_remove(const Device& device);

    // The kernel calls this under RTNL, for every netdev.
    void netdev_event(net_device* netdev, unsigned long event);

    Result<> modify_device(u32 mask, std::span<const char, PLANAR_DESCRIPTION_SIZE> node_desc);

private:
    struct SubDevice {
        Box<Device> device;
        bool is_unregistered;
        DeviceName to_restore; // It is set if the device went without its user's asking.
    };
    // The devices that get events and a new node description.
    struct EventTargets {
        Device* devices[2]; // The parent comes first.
    };
    struct NodeDesc {
        char text[PLANAR_DESCRIPTION_SIZE];
    };

    Result<> init();
    Result<> check_sub_device(const Device& parent, u32 type, const char* name) const;
    Result<Box<Device>> register_device(const Device* parent, const char* name);
    void set_event_target(bool is_sub_device, Device* device);
    static void unregister_once(SubDevice& sub_device, const char* cause);
    void remove_sub_device(const Device& parent, const char* cause);

    void port_event(u32 port_num, planar_event event) override;
    void uplink_changed(u32 port_num, net_device* netdev) override;
    void active_member_changed(u32 port_num, net_device* netdev) override;

    Provider& provider_;
    planar_registration registration_;
    Array<Box<Port>> ports_;
    SpinLocked<EventTargets> event_targets_{"planar_event_targets"};
    Locked<NodeDesc> node_desc_{"planar_node_desc"};
    // Either one refuses further adds. It is set before sub_device_ is taken.
    Published<bool> is_unbinding_, is_moving_;
    Published<bool> will_return_;
    Locked<SubDevice> sub_device_{"planar_sub_device"};
    Box<Device> parent_;
    Unique<planar_netdev_notifier, planar_netdev_notifier_unregister> netdev_notifier_;
};

} // namespace planar
