/* SPDX-License-Identifier: GPL-2.0 */
// The state of one adapter, which its commands and queues share.
#pragma once

#include "adapter/command.h"
#include "adapter/memory_key.h"
#include "adapter/object_table.h"
#include "adapter/queue_pair.h"
#include "config/hardware.h"
#include "fabric/fabric.h"
#include "nic/nic.h"
#include "nic/steering.h"

#include <set>

namespace sim {

struct Objects {
    // The pages below hold the initialisation segment and the MSI-X table.
    static constexpr u32 first_uar = 4;
    static constexpr u32 log_max = 18;
    static constexpr u32 first_queue = 0x48;

    ObjectTable<Uar> uars{"uar", first_uar, PciFunction::bar_size / 4096};
    ObjectTable<Pd> pds{"pd", 0x11, 1U << log_max};
    ObjectTable<Xrcd> xrcds{"xrcd", 0x21, 1U << log_max};
    ObjectTable<QCounter> counters{"q_counter", 1, 256};
    ObjectTable<EventQueue> eqs{"eq", 0x10, 0x10 + PciFunction::vectors};
    ObjectTable<CompletionQueue> cqs{"cq", 0x400, 1U << log_max};
    ObjectTable<MemoryKey> keys{"mkey", 0x800, 1U << log_max};
    ObjectTable<SharedQueue> shared_queues{"srq", 0x80, 1U << log_max};
    ObjectTable<QueuePair> qps{"qp", first_queue, 1U << log_max};

    std::map<Bytes, std::set<std::shared_ptr<QueuePair>>> groups; // by multicast GID
    ObjectTable<TransportDomain> domains{"transport_domain", 1, 1U << 16};
    ObjectTable<Tis> tises{"tis", 1, 1U << log_max};
    // A doorbell has only the number to tell an SQ from a QP. An RQ has no doorbell, and events
    // name their kind of queue, so its number may also be a QP's or an SQ's.
    ObjectTable<FrameSendQueue> send_queues{"sq", qps};
    ObjectTable<FrameReceiveQueue> receive_queues{"rq", first_queue, 1U << log_max};
    ObjectTable<QueueTable> queue_tables{"rqt", 1, 1U << 16};
    ObjectTable<Tir> tirs{"tir", 1, 1U << log_max};
    ObjectTable<FlowTable> flow_tables{"flow_table", 1, 1U << 12};
    ObjectTable<FlowGroup> flow_groups{"flow_group", 1, 1U << 16};
    std::shared_ptr<FlowTable> root_table;

    // These may also name queues that have since gone or changed.
    std::set<u32> special_qps, flushing_qps, flushing_rqs;

    std::map<std::string, std::size_t> census() const;
};

enum class Phase : u8 { disabled, enabled, running };

struct Hca {
    const AdapterSpec& spec;
    Node& node;
    Fabric& fabric;
    Bus& bus;
    Observer& observer;

    Phase phase = Phase::disabled;
    u16 issi = 0;
    std::vector<u64> pages{};
    std::map<u16, Bytes> capabilities{};         // as in force, by type
    std::map<u16, Bytes> maximum_capabilities{}; // what SET_HCA_CAP may ask for
    std::map<u16, Bytes> given_registers{};
    std::unique_ptr<Objects> objects{};
    u64 epochs = 0;
    Nic nic{};
    Hca* sibling = nullptr; // the card's other function

    void reset();
    u64 capability(Field field) const { return get(capabilities.at(general_capabilities), field); }
    // Returns `value`, unless it exceeds a general capability.
    u64 within(u64 value, Field limit, std::string_view what) const;

    PortSettings& settings() const { return *node.ports[1].settings; }
    bool is_ethernet() const { return spec.node.is_ethernet; }
    bool is_multi_plane() const;
    // A hardware file can withhold has_smi, as firmware does from a virtual function.
    bool allows_smps() const;
    // Planes count from 1. The port as a whole, 0, is plane 1 as far as its link goes.
    Port& plane(u64 index) const;
    Port& data_port() const;
    Counters counters(u64 plane_index) const;
    QueuePair* special_qp(QueuePair::Type type, const Port& port) const;

    void set_port_capabilities(u32 mask);
    void raise(const Event& event);
    void raise(u8 type, u32 queue, eqe::QueueType queue_type = eqe::QueueType::qp);
    // A program's mistake breaks no rule, though what it uses may still be unmodelled.
    void blame(bool is_kernels, const Violation& violation) const;
    void deliver_to_group(Port& port, const Packet& packet, u32 except) const;

    // In nanoseconds, which device_frequency_khz agrees with.
    u64 clock() const { return fabric.timers().now().count(); }
    // The operand of an atomic, in the byte order that the driver chose for memory.
    Bytes atomic_bytes(u64 value) const;
    u64 atomic_value(View bytes) const;
};

std::map<u16, Bytes> initial_capabilities(const AdapterSpec& spec);

} // namespace sim
