// SPDX-License-Identifier: GPL-2.0
#include "adapter.hpp"

namespace planar {
namespace {

// ib_core takes % for a pattern, and sysfs cannot hold the others.
bool is_plain_name(const char* name) {
    size_t length = 0;
    size_t dots = 0;
    for (; name[length]; ++length) {
        if (name[length] == '%' || name[length] == '/')
            return false;
        dots += name[length] == '.';
    }
    return dots < length || length > 2;
}

} // namespace

Result<Box<Adapter>> Adapter::create(Provider& provider, const planar_registration& how) {
    auto adapter = TRY(make_box<Adapter>(provider, how));
    TRY(adapter->start());
    return adapter;
}

Result<> Adapter::start() {
    const Identity& identity = provider_.identity();
    if (identity.ports < 1 || identity.ports > Port::max_planes)
        return Error::invalid;
    ports_ = TRY(Array<Box<Port>>::create(identity.ports));
    bool has_mads = false;
    for (u32 index = 0; index < identity.ports; ++index) {
        ports_[index] = TRY(Port::create(provider_, *this, index + 1));
        has_mads |= ports_[index]->gating(0).qp1;
    }
    if (planar_ib_log_missing_verbs(&registration_, has_mads) != 0)
        return Error::invalid;
    __builtin_memcpy(description_.lock()->text, identity.description, sizeof(identity.description));
    provider_.send_events_to(this);
    parent_ = TRY(publish(nullptr, registration_.name));
    if (const DeviceName lost = LostChildren::take(identity.node_guid)) {
        family_.lock()->lost = lost;
        restore_child(*parent_);
    }
    return {};
}

Adapter::~Adapter() {
    if (parent_) {
        is_unbinding_.store(true);
        drop_child(*parent_, "parent");
        parent_->withdraw("unbind");
        const DeviceName lost = family_.lock()->lost;
        if (lost && will_return_.load() &&
            !LostChildren::remember(provider_.identity().node_guid, lost))
            planar_warn(registration_.device, "%s will not come back: out of memory", lost.text);
    }
    provider_.send_events_to(nullptr);
}

Result<Box<Device>> Adapter::publish(const Device* parent, const char* name) {
    auto device = TRY(Device::create(*this, parent));
    set_audience(device->is_child(), device.get());
    if (const auto published = device->publish(name); !published) {
        set_audience(device->is_child(), nullptr);
        return published.error();
    }
    return device;
}

void Adapter::set_audience(bool child, Device* device) {
    auto description = description_.lock();
    if (device)
        planar_ib_set_description(device->ib(), description->text);
    audience_.lock()->devices[child] = device;
}

Result<ib_device*> Adapter::add_child(const Device& parent, bool is_smi, const char* name) {
    const PortFacts& facts = port(1).facts();
    if (!is_smi || parent.is_child() || ports_.size() != 1 || facts.is_ethernet() ||
        facts.planes == 0 || facts.planes > Port::max_planes || !facts.planes_have_qp0)
        return Error::unsupported;
    if (!is_plain_name(name))
        return Error::invalid;
    auto family = family_.lock();
    if (is_unbinding_.load() || is_moving_.load())
        return Error::no_device;
    if (family->child) // a second one would corrupt ib_core's list
        return Error::exists;
    family->child = TRY(publish(&parent, name));
    family->lost = {};
    return family->child->ib();
}

// If the parent is on the move again, or another child has come, there is nothing to tell.
void Adapter::restore_child(const Device& parent) {
    const DeviceName lost = family_.lock()->lost;
    const int status = lost ? planar_ib_add_child(parent.ib(), lost.text) : 0;
    if (status != 0 && !is_moving_.load() && !is_unbinding_.load() && family_.lock()->lost)
        planar_warn(registration_.device, "%s could not come back: error %d", lost.text, status);
}

void Adapter::withdraw_child(Family& family, const char* cause) {
    if (!std::exchange(family.child_is_withdrawn, true))
        family.child->withdraw(cause);
}

void Adapter::delete_child() {
    auto family = family_.lock();
    withdraw_child(*family, "delete");
    set_audience(true, nullptr);
    *family = {};
}

// ib_core would unregister the child under subdev_lock, and wait there for a user's delete that
// wants the same lock. Once the child is withdrawn, every such delete has unlinked it and will
// finish the job, and no other can start.
void Adapter::drop_child(const Device& parent, const char* cause) {
    // An add is linked only after `add_child` returns, and a delete is unlinked before it calls.
    // No add can start now, so a child that was linked a moment ago is still the same child.
    DeviceName name{};
    const auto settled = [&] {
        const bool is_linked = planar_ib_has_linked_child(parent.ib());
        auto family = family_.lock();
        if (!family->child)
            return true;
        if (is_linked) {
            withdraw_child(*family, cause);
            name = DeviceName::of(planar_ib_name(family->child->ib()));
        }
        return is_linked;
    };
    while (!settled())
        planar_sleep_ms(1);
    if (planar_ib_delete_linked_child(parent.ib()))
        family_.lock()->lost = name;
}

// A child holds its parent, so ib_core would wait for ever to move that to another namespace.
void Adapter::disabling(const Device& device) {
    if (device.is_child())
        return;
    is_moving_.store(true);
    drop_child(device, "namespace");
}

// ib_core holds locks here that registering the child needs.
void Adapter::enabled(const Device& device) {
    if (device.is_child() || !is_moving_.load())
        return;
    is_moving_.store(false);
    planar_ib_restore_child_soon(device.ib());
}

Result<> Adapter::set_description(std::span<const char, PLANAR_DESCRIPTION_SIZE> text) {
    auto description = description_.lock();
    TRY(provider_.set_description(text));
    __builtin_memcpy(description->text, text.data(), text.size());
    auto audience = audience_.lock();
    for (const Device* device : audience->devices)
        if (device)
            planar_ib_set_description(device->ib(), description->text);
    return {};
}

// Whichever the event, a subnet manager has been at work, and may have changed either table.
void Adapter::port_event(u8 number, planar_event event) {
    if (number < 1 || number > ports_.size())
        return;
    port(number).forget_tables();
    auto audience = audience_.lock();
    for (Device* device : audience->devices)
        if (device)
            device->deliver(number, event);
}

void Adapter::uplink_changed(u8 number, net_device* netdev) {
    port(number).netdev()->uplink_changed(netdev);
}

void Adapter::active_member_changed(u8 number, net_device* netdev) {
    port(number).netdev()->active_member_changed(netdev);
}

} // namespace planar
