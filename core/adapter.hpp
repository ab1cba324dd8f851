// SPDX-License-Identifier: GPL-2.0
// A registered adapter: its ports, its parent device, and the life of its one sub-device.
//
// Lock order: the parent's unregistration_lock and subdev_lock, family_, ib_core's other locks,
// description_, audience_.
#pragma once

#include "device.hpp"
#include "lost_children.hpp"

struct planar_adapter {};

namespace planar {

class Adapter final : public planar_adapter, EventSink, Pinned {
public:
    static Result<Box<Adapter>> create(Provider& provider, const planar_registration& how);
    Adapter(Provider& provider, const planar_registration& how)
        : provider_{provider}, registration_{how} {}
    ~Adapter();

    Provider& provider() const { return provider_; }
    const planar_registration& registration() const { return registration_; }
    Port& port(u8 number) const { return *ports_[number - 1]; }

    Result<ib_device*> add_child(const Device& parent, bool is_smi, const char* name);
    void delete_child();
    // Adds the sub-device again that went with its parent, if one did.
    void restore_child(const Device& parent);
    void expect_return() { will_return_.store(true); }
    void enabled(const Device& device);
    void disabling(const Device& device);
    Result<> set_description(std::span<const char, PLANAR_DESCRIPTION_SIZE> text);

private:
    struct Family {
        Box<Device> child;
        bool child_is_withdrawn;
        DeviceName lost; // of a child that its user never deleted
    };
    // The devices that hear of events and of a new description: the parent, then the child.
    struct Audience {
        Device* devices[2];
    };
    struct Description {
        char text[PLANAR_DESCRIPTION_SIZE];
    };

    Result<> start();
    Result<Box<Device>> publish(const Device* parent, const char* name);
    void set_audience(bool child, Device* device);
    void withdraw_child(Family& family, const char* cause);
    void drop_child(const Device& parent, const char* cause);
    void port_event(u8 number, planar_event event) override;
    void uplink_changed(u8 number, net_device* netdev) override;
    void active_member_changed(u8 number, net_device* netdev) override;

    Provider& provider_;
    planar_registration registration_;
    Array<Box<Port>> ports_;
    SpinLocked<Audience> audience_{"planar_audience"};
    Locked<Description> description_{"planar_description"};
    Published<bool> is_unbinding_, is_moving_; // set before family_ is taken
    Published<bool> will_return_;
    Locked<Family> family_{"planar_family"};
    Box<Device> parent_;
};

} // namespace planar
