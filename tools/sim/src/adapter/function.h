/* SPDX-License-Identifier: GPL-2.0 */
// One PCI function of a card. Hardware files and simctl call it an adapter.
#pragma once

#include "adapter/bfregs.h"
#include "adapter/command_queue.h"
#include "nic/objects.h"
#include "qp/objects.h"

namespace sim {

// All that TEARDOWN_HCA destroys. Each room's objects refer only to those before them.
struct Objects {
    Objects(Vhca& vhca, Vport& vport, Backlog& backlog)
        : mr{vhca}, queue{vhca, mr, backlog}, qp{vhca, vport, mr, queue},
          nic{vhca, vport, mr, queue} {}

    // How many there are of each kind.
    std::map<std::string, std::size_t> census() const;

    MrObjects mr;
    QueueObjects queue;
    QpObjects qp;
    NicObjects nic;
};

class Function final : public PciFunction {
public:
    Function(const AdapterSpec& spec, CardPorts& card, PhysicalPort& port, Bus& bus,
             Observer& observer, const Layouts& layouts);
    Function(const Function&) = delete;
    Function& operator=(const Function&) = delete;

    Vhca& vhca() { return vhca_; }
    Vport& vport() { return vport_; }
    Objects& objects() { return *objects_; }
    Firmware& firmware() { return firmware_; }
    // How often a send queue was rung or a CQ was armed.
    u64 doorbells() const { return doorbells_; }
    // A physical function's VFs, by their number less one.
    std::vector<Function*>& vfs() { return vfs_; }

    // The guest calls these.
    PciIdentity identity() const override;
    void read_bar(u64 offset, Span data) override;
    void write_bar(u64 offset, View data) override;
    void reset() override;
    void set_power(bool is_on) override;

    // The main loop calls these. After the first, a doorbell only adds to the backlog, so that
    // commands and queues that were rung together can run in any order.
    void defer_work(u32 seed);
    bool has_backlog() const { return !backlog_.empty() || bfregs_.is_holding(); }
    // `is_idle` says that the guest has no further write waiting.
    void run_backlog(bool is_idle);

    // The card calls these.
    void receive(Port& plane, const Packet& packet);
    // Returns false, and does nothing, unless the frame is RoCE for this function's QPs.
    bool receive_roce(const Frame& frame);
    // The frame came by this function's port, and starts at the flow tables of `receiver`.
    void steer(const Frame& frame, Function& receiver, u32 reg_c_0);

    // TEARDOWN_HCA and DISABLE_HCA do these. Neither touches the command interface.
    void destroy_objects();
    void disable();
    // Its physical function takes a VF away, and a driver that still runs on it sees a crash.
    void revoke();

    // Firmware loses all its state, and hears nothing until it is given a command queue again.
    void crash();
    // Sends CQEs and EQEs that name queues and ports which do not exist.
    void send_strays();
    // Flushes the receives that were posted to queues in error, which no doorbell announces.
    // Returns whether any queue is in error, so that it must be called again soon.
    bool poll();

private:
    // Runs `work`, and reports a rule that it breaks.
    template <typename Work> void refereed(const Work& work) {
        try {
            work();
        } catch (const Violation& violation) {
            vhca_.observer.violation(violation);
        }
    }
    void clear_is_sm();
    void set_links_disabled(bool disabled);
    void write_init_segment(u64 offset, View data);
    void write_uar(const Uar& uar, u64 offset, View data);
    void ring_send_queue(const SendDoorbell& doorbell);

    Vhca vhca_;
    Vport vport_;
    Backlog backlog_;
    // It is never empty, and is made anew in place, because handlers and timers refer into it.
    std::optional<Objects> objects_;
    Firmware firmware_;
    CommandQueue command_queue_;
    Bfregs bfregs_;
    std::vector<Function*> vfs_;
    Bytes init_segment_;
    u32 health_counter_ = 0;
    u64 doorbells_ = 0;
    bool has_crashed_ = false;
    bool defers_work_ = false;
};

Handlers<Function> startup_commands();

} // namespace sim
