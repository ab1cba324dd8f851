// SPDX-License-Identifier: GPL-2.0
#include "adapter.hpp"

namespace planar {

Result<Box<Device>> Device::create(Adapter& adapter, const Device* parent) {
    const Provider& provider = adapter.provider();
    const Identity& identity = provider.identity();
    const PortFacts& first_port = adapter.port(1).facts();
    const u32 ports = parent ? first_port.planes : identity.ports;
    // Queue counters belong to the parent, which carries the traffic.
    const auto counters = parent ? std::span<const char* const>{} : provider.statistic_names();
    const bool is_iwarp = first_port.is_ethernet() && first_port.protocols & iwarp;
    const planar_device_init init{
        .parent = parent ? parent->ib() : nullptr,
        .node_guid = identity.node_guid,
        .node_type = is_iwarp ? u8{RDMA_NODE_RNIC} : u8{RDMA_NODE_IB_CA},
        .phys_port_cnt = ports,
        .num_comp_vectors = identity.completion_vectors,
        .lag_flags = identity.lag_hashes_all_members ? RDMA_LAG_FLAGS_HASH_ALL_SLAVES : 0,
        .counter_names = counters.data(),
        .num_counters = static_cast<u32>(counters.size())};
    auto device = TRY(make_box<Device>(adapter, parent != nullptr, ports));
    TRY(device->init_ports());
    device->ib_ =
        decltype(ib_){planar_ib_alloc_device(device.get(), &adapter.registration(), &init)};
    if (!device->ib_)
        return REFUSE(Error::no_memory, "no memory for an ib_device of %u ports", ports);
    if (parent)
        device->links_ = TRY(
            make_box<LinkMonitor>(adapter.port(1), device->ib(), adapter.registration().device));
    return device;
}

// Both arrays go by a port's number, so their first entry is unused.
Result<> Device::init_ports() {
    mad_startup_.lock()->qps_in_rts = TRY(Array<u8>::create(ports_ + 1));
    auto by_port = TRY(Array<CoalescedEvents>::create(ports_ + 1));
    std::swap(pending_events_.lock()->by_port, by_port);
    return {};
}

// A driver QP was made through this ib_device, so it goes before that is freed.
Device::~Device() {
    if (!is_sub_device_)
        adapter_.provider().destroy_driver_qps();
}

Path Device::path(u32 port_num) const {
    return is_sub_device_ ? Path{.port = 1, .plane = static_cast<u8>(port_num)}
                          : Path{.port = port_num, .plane = 0};
}

Port& Device::port(u32 port_num) const { return adapter_.port(path(port_num).port); }

template <typename Visit> void Device::for_each_netdev(Visit visit) const {
    for (u32 port_num = 1; port_num <= ports_; ++port_num)
        if (NetdevTracker* netdev = port(port_num).netdev())
            visit(*netdev);
}

Result<> Device::register_device(const char* wanted_name) {
    const char* cause = is_sub_device_ ? "add" : port(1).facts().is_bond ? "bond" : "bind";
    for_each_netdev([&](NetdevTracker& netdev) { netdev.before_registration(ib()); });
    if (const auto registered = register_with_ib_core(wanted_name); !registered) {
        planar_trace_lifecycle(wanted_name, "failed", cause, to_errno(registered));
        return registered;
    }
    planar_trace_lifecycle(name(), "registered", cause, 0);
    replay_pending_events();
    for_each_netdev([](NetdevTracker& netdev) { netdev.after_registration(); });
    if (links_)
        links_->start();
    return {};
}

Result<> Device::register_with_ib_core(const char* wanted_name) {
    if (const auto added = from_errno(planar_ib_register_device(ib(), wanted_name)); !added) {
        // ib_core says ENFILE of a name that is in use.
        if (added.error() == Error::table_full)
            return fail_registration(Error::exists, wanted_name, "the name is in use");
        return fail_registration(added.error(), wanted_name, "ib_register_device failed");
    }
    if (const auto started = check_special_qps(); !started) {
        unregister_device("failure");
        return fail_registration(started.error(), wanted_name, "ib_mad could not start its QPs");
    }
    return {};
}

// A user hears of a sub-device's failure. Nobody hears of a parent's, but through the log.
Error Device::fail_registration(Error error, const char* wanted_name, const char* why) const {
    if (is_sub_device_)
        return REFUSE(error, "%s: %s", wanted_name, why);
    return NOT_TAKEN(adapter_.registration().device, error, "%s", why);
}

void Device::unregister_device(const char* cause) {
    if (links_)
        links_->stop();
    for_each_netdev([](NetdevTracker& netdev) { netdev.before_unregistration(); });
    pending_events_.lock()->is_registered = false;
    planar_ib_unregister_device(ib());
    if (!is_sub_device_)
        planar_ib_cancel_restore_work(ib());
    planar_trace_lifecycle(name(), "unregistered", cause, 0);
    for (u32 port_num = 1; port_num <= ports_; ++port_num)
        port(port_num).clear_is_sm(path(port_num).plane);
}

Result<> Device::check_special_qps() {
    auto startup = mad_startup_.lock();
    for (u32 port_num = 1; port_num <= ports_; ++port_num) {
        const auto is_ready = [&](u32 type) { return startup->qps_in_rts[port_num] >> type & 1; };
        if ((gating(port_num).qp0 && !is_ready(IB_QPT_SMI)) ||
            (gating(port_num).qp1 && !is_ready(IB_QPT_GSI))) {
            TRY(startup->first_error);
            return REFUSE(Error::no_memory, "no verb failed on port %u, so ib_mad lacked memory",
                          port_num);
        }
    }
    return {};
}

bool Device::has_qp_type(u32 port_num, u32 type) const {
    if (is_special_qp(type))
        return type == IB_QPT_SMI ? gating(port_num).qp0 : gating(port_num).qp1;
    if (is_driver_qp(type))
        return !is_sub_device_ && adapter_.provider().driver_qp_name(type);
    return qp_type_caps(port_num).has(type);
}

Result<> Device::check_qp_port(u32 port_num, u32 type) const {
    if (port_num < 1 || port_num > ports_)
        return REFUSE(Error::invalid, "%s: port_num %u of %u", name(), port_num, ports_);
    if (!has_qp_type(port_num, type))
        return REFUSE(Error::unsupported, "%s: port %u has no QPs of type %u", name(), port_num,
                      type);
    return {};
}

Result<> Device::before_create_qp(u32 port_num, u32 type, bool is_user) const {
    if (is_user && (is_special_qp(type) || is_driver_qp(type)))
        return REFUSE(Error::unsupported, "%s: QP type %u is only for the kernel", name(), type);
    if (is_special_qp(type))
        return check_qp_port(port_num, type);
    for (u32 any_port = 1; any_port <= ports_; ++any_port)
        if (has_qp_type(any_port, type))
            return {};
    return REFUSE(Error::unsupported, "%s: no port has QPs of type %u", name(), type);
}

Result<> Device::before_modify_qp(const planar_qp_modification& qp) const {
    return qp.attr_mask & IB_QP_PORT ? check_qp_port(qp.port_num, qp.qp_type) : Result<>{};
}

void Device::after_modify_qp(const planar_qp_modification& qp) {
    if (qp.attr_mask & IB_QP_STATE)
        record_qp_state(qp.qp_port, qp.qp_type, qp.qp_state);
}

void Device::record_qp_state(u32 port_num, u32 type, u32 state) {
    if (!is_special_qp(type))
        return;
    auto startup = mad_startup_.lock();
    u8& qps = startup->qps_in_rts[port_num];
    qps = state == IB_QPS_RTS ? qps | 1U << type : qps & ~(1U << type);
}

void Device::record_error(Error error) {
    if (auto startup = mad_startup_.lock(); startup->first_error.has_value())
        startup->first_error = error;
}

// An event of the adapter's port is one of each plane. DEVICE_FATAL is of the device, so goes once.
void Device::dispatch_event(u32 adapter_port, planar_event event) {
    auto pending = pending_events_.lock();
    const bool is_of_planes = is_sub_device_ && event != PLANAR_EVENT_DEVICE_FATAL;
    for (u32 port_num = adapter_port; port_num <= (is_of_planes ? ports_ : adapter_port);
         ++port_num) {
        if (pending->is_registered)
            planar_ib_dispatch_event(ib(), port_num, event);
        else
            pending->by_port[port_num].add(event);
    }
}

// ib_core filled its caches while it registered the device. What changed since must reach them.
void Device::replay_pending_events() {
    auto pending = pending_events_.lock();
    pending->is_registered = true;
    for (u32 port_num = 1; port_num <= ports_; ++port_num)
        while (const auto event = pending->by_port[port_num].take())
            planar_ib_dispatch_event(ib(), port_num, static_cast<planar_event>(*event));
}

} // namespace planar
