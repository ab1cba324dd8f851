// SPDX-License-Identifier: GPL-2.0
#include "pci/gateway.h"

namespace sim {
namespace {

// mstflint crashes on a gateway that lacks any of these three.
constexpr u16 icmd_space = 0x1, cr_space = 0x2, semaphore_space = 0xa;
constexpr u32 space_exists = 1U << 29, write_flag = 1U << 31, address_mask = (1U << 30) - 1;
constexpr u32 locked_by_secure_host = 0xbad0cafe;

// A ticket takes a semaphore that is free, and 0 frees it.
void write_semaphore(u32& semaphore, u32 ticket) {
    if (semaphore == 0 || ticket == 0)
        semaphore = ticket;
}

} // namespace

u32 Gateway::read(Register which) {
    if (which == control) {
        const bool exists = space_ == icmd_space || space_ == cr_space || space_ == semaphore_space;
        return space_ | (exists ? space_exists : 0);
    }
    if (which == counter) // each reader gets a ticket of its own, which is never 0
        return counter_ = std::max(counter_ + 1, 1U);
    if (which == lock)
        return lock_;
    return which == address ? address_ : data_;
}

void Gateway::write(Register which, u32 value) {
    if (which == control) {
        space_ = value;
    } else if (which == lock) {
        write_semaphore(lock_, value);
    } else if (which == data) {
        data_ = value;
    } else if (which == address) {
        address_ = value;
        transfer();
    }
}

// The flag turns over when the transfer is done.
void Gateway::transfer() {
    const u32 index = address_ & address_mask;
    const bool is_semaphore = space_ == semaphore_space && index < semaphores_.size();
    if (!(address_ & write_flag))
        data_ = is_semaphore ? semaphores_[index] : locked_by_secure_host;
    else if (is_semaphore)
        write_semaphore(semaphores_[index], data_);
    address_ ^= write_flag;
}

} // namespace sim
