// SPDX-License-Identifier: GPL-2.0
#include "adapter.hpp"

namespace planar {

Result<Box<Device>> Device::create(Adapter& adapter, const Device* parent) {
    const Provider& provider = adapter.provider();
    const u32 ports = parent ? adapter.port(1).facts().planes : provider.identity().ports;
    // Queue counters belong to the parent, which carries the traffic.
    const auto statistics = parent ? std::span<const char* const>{} : provider.statistic_names();
    const planar_device_shape shape{.identity = &provider.identity(),
                                    .ports = ports,
                                    .parent = parent ? parent->ib() : nullptr,
                                    .statistic_names = statistics.data(),
                                    .statistics = static_cast<u32>(statistics.size())};
    auto device = TRY(make_box<Device>(adapter, parent != nullptr, ports));
    device->ib_ = decltype(ib_){planar_ib_allocate(device.get(), &adapter.registration(), &shape)};
    if (!device->ib_)
        return Error::no_memory;
    return device;
}

Device::~Device() {
    if (!is_child_)
        adapter_.provider().destroy_driver_qps();
}

Path Device::path(u32 number) const {
    const auto index = static_cast<u8>(number);
    return is_child_ ? Path{.port = 1, .plane = index} : Path{.port = index, .plane = 0};
}

Port& Device::port(u32 number) const { return adapter_.port(path(number).port); }

template <typename Use> void Device::each_netdev(Use use) const {
    for (u32 number = 1; number <= ports_; ++number)
        if (NetdevTracker* netdev = port(number).netdev())
            use(*netdev);
}

Result<> Device::publish(const char* name) {
    const char* cause = is_child_ ? "add" : port(1).facts().is_bond ? "bond" : "bind";
    each_netdev([&](NetdevTracker& netdev) { netdev.prepare(ib()); });
    if (const auto started = start(name); !started) {
        planar_trace_lifecycle(name, "failed", cause, to_errno(started));
        return started;
    }
    planar_trace_lifecycle(planar_ib_name(ib()), "registered", cause, 0);
    open_inbox();
    each_netdev([](NetdevTracker& netdev) { netdev.publish(); });
    return {};
}

Result<> Device::start(const char* name) {
    if (const auto registered = from_errno(planar_ib_register(ib(), name)); !registered)
        return registered.error() == Error::table_full // ib_core's word for a name in use
                   ? Error::exists
                   : registered.error();
    const auto started = check_management_qps();
    if (!started)
        withdraw("failure");
    return started;
}

void Device::withdraw(const char* cause) {
    each_netdev([](NetdevTracker& netdev) { netdev.withdraw(); });
    inbox_.lock()->open = false;
    planar_ib_unregister(ib());
    if (!is_child_)
        planar_ib_stop_restoring(ib());
    planar_trace_lifecycle(planar_ib_name(ib()), "unregistered", cause, 0);
    for (u32 number = 1; number <= ports_; ++number)
        port(number).drop_subnet_manager(path(number).plane);
}

// If no verb failed, then ib_mad itself ran out of memory.
Result<> Device::check_management_qps() {
    auto startup = startup_.lock();
    for (u32 number = 1; number <= ports_; ++number) {
        const auto ready = [&](planar_qp_type type) { return startup->ready[type] >> number & 1; };
        if ((gating(number).qp0 && !ready(PLANAR_QPT_SMI)) ||
            (gating(number).qp1 && !ready(PLANAR_QPT_GSI)))
            return startup->outcome ? Error::no_memory : startup->outcome.error();
    }
    return {};
}

Result<> Device::admit_qp(u32 number, u32 type, bool for_user) const {
    if (for_user && (is_management(type) || type >= PLANAR_QPT_RESERVED1))
        return Error::unsupported;
    if (is_management(type))
        return admit_qp_move(number, type);
    for (u32 each = 1; each <= ports_; ++each)
        if (admit_qp_move(each, type))
            return {};
    return Error::unsupported;
}

Result<> Device::admit_qp_move(u32 number, u32 type) const {
    if (number < 1 || number > ports_)
        return Error::invalid;
    const bool offered = type == PLANAR_QPT_SMI   ? gating(number).qp0
                         : type == PLANAR_QPT_GSI ? gating(number).qp1
                         : type >= PLANAR_QPT_RESERVED1
                             ? !is_child_ && adapter_.provider().driver_qp_name(type)
                             : offer(number).has(type);
    return offered ? Result<>{} : Error::unsupported;
}

void Device::qp_entered(u32 number, u32 type, u32 state) {
    if (!is_management(type))
        return;
    auto startup = startup_.lock();
    startup->ready[type] = (startup->ready[type] & ~(1U << number)) | u32{state == PLANAR_QPS_RTS}
                                                                          << number;
}

void Device::note_failure(Error error) {
    if (auto startup = startup_.lock(); startup->outcome)
        startup->outcome = error;
}

void Device::deliver(u8 adapter_port, planar_event event) {
    auto inbox = inbox_.lock();
    for (u32 number = 1; number <= ports_; ++number) {
        if (path(number).port != adapter_port || (event == PLANAR_EVENT_DEVICE_FATAL && number > 1))
            continue;
        if (inbox->open)
            planar_ib_dispatch(ib(), number, event);
        else
            inbox->missed[number].add(event);
    }
}

// ib_core filled its caches while registering; what changed since then must still reach them.
void Device::open_inbox() {
    auto inbox = inbox_.lock();
    inbox->open = true;
    for (u32 number = 1; number <= ports_; ++number)
        while (const auto missed = inbox->missed[number].take())
            planar_ib_dispatch(ib(), number, static_cast<planar_event>(*missed));
}

} // namespace planar
