/* SPDX-License-Identifier: GPL-2.0 */
// A ConnectX: a PCI function on one side, and a node of the fabric on the other.
#pragma once

#include "adapter/command_queue.h"

namespace sim {

class Adapter final : public PciFunction, public Host {
public:
    Adapter(const AdapterSpec& spec, Node& node, Fabric& fabric, Bus& bus, Observer& observer,
            const Layouts& layouts);

    Hca& hca() { return hca_; }
    Firmware& firmware() { return firmware_; }

    PciIdentity identity() const override;
    void read_bar(u64 offset, Span data) override;
    void write_bar(u64 offset, View data) override;
    void reset() override;

    void receive(Port& port, const Packet& packet) override;
    void receive(Port& port, const Frame& frame) override;
    void notify(PortEvent event) override;
    bool answers_performance_requests() const override {
        return hca_.spec.host_answers_performance_requests;
    }

    // Firmware loses all its state, and hears nothing until it is given a command queue again.
    void crash();

    // Completions and events for queues and ports that do not exist.
    void send_strays();
    // Work that no doorbell announces. Returns whether to look again soon.
    bool poll();

private:
    template <typename Work> void refereed(Work work);
    void recover();
    void write_segment(u64 offset, View data);
    void write_uar(const Uar& uar, u64 offset, View data);

    Hca hca_;
    Firmware firmware_;
    CommandQueue commands_;
    Bytes segment_; // the initialisation segment
    u32 heartbeat_ = 0;
    bool has_crashed_ = false;
};

} // namespace sim
