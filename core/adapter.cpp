// SPDX-License-Identifier: GPL-2.0
#include "adapter.hpp"

namespace planar {
namespace {

// ib_core takes % for a pattern, and sysfs cannot hold a name with a slash, or "." or "..".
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
    auto adapter =
        TRY(needed(how.device, "allocate the adapter", make_box<Adapter>(provider, how)));
    TRY(adapter->init());
    return adapter;
}

Result<> Adapter::init() {
    const Identity& identity = provider_.identity();
    const device* log = registration_.device;
    if (identity.ports < 1 || identity.ports > max_ports)
        return NOT_TAKEN(log, Error::invalid, "it has %u ports, and the core takes 1 to %u",
                         identity.ports, max_ports);
    ports_ = TRY(needed(log, "allocate the ports", Array<Box<Port>>::create(identity.ports)));
    bool has_mads = false, has_netdevs = false;
    for (u32 index = 0; index < identity.ports; ++index) {
        ports_[index] =
            TRY(needed(log, "set up a port", Port::create(provider_, *this, index + 1)));
        has_mads |= ports_[index]->gating(0).qp1;
        has_netdevs |= ports_[index]->netdev() != nullptr;
    }
    if (has_netdevs)
        TRY(needed(log, "listen to netdevs",
                   adopt(netdev_notifier_, planar_netdev_notifier_register, this)));
    if (const u32 missing = planar_ib_log_missing_verbs(&registration_, has_mads))
        return NOT_TAKEN(log, Error::invalid, "its provider lacks %u of the verbs", missing);
    __builtin_memcpy(node_desc_.lock()->text, identity.description, sizeof(identity.description));
    provider_.send_events_to(this);
    parent_ = TRY(register_device(nullptr, registration_.name));
    if (const DeviceName saved = SavedSubDevices::take(identity.node_guid)) {
        sub_device_.lock()->to_restore = saved;
        restore_sub_device(*parent_);
    }
    return {};
}

// The provider goes on sending events while the devices are unregistered, since their clients may
// wait for DEVICE_FATAL. The sink is taken back before any member that an event touches is freed.
Adapter::~Adapter() {
    if (parent_) {
        is_unbinding_.store(true);
        remove_sub_device(*parent_, "parent");
        parent_->unregister_device("unbind");
        const DeviceName name = sub_device_.lock()->to_restore;
        if (name && will_return_.load() &&
            !SavedSubDevices::save(provider_.identity().node_guid, name))
            planar_warn(registration_.device, "%s will not come back: out of memory", name.text);
    }
    provider_.send_events_to(nullptr);
}

// The device becomes a target first, so that it misses no event while ib_core fills its caches.
Result<Box<Device>> Adapter::register_device(const Device* parent, const char* name) {
    auto created = Device::create(*this, parent);
    auto device =
        TRY(parent ? std::move(created)
                   : needed(registration_.device, "allocate its ib_device", std::move(created)));
    set_event_target(device->is_sub_device(), device.get());
    if (const auto registered = device->register_device(name); !registered) {
        set_event_target(device->is_sub_device(), nullptr);
        return registered.error();
    }
    return device;
}

void Adapter::set_event_target(bool is_sub_device, Device* device) {
    auto node_desc = node_desc_.lock();
    if (device)
        planar_ib_set_node_desc(device->ib(), node_desc->text);
    event_targets_.lock()->devices[is_sub_device] = device;
}

Result<> Adapter::check_sub_device(const Device& parent, u32 type, const char* name) const {
    const PortFacts& facts = port(1).facts();
    if (type != RDMA_DEVICE_TYPE_SMI)
        return REFUSE(Error::unsupported, "%s has no sub-device of type %u", parent.name(), type);
    if (parent.is_sub_device())
        return REFUSE(Error::unsupported, "%s is itself a sub-device", parent.name());
    if (facts.is_ethernet() || facts.planes == 0)
        return REFUSE(Error::unsupported, "%s has no planes, so it can have no SMI sub-device",
                      parent.name());
    if (ports_.size() != 1)
        return REFUSE(Error::unsupported, "%s has %zu ports, and only one can have planes",
                      parent.name(), ports_.size());
    if (facts.planes > Port::max_planes || !facts.planes_have_qp0)
        return REFUSE(Error::unsupported, "the %u planes of %s cannot each have a QP0",
                      facts.planes, parent.name());
    if (!is_plain_name(name))
        return REFUSE(Error::invalid, "\"%s\" cannot be the name of a device", name);
    return {};
}

Result<ib_device*> Adapter::add_sub_device(const Device& parent, u32 type, const char* name) {
    TRY(check_sub_device(parent, type, name));
    auto sub_device = sub_device_.lock();
    if (is_unbinding_.load() || is_moving_.load())
        return REFUSE(Error::no_device, "%s is being removed or moved", parent.name());
    // ib_core would corrupt its list if a parent had two.
    if (sub_device->device)
        return REFUSE(Error::exists, "%s already has the sub-device %s", parent.name(),
                      sub_device->device->name());
    sub_device->device = TRY(register_device(&parent, name));
    sub_device->to_restore = {};
    return sub_device->device->ib();
}

// A failure is not news if the parent is on the move again, or a user has added another meanwhile.
void Adapter::restore_sub_device(const Device& parent) {
    const DeviceName name = sub_device_.lock()->to_restore;
    const int status = name ? planar_ib_add_sub_device(parent.ib(), name.text) : 0;
    if (status != 0 && !is_moving_.load() && !is_unbinding_.load() &&
        sub_device_.lock()->to_restore)
        planar_warn(registration_.device, "%s could not come back: error %d", name.text, status);
}

void Adapter::unregister_once(SubDevice& sub_device, const char* cause) {
    if (!std::exchange(sub_device.is_unregistered, true))
        sub_device.device->unregister_device(cause);
}

// Only the one who unlinked the sub-device calls this, so it is freed once. Events are delivered
// under event_targets_, so none is still using it when it is freed.
void Adapter::del_sub_device() {
    auto sub_device = sub_device_.lock();
    unregister_once(*sub_device, "delete");
    set_event_target(true, nullptr);
    *sub_device = {};
}

// Removes the sub-device for a parent that is going away, while users may be adding or deleting it.
//
// We cannot leave this to ib_core. It unregisters a parent's sub-devices under subdev_lock, and
// there it waits for the reference of a user's delete, which is waiting for the same lock.
//
// 1. Our caller has set is_unbinding_ or is_moving_, so no further add can succeed.
// 2. ib_core links a sub-device only after `add_sub_device` returns, and unlinks it before it calls
//    `del_sub_device`. One that exists but is not linked is in one of those two gaps, so we wait
//    until it is linked or gone. By step 1, one that was linked a moment ago is still the same one.
// 3. We unregister it without subdev_lock. That waits for every reference to it, so each delete
// that
//    had found it has unlinked it by then, and no other delete can find it.
// 4. If it is still linked, no user deleted it: we unlink it, free it and keep its name. Otherwise
//    the user's delete frees it, as soon as we release sub_device_. That delete holds a reference
//    to the parent, so unregistering the parent waits for it, and this Adapter outlives it.
void Adapter::remove_sub_device(const Device& parent, const char* cause) {
    DeviceName name{};
    const auto is_settled = [&] {
        const bool is_linked = planar_ib_has_linked_sub_device(parent.ib());
        auto sub_device = sub_device_.lock();
        if (!sub_device->device)
            return true;
        if (is_linked) {
            unregister_once(*sub_device, cause);
            name = DeviceName::of(sub_device->device->name());
        }
        return is_linked;
    };
    while (!is_settled())
        planar_sleep_ms(1);
    if (planar_ib_del_linked_sub_device(parent.ib()))
        sub_device_.lock()->to_restore = name;
}

// A sub-device holds a reference to its parent, so ib_core would wait for ever to move the parent
// to another namespace.
void Adapter::client_remove(const Device& device) {
    if (device.is_sub_device())
        return;
    is_moving_.store(true);
    remove_sub_device(device, "namespace");
}

// ib_core holds locks here that registering the sub-device needs, so a worker does that.
void Adapter::client_add(const Device& device) {
    if (device.is_sub_device() || !is_moving_.load())
        return;
    is_moving_.store(false);
    planar_ib_queue_restore_work(device.ib());
}

Result<> Adapter::modify_device(u32 mask, std::span<const char, PLANAR_DESCRIPTION_SIZE> text) {
    if (mask != IB_DEVICE_MODIFY_NODE_DESC)
        return REFUSE(Error::unsupported, "modify_device mask %#x: only node_desc can change",
                      mask);
    auto node_desc = node_desc_.lock();
    TRY(provider_.set_description(text));
    __builtin_memcpy(node_desc->text, text.data(), text.size());
    auto targets = event_targets_.lock();
    for (const Device* device : targets->devices)
        if (device)
            planar_ib_set_node_desc(device->ib(), node_desc->text);
    return {};
}

// Whichever the event, a subnet manager has been at work, and may have changed either table.
void Adapter::port_event(u32 port_num, planar_event event) {
    if (port_num < 1 || port_num > ports_.size())
        return;
    port(port_num).invalidate_tables();
    auto targets = event_targets_.lock();
    for (Device* device : targets->devices)
        if (device)
            device->dispatch_event(port_num, event);
}

void Adapter::netdev_event(net_device* netdev, unsigned long event) {
    for (const Box<Port>& each : ports_.span())
        if (NetdevTracker* tracker = each->netdev(); tracker && tracker->depends_on(netdev))
            tracker->netdev_event(netdev, event);
}

void Adapter::uplink_changed(u32 port_num, net_device* netdev) {
    port(port_num).netdev()->uplink_changed(netdev);
}

void Adapter::active_member_changed(u32 port_num, net_device* netdev) {
    port(port_num).netdev()->active_member_changed(netdev);
}

} // namespace planar
