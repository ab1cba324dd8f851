// SPDX-License-Identifier: GPL-2.0
#include "adapter/adapter.h"

#include <ranges>

namespace sim {
namespace {

#define SEGMENT(member) IFC(initial_seg, member)

constexpr u64 page_size = 4096;
constexpr Field internal_timer{8 * page_size, 64};

namespace uar {
constexpr u64 cq_arm = 0x20, eq_arm = 0x40, eq_update = 0x48, first_send = 0x800,
              send_stride = 0x100;
constexpr Field eqn{0, 8}, consumed{8, 24}, solicited_only{7, 1}, cqn{40, 24};
} // namespace uar

// Only the CQs of QPs get them. The netdev's have no QP, and mlx5_core oopses on its drop queue's.
// An overrun would be blamed on the driver, so a full CQ gets none.
void send_stray_completions(const Objects& objects, u32 qpn) {
    for (const auto& cq : objects.cqs | std::views::values) {
        const auto uses_it = [&](const auto& qp) { return qp.second->uses(*cq); };
        if (!cq->is_kernels() || std::ranges::none_of(objects.qps, uses_it))
            continue;
        for (const u8 opcode : {cqe::requester, cqe::received, cqe::responder_error}) {
            Completion completion{};
            set(completion, cqe::opcode, opcode);
            set(completion, cqe::qpn, qpn);
            if (!cq->is_full())
                cq->push(completion);
        }
    }
}

// Fatal events for queues that do not exist, with the numbers of live queues of another type.
void send_namesakes_events(Hca& hca) {
    constexpr std::size_t few_enough_for_an_eq = 64;
    const Objects& objects = *hca.objects;
    const auto borrow_numbers = [&](const auto& owners, const auto& others, eqe::QueueType type) {
        for (const u32 number : owners | std::views::keys | std::views::take(few_enough_for_an_eq))
            if (!others.find(number))
                hca.raise(eqe::qp_fatal, number, type);
    };
    borrow_numbers(objects.qps, objects.receive_queues, eqe::QueueType::rq);
    borrow_numbers(objects.qps, objects.send_queues, eqe::QueueType::sq);
    borrow_numbers(objects.receive_queues, objects.qps, eqe::QueueType::qp);
    borrow_numbers(objects.send_queues, objects.qps, eqe::QueueType::qp);
}

} // namespace

Adapter::Adapter(const AdapterSpec& spec, Node& node, Fabric& fabric, Bus& bus, Observer& observer,
                 const Layouts& layouts)
    : hca_{spec, node, fabric, bus, observer}, firmware_{hca_, layouts},
      commands_{hca_, firmware_} {
    for (unsigned plane = 1; plane <= spec.node.ports; ++plane) {
        node.ports[plane].host = this;
        if (!node.ports[plane].peer)
            node.ports[plane].rate = spec.rate;
    }
    reset();
}

void Adapter::reset() {
    hca_.reset();
    commands_.forget();
    has_crashed_ = false;
    segment_.assign(Objects::first_uar * page_size, 0);
    set(segment_, SEGMENT(fw_rev_major), 40);
    set(segment_, SEGMENT(fw_rev_minor), 44);
    set(segment_, SEGMENT(fw_rev_subminor), 1000);
    set(segment_, SEGMENT(cmd_interface_rev), 5);
    set(segment_, SEGMENT(log_cmdq_size), CommandQueue::log_size);
    set(segment_, SEGMENT(log_cmdq_stride), CommandQueue::log_stride);
}

// Firmware restarts with its interface disabled. Its heart beats on, or mlx5_core gives it up.
void Adapter::crash() {
    constexpr u8 disabled = 1, internal_error = 1, error_severity = 3;
    reset();
    has_crashed_ = true;
    set(segment_, SEGMENT(nic_interface), disabled);
    set(segment_, SEGMENT(health_buffer.synd), internal_error);
    set(segment_, SEGMENT(health_buffer.valid), 1);
    set(segment_, SEGMENT(health_buffer.severity), error_severity);
    hca_.set_port_capabilities(hca_.settings()[port_info::capability_mask] & ~port_info::is_sm);
    for (unsigned plane = 1; plane <= hca_.spec.node.ports; ++plane)
        hca_.fabric.set_disabled(hca_.node.ports[plane], true);
}

void Adapter::recover() {
    reset();
    for (unsigned plane = 1; plane <= hca_.spec.node.ports; ++plane)
        hca_.fabric.set_disabled(hca_.node.ports[plane], false);
}

template <typename Work> void Adapter::refereed(Work work) {
    try {
        work();
    } catch (const Violation& violation) {
        hca_.observer.violation(violation);
    }
}

void Adapter::send_strays() {
    constexpr u32 nobody = 0xfffff0, no_port = 15;
    refereed([&] {
        send_stray_completions(*hca_.objects, nobody);
        for (const u8 type : {eqe::qp_fatal, eqe::last_receive, eqe::shared_queue_limit})
            hca_.raise(type, nobody);
        send_namesakes_events(hca_);
        Event event{};
        set(event, eqe::type, eqe::port_change);
        set(event, eqe::subtype, static_cast<u8>(PortEvent::active));
        set(event, eqe::port, no_port);
        hca_.raise(event);
    });
}

PciIdentity Adapter::identity() const {
    constexpr u16 any_virtual_function = 0x101e;
    constexpr u32 ethernet_controller = 0x020000, infiniband_controller = 0x020700;
    return {hca_.spec.is_virtual_function ? any_virtual_function : hca_.spec.node.device,
            hca_.is_ethernet() ? ethernet_controller : infiniband_controller};
}

void Adapter::read_bar(u64 offset, Span data) {
    set(segment_, SEGMENT(health_counter), ++heartbeat_);
    set(segment_, internal_timer, hca_.clock());
    std::ranges::fill(data, 0);
    if (offset < segment_.size())
        copy(data, View{segment_}.subspan(offset));
}

void Adapter::write_bar(u64 offset, View data) {
    if (has_crashed_ && offset != SEGMENT(cmdq_phy_addr_63_32).offset / 8)
        return;
    if (has_crashed_)
        recover();
    refereed([&] {
        if (offset < segment_.size()) {
            write_segment(offset, data);
            return;
        }
        const Uar* uar = hca_.objects->uars.find(offset / page_size);
        require(uar, rule::doorbell, "a write to UAR {:#x}, which is not allocated",
                offset / page_size);
        try {
            write_uar(*uar, offset % page_size, data);
        } catch (const Violation& violation) {
            hca_.blame(uar->is_kernels, violation);
        }
    });
    hca_.fabric.run();
}

void Adapter::write_segment(u64 offset, View data) {
    constexpr Field high = SEGMENT(cmdq_phy_addr_63_32), low = SEGMENT(cmdq_phy_addr_31_12);
    require(data.size() == sizeof(u32), rule::doorbell,
            "a write of {} bytes to the initialisation segment", data.size());
    if (offset == high.offset / 8 || offset == low.offset / 8) {
        const Field field = offset == high.offset / 8 ? high : low;
        set(segment_, field, get(data, {0, field.bits}));
        return;
    }
    require(offset == SEGMENT(command_doorbell_vector).offset / 8, rule::unmodelled_feature,
            "a write to the initialisation segment at {:#x}", offset);
    const u64 queue = get(segment_, high) << 32 | get(segment_, low) << 12;
    for (u32 slots = get(data, {0, 32}); slots != 0; slots &= slots - 1)
        commands_.ring(queue, std::countr_zero(slots));
}

void Adapter::write_uar(const Uar& page, u64 offset, View data) {
    const Objects& objects = *hca_.objects;
    if ((offset == uar::eq_arm || offset == uar::eq_update) && data.size() == 4)
        objects.eqs.at(get(data, uar::eqn))
            ->ring(page, get(data, uar::consumed), offset == uar::eq_arm);
    else if (offset == uar::cq_arm && data.size() == 8)
        objects.cqs.at(get(data, uar::cqn))
            ->arm(page, get(data, uar::consumed), get(data, uar::solicited_only));
    else if (offset >= uar::first_send && offset % uar::send_stride == 0 && data.size() == 8)
        if (FrameSendQueue* queue = objects.send_queues.find(get(data, wqe::qpn)))
            queue->ring(page);
        else
            objects.qps.at(get(data, wqe::qpn))->ring(page);
    else
        reject(rule::doorbell, "{} bytes at {:#x} of a UAR are no doorbell", data.size(), offset);
}

void Adapter::receive(Port& port, const Packet& packet) {
    using enum QueuePair::Type;
    if (packet.is_multicast()) {
        refereed([&] { hca_.deliver_to_group(port, packet, multicast_qp); });
        return;
    }
    QueuePair* qp = packet.dest_qp <= 1 ? hca_.special_qp(packet.is_smp() ? qp0 : qp1, port)
                                        : hca_.objects->qps.find(packet.dest_qp);
    if (qp && (packet.dest_qp <= 1 || qp->type() <= xrc))
        refereed([&] { qp->receive(port, packet); });
    else if (packet.is_smp())
        ++port.counters[Counter::vl15_dropped];
}

void Adapter::receive(Port& port, const Frame& frame) {
    Hca& receiver = receiver_for(hca_);
    if (frame.octets() + ethernet::fcs_size > hca_.nic.port_mtu)
        ++port.counters[Counter::rcv_errors];
    else if (takes_as_roce(receiver, frame))
        receiver.plane(0).host->receive(receiver.plane(0), *frame.packet);
    else
        refereed([&] { steer(hca_, frame); });
}

void Adapter::notify(PortEvent change) {
    Event event{};
    set(event, eqe::type, eqe::port_change);
    set(event, eqe::subtype, static_cast<u8>(change));
    set(event, eqe::port, 1);
    refereed([&] { hca_.raise(event); });
}

bool Adapter::poll() {
    Objects& objects = *hca_.objects;
    std::erase_if(objects.flushing_qps, [&](u32 number) {
        const QueuePair* qp = objects.qps.find(number);
        return !qp || qp->state() != QueuePair::State::error;
    });
    for (const u32 number : objects.flushing_qps)
        refereed([&] { objects.qps.find(number)->flush_receives(); });
    for (const u32 number : std::exchange(objects.flushing_rqs, {}))
        if (FrameReceiveQueue* queue = objects.receive_queues.find(number))
            refereed([&] { queue->flush(); });
    return !objects.flushing_qps.empty() || !objects.flushing_rqs.empty();
}

} // namespace sim
