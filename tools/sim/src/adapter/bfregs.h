/* SPDX-License-Identifier: GPL-2.0 */
// The doorbell registers of send queues. A driver writes the first 8 bytes of a WQE to one, or with
// BlueFlame the whole WQE. QEMU combines no writes, so such a copy comes in pieces, and its first
// looks like a plain doorbell.
#pragma once

#include "queue/objects.h"

namespace sim {

class Bfregs {
public:
    using Ring = std::function<void(const SendDoorbell&)>;
    static constexpr u64 first_offset = 0x800; // in a UAR page

    Bfregs(QueueObjects& objects, Ring ring) : objects_{objects}, ring_{std::move(ring)} {}

    void write(const Uar& uar, u64 offset, View data);
    // Whether a doorbell is held back, because more of its WQE may follow.
    bool is_holding() const { return held_.has_value(); }
    // Rings it as a plain doorbell.
    void release();
    // For when no write is waiting. A register that has had only copies of late gets a moment more.
    void release_unless_a_copy_is_due();
    void reset();

private:
    struct Register {
        u64 start = 0; // of the buffer that was written last
        Bytes written;
        unsigned copies_in_a_row = 0;
    };
    struct Held {
        u64 address; // of its register, in the BAR
        std::optional<Timers::Duration> deadline{};
    };

    void ring(u64 address, View blueflame);

    QueueObjects& objects_;
    Ring ring_;
    std::map<u64, Register> registers_; // by address
    std::optional<Held> held_;
};

} // namespace sim
