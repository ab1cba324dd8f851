/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "fw/cqe.h"
#include "queue/eq.h"

namespace sim {

class Cq {
public:
    Cq(u32 cqn, QueueObjects& objects, const Command& create);

    bool is_kernel() const { return uar_->is_kernel; }
    bool is_full() const { return unpolled() >= 1U << log_size_; }
    void push(Cqe entry);
    void resize(const Command& command);
    void arm(const Uar& uar, u32 consumer_index, bool solicited_only);

private:
    enum class Armed : u8 { no, for_solicited, for_any };

    u32 unpolled() const;
    void write(Cqe entry);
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
    u64 db_record_;
    QueueBuffer buffer_;
    u32 producer_index_ = 0;
    u32 solicit_producer_index_ = 0; // just past the last solicited CQE
    Armed armed_ = Armed::no;
    bool has_overrun_ = false;
};

} // namespace sim
