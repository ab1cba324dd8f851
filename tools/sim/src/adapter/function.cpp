// SPDX-License-Identifier: GPL-2.0
#include "adapter/function.h"

#include "fw/capabilities.h"

namespace sim {
namespace {

#define ISEG(member) IFC(initial_seg, member)

constexpr Field internal_timer{8 * adapter_page_size, 64},
    real_time{8 * (adapter_page_size + 0x40), 64};
constexpr u16 cmd_interface_rev = 5;

namespace uar {
// Where the doorbells of EQs and CQs are in a UAR page.
constexpr u64 cq_arm = 0x20, eq_arm = 0x40, eq_update = 0x48;
// What is written to them.
constexpr Field eqn{0, 8}, consumer_index{8, 24}, solicited_only{7, 1}, cqn{40, 24};
} // namespace uar

} // namespace

std::map<std::string, std::size_t> Objects::census() const {
    std::map<std::string, std::size_t> counts;
    const auto count = [&](const auto&... table) {
        (counts.emplace(table.kind(), table.size()), ...);
    };
    count(mr.pds, mr.mkeys, qp.qps, qp.dcts);
    count(queue.uars, queue.xrcds, queue.q_counters, queue.eqs, queue.cqs, queue.srqs);
    count(nic.transport_domains, nic.tises, nic.sqs, nic.rqs, nic.rqts, nic.tirs, nic.flow_tables,
          nic.flow_groups, nic.modify_headers, nic.flow_counters);
    counts.emplace("multicast_group", qp.mcgs.size());
    counts.emplace("memic", mr.memic.size());
    counts.emplace("rate_limit", nic.rate_limits.size());
    return counts;
}

Function::Function(const AdapterSpec& spec, CardPorts& card, PhysicalPort& port, Bus& bus,
                   Observer& observer, const Layouts& layouts)
    : vhca_{spec, port.fabric, bus, observer},
      vport_{vhca_, card, port,
             [this](const Eqe& event) { refereed([&] { objects_->queue.raise(event); }); },
             [this](const Frame& frame) { sniff(objects_->nic, Direction::sent, frame); }},
      objects_{std::in_place, vhca_, vport_, backlog_}, firmware_{vhca_, layouts},
      command_queue_{firmware_, objects_->queue},
      bfregs_{objects_->queue,
              [this](const SendDoorbell& doorbell) { ring_send_queue(doorbell); }} {
    firmware_.add(startup_commands(), *this);
    firmware_.add(capability_commands(), vhca_);
    firmware_.add(hca_vport_commands(), vport_);
    firmware_.add(register_commands(), vport_);
    firmware_.add(mr_commands(), objects_->mr);
    firmware_.add(queue_commands(), objects_->queue);
    firmware_.add(qp_commands(), objects_->qp);
    firmware_.add(sq_commands(), objects_->nic);
    if (vhca_.is_ethernet()) {
        firmware_.add(nic_vport_commands(), vport_);
        firmware_.add(nic_commands(), objects_->nic);
        if (!spec.vfs.empty())
            firmware_.add(eswitch_vport_commands(), vport_);
    }
    port.vports.push_back(&vport_);
    reset();
}

void Function::destroy_objects() {
    bfregs_.reset();
    objects_.emplace(vhca_, vport_, backlog_);
}

void Function::disable() {
    vhca_.reset();
    vport_.reset();
    destroy_objects();
    for (Function* vf : vfs_) {
        vf->revoke();
        vf->vport_.vf = {};
    }
}

void Function::revoke() {
    vport_.vf.is_enabled = false;
    if (vhca_.phase != Phase::disabled)
        crash();
}

void Function::reset() {
    disable();
    command_queue_.reset();
    has_crashed_ = false;
    init_segment_.assign(Uars::first_page * adapter_page_size, 0);
    const FirmwareRevision& fw_rev = vhca_.spec.fw_rev;
    set(init_segment_, ISEG(fw_rev_major), fw_rev.major);
    set(init_segment_, ISEG(fw_rev_minor), fw_rev.minor);
    set(init_segment_, ISEG(fw_rev_subminor), fw_rev.subminor);
    set(init_segment_, ISEG(cmd_interface_rev), cmd_interface_rev);
    set(init_segment_, ISEG(log_cmdq_size), CommandQueue::log_size);
    set(init_segment_, ISEG(log_cmdq_stride), CommandQueue::log_stride);
}

// Firmware restarts with its interface disabled. The health counter keeps running, because
// mlx5_core would otherwise give up on the recovery.
void Function::crash() {
    constexpr u8 severity_error = 3;
    reset();
    has_crashed_ = true;
    set(init_segment_, ISEG(nic_interface), MLX5_INITIAL_SEG_NIC_INTERFACE_DISABLED);
    set(init_segment_, ISEG(health_buffer.synd), MLX5_INITIAL_SEG_HEALTH_SYNDROME_FW_INTERNAL_ERR);
    set(init_segment_, ISEG(health_buffer.valid), 1);
    set(init_segment_, ISEG(health_buffer.severity), severity_error);
    clear_is_sm();
    set_links_disabled(true);
}

// Without power, a port also forgets what its subnet manager told it.
void Function::set_power(bool is_on) {
    if (!is_on)
        reset();
    set_links_disabled(!is_on);
    if (!is_on && !vport_.is_vf()) {
        PortSettings& settings = vport_.port.settings();
        for (const Field field : {port_info::lid, port_info::sm_lid, port_info::m_key})
            set(settings.info, field, 0);
        settings.pkeys = {default_pkey};
        clear_is_sm();
    }
    vhca_.fabric.run();
}

void Function::clear_is_sm() {
    vport_.set_capability_mask(vport_.capability_mask() & ~port_info::is_sm);
}

void Function::set_links_disabled(bool disabled) {
    if (vport_.is_vf())
        return;
    for (Port& link : vport_.port.links())
        vhca_.fabric.set_disabled(link, disabled);
}

void Function::read_bar(u64 offset, Span data) {
    set(init_segment_, ISEG(health_counter), ++health_counter_);
    set(init_segment_, internal_timer, vhca_.clock());
    set(init_segment_, real_time, timestamp(vhca_, Clock::real_time));
    std::ranges::fill(data, 0);
    if (offset < init_segment_.size())
        copy(data, View{init_segment_}.subspan(offset));
    else
        copy(data, objects_->mr.memic.window(offset, data.size()));
}

void Function::write_bar(u64 offset, View data) {
    if (has_crashed_) {
        if (offset != ISEG(cmdq_phy_addr_63_32).offset / 8)
            return;
        reset();
        set_links_disabled(false);
        vhca_.fabric.run();
    }
    if (offset >= limit::memic_start) {
        copy(objects_->mr.memic.window(offset, data.size()), data);
        return;
    }
    refereed([&] {
        if (offset < init_segment_.size()) {
            bfregs_.release(); // a command may destroy the queue that was rung before it
            write_init_segment(offset, data);
            return;
        }
        const Uar* uar = objects_->queue.uars.find_in_bar(offset);
        require(uar, rule::doorbell, "a write to UAR {:#x}, which is not allocated",
                offset / adapter_page_size);
        try {
            write_uar(*uar, offset % adapter_page_size, data);
        } catch (const Violation& violation) {
            vhca_.blame(uar->is_kernel, violation);
        }
    });
    if (defers_work_)
        return;
    bfregs_.release();
    run_backlog(true);
}

void Function::defer_work(u32 seed) {
    backlog_ = Backlog{seed};
    defers_work_ = true;
}

void Function::run_backlog(bool is_idle) {
    if (is_idle)
        bfregs_.release_unless_a_copy_is_due();
    while (!backlog_.empty()) {
        refereed(backlog_.take_any());
        vhca_.fabric.run();
    }
}

void Function::write_init_segment(u64 offset, View data) {
    constexpr Field high = ISEG(cmdq_phy_addr_63_32), low = ISEG(cmdq_phy_addr_31_12);
    require(data.size() == sizeof(u32), rule::doorbell,
            "a write of {} bytes to the initialisation segment", data.size());
    if (offset == high.offset / 8 || offset == low.offset / 8) {
        const Field field = offset == high.offset / 8 ? high : low;
        set(init_segment_, field, get(data, {0, field.bits}));
        return;
    }
    require(offset == ISEG(command_doorbell_vector).offset / 8, rule::unmodelled_feature,
            "a write to the initialisation segment at {:#x}", offset);
    const u64 cmdq_address = get(init_segment_, high) << 32 | get(init_segment_, low) << 12;
    for (u32 slots = get(data, {0, 32}); slots != 0; slots &= slots - 1)
        command_queue_.ring(cmdq_address, std::countr_zero(slots));
}

void Function::write_uar(const Uar& uar, u64 offset, View data) {
    const Objects& objects = *objects_;
    if ((offset == uar::eq_arm || offset == uar::eq_update) && data.size() == 4) {
        objects.queue.eqs.at(get(data, uar::eqn))
            ->ring(uar, get(data, uar::consumer_index), offset == uar::eq_arm);
    } else if (offset == uar::cq_arm && data.size() == 8) {
        ++doorbells_;
        objects.queue.cqs.at(get(data, uar::cqn))
            ->arm(uar, get(data, uar::consumer_index), get(data, uar::solicited_only));
    } else if (offset >= Bfregs::first_offset) {
        bfregs_.write(uar, offset, data);
    } else {
        reject(rule::doorbell, "{} bytes at {:#x} of a UAR are no doorbell", data.size(), offset);
    }
}

void Function::ring_send_queue(const SendDoorbell& doorbell) {
    ++doorbells_;
    try {
        if (Sq* sq = objects_->nic.sqs.find(doorbell.qpn))
            sq->ring(doorbell);
        else
            objects_->qp.qps.at(doorbell.qpn)->ring(doorbell);
    } catch (const Violation& violation) {
        vhca_.blame(doorbell.uar.is_kernel, violation);
    }
}

void Function::receive(Port& plane, const Packet& packet) {
    refereed([&] { objects_->qp.receive(plane, packet); });
}

bool Function::receive_roce(const Frame& frame) {
    if (!frame.packet || !vport_.roce_en)
        return false;
    const Packet& packet = *frame.packet;
    if (!(packet.is_multicast() ? objects_->qp.has_mcg_for(packet)
                                : vport_.is_destination_of(packet)))
        return false;
    vport_.rdma_traffic.count_received(frame.octets(), packet.is_multicast());
    receive(vport_.port.plane(0), packet);
    return true;
}

void Function::steer(const Frame& frame, Function& receiver, u32 reg_c_0) {
    refereed([&] { sim::steer(objects_->nic, receiver.objects().nic, frame, reg_c_0); });
}

bool Function::poll() {
    QpObjects& qp = objects_->qp;
    NicObjects& nic = objects_->nic;
    std::erase_if(qp.flushing_qpns, [&](u32 qpn) {
        const Qp* found = qp.qps.find(qpn);
        return !found || found->state() != Qp::State::err;
    });
    for (const u32 qpn : qp.flushing_qpns)
        refereed([&] { qp.qps.find(qpn)->flush_recv_wqes(); });
    for (const u32 rqn : std::exchange(nic.flushing_rqns, {}))
        if (Rq* rq = nic.rqs.find(rqn))
            refereed([&] { rq->flush(); });
    return !qp.flushing_qpns.empty() || !nic.flushing_rqns.empty();
}

} // namespace sim
