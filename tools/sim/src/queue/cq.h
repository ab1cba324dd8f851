/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "queue/cqe_compression.h"
#include "queue/eq.h"

namespace sim {

class Cq {
public:
    Cq(u32 cqn, QueueObjects& objects, const Command& create);

    bool is_kernel() const { return uar_->is_kernel; }
    bool is_full() const { return !has_room_for(1); }
    // The most data that can be scattered to one of its entries.
    std::size_t max_scattered() const { return cqe_size_ / 2; }
    void push(Cqe entry, View scattered = {});
    void resize(const Command& command);
    void moderate(const Command& command);
    void arm(const Uar& uar, u32 consumer_index, bool solicited_only);

private:
    enum class Armed : u8 { no, for_solicited, for_any };
    // An event waits for `max_count` CQEs, but no longer than `period`. With a 0 it does not wait.
    struct Moderation {
        std::chrono::microseconds period{};
        u32 max_count = 0;
        bool restarts_at_each_cqe = false;
    };

    u32 unpolled() const;
    bool has_room_for(std::size_t entries) const;
    std::size_t offset_of(u32 index) const;
    void write(Cqe entry, View first_half = {});
    void deliver(const Cqe& entry, View first_half = {});
    void end_session();
    void announce(u32 entries, bool solicited);
    void on_period_end();
    std::function<void()> later(void (Cq::*step)()) const;
    void notify();
    void overrun();

    u32 cqn_;
    QueueObjects& objects_;
    Vhca& vhca_;
    std::shared_ptr<Uar> uar_;
    std::shared_ptr<Eq> eq_;
    unsigned log_size_;
    bool ignores_overrun_;
    std::size_t cqe_size_;
    bool is_padded_;
    std::optional<MiniCqeFormat> compression_;
    Moderation moderation_;
    u64 db_record_;
    QueueBuffer buffer_;
    u32 producer_index_ = 0;
    u32 solicit_producer_index_ = 0; // just past the last solicited CQE
    Armed armed_ = Armed::no;
    bool has_overrun_ = false;
    std::vector<Cqe> session_; // these wait to be compressed together
    u32 unannounced_ = 0;      // the CQEs whose event moderation holds back
    Timers::Duration period_end_{};
};

} // namespace sim
