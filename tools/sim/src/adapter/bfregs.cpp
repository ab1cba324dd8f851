// SPDX-License-Identifier: GPL-2.0
#include "adapter/bfregs.h"

#include "fw/wqe.h"

namespace sim {
namespace {

// A UAR has four registers of two buffers each. The last two registers are the fast path.
constexpr u64 buffer_size = 0x100, register_size = 2 * buffer_size,
              first_fast_path = Bfregs::first_offset + 2 * register_size;
constexpr std::size_t doorbell_size = 8;
constexpr unsigned copies_that_make_a_habit = 4;
constexpr std::chrono::milliseconds patience{1};

// A copy consists of whole basic blocks.
std::size_t copy_size(View start) {
    return (get(start, wqe::ds) * wqe::ds_size + wqe::bb_size - 1) / wqe::bb_size * wqe::bb_size;
}

} // namespace

void Bfregs::write(const Uar& uar, u64 offset, View data) {
    const u64 address = uar.number * adapter_page_size + offset / register_size * register_size;
    Register& bfreg = registers_[address];
    const bool has_blueflame = objects_.vhca.capability(IFC(cmd_hca_cap, bf));
    const bool starts = offset % buffer_size == 0;
    const bool continues = !bfreg.written.empty() && offset == bfreg.start + bfreg.written.size();
    require(!data.empty() && data.size() % doorbell_size == 0 && (starts || continues) &&
                offset % buffer_size + data.size() <= (has_blueflame ? buffer_size : doorbell_size),
            rule::doorbell, "{} bytes at {:#x} of a UAR are no doorbell", data.size(), offset);
    if (starts) {
        release();
        if (bfreg.written.size() == doorbell_size)
            bfreg.copies_in_a_row = 0;
        bfreg.start = offset;
        bfreg.written.clear();
        held_ = {address};
    }
    bfreg.written.insert(bfreg.written.end(), data.begin(), data.end());
    const std::size_t size = copy_size(bfreg.written);
    if (!has_blueflame || size == 0 || size > buffer_size) {
        release();
    } else if (bfreg.written.size() == size) {
        bfreg.copies_in_a_row = std::min(bfreg.copies_in_a_row + 1, copies_that_make_a_habit);
        if (held_ && held_->address == address)
            ring(address, bfreg.written);
    }
}

void Bfregs::ring(u64 address, View blueflame) {
    held_.reset();
    if (const Uar* uar = objects_.uars.find(address / adapter_page_size))
        ring_({*uar, static_cast<u32>(get(registers_.at(address).written, wqe::qpn)),
               address % adapter_page_size >= first_fast_path, blueflame});
}

void Bfregs::release() {
    if (held_)
        ring(held_->address, {});
}

void Bfregs::release_unless_a_copy_is_due() {
    if (!held_)
        return;
    Timers& timers = objects_.vhca.fabric.timers();
    if (!held_->deadline &&
        registers_.at(held_->address).copies_in_a_row == copies_that_make_a_habit) {
        held_->deadline = timers.now() + patience;
        timers.after(patience, [] {}); // this only wakes the main loop, which then asks again
    }
    if (!held_->deadline || timers.now() >= *held_->deadline)
        release();
}

void Bfregs::reset() {
    registers_.clear();
    held_.reset();
}

} // namespace sim
