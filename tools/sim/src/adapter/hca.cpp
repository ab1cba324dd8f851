// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

#include "fabric/traps.h"

namespace sim {

std::map<std::string, std::size_t> Objects::census() const {
    std::map<std::string, std::size_t> counts;
    [&](const auto&... table) {
        (counts.emplace(table.kind(), table.size()), ...);
    }(uars, pds, xrcds, counters, eqs, cqs, keys, shared_queues, qps, domains, tises, send_queues,
      receive_queues, queue_tables, tirs, flow_tables, flow_groups);
    counts.emplace("multicast_group", groups.size());
    return counts;
}

void Hca::reset() {
    phase = Phase::disabled;
    issi = 0;
    pages.clear();
    capabilities = maximum_capabilities = initial_capabilities(spec);
    if (!spec.starts_with_roce)
        set(capabilities.at(general_capabilities), IFC(cmd_hca_cap, roce), 0);
    nic = {};
    given_registers = spec.registers;
    objects = std::make_unique<Objects>();
}

u64 Hca::within(u64 value, Field limit, std::string_view what) const {
    require(value <= capability(limit), rule::bad_field, "{} is {}, above the adapter's {}", what,
            value, capability(limit));
    return value;
}

bool Hca::is_multi_plane() const {
    return spec.planes > 0 && capability(IFC(cmd_hca_cap, ib_virt)) &&
           get(capabilities.at(general_capabilities_2), IFC(cmd_hca_cap_2, multiplane));
}

bool Hca::allows_smps() const {
    return std::ranges::none_of(spec.vport, [](const Override& given) {
        return given.field.offset == IFC(hca_vport_context, has_smi).offset && given.value == 0;
    });
}

Port& Hca::plane(u64 index) const {
    require(index <= spec.planes, rule::plane, "there is no plane {}: the port has {}", index,
            spec.planes);
    return node.ports[std::max<u64>(index, 1)];
}

Port& Hca::data_port() const {
    for (unsigned index = 1; index <= spec.planes; ++index)
        if (plane(index).link_up())
            return plane(index);
    return plane(0);
}

Counters Hca::counters(u64 plane_index) const {
    Counters total = plane(plane_index).counters;
    for (unsigned index = 2; plane_index == 0 && index <= spec.planes; ++index)
        total += plane(index).counters;
    return total;
}

QueuePair* Hca::special_qp(QueuePair::Type type, const Port& port) const {
    for (const u32 number : objects->special_qps)
        if (QueuePair* qp = objects->qps.find(number);
            qp && qp->type() == type && qp->is_receiving() &&
            (type != QueuePair::Type::qp0 || &plane(qp->plane()) == &port))
            return qp;
    return nullptr;
}

void Hca::set_port_capabilities(u32 mask) {
    if (mask == settings()[port_info::capability_mask])
        return;
    set(settings().info, port_info::capability_mask, mask);
    trap_local_change(fabric, data_port(), LocalChange::capability_mask);
}

void Hca::raise(const Event& event) {
    for (const auto& [number, queue] : objects->eqs)
        if (queue->wants(get(event, eqe::type)))
            queue->push(event);
}

void Hca::raise(u8 type, u32 queue, eqe::QueueType queue_type) {
    Event event{};
    set(event, eqe::type, type);
    set(event, eqe::queue_type, std::to_underlying(queue_type));
    set(event, eqe::queue, queue);
    raise(event);
}

void Hca::blame(bool is_kernels, const Violation& violation) const {
    if (is_kernels || !violation.rule.modelled)
        observer.violation(violation);
}

void Hca::deliver_to_group(Port& port, const Packet& packet, u32 except) const {
    if (!packet.grh || packet.dest_qp != multicast_qp)
        return;
    const auto group = objects->groups.find(owned(view(*packet.grh, grh::destination)));
    if (group == objects->groups.end())
        return;
    for (const auto& qp : group->second)
        if (qp->number() != except)
            qp->receive(port, packet);
}

Bytes Hca::atomic_bytes(u64 value) const {
    Bytes bytes(sizeof(value));
    set(bytes, {0, 64}, value);
    if (get(capabilities.at(atomic_capabilities), IFC(atomic_caps, atomic_req_8B_endianness_mode)))
        std::ranges::reverse(bytes);
    return bytes;
}

u64 Hca::atomic_value(View bytes) const { return get(atomic_bytes(get(bytes, {0, 64})), {0, 64}); }

} // namespace sim
