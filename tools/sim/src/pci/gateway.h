/* SPDX-License-Identifier: GPL-2.0 */
// The vendor-specific capability, a gateway to the chip's address spaces. It is that of a card in
// secure host mode: its semaphores work, and all else reads as locked.
#pragma once

#include "base/bytes.h"

#include <array>

namespace sim {

class Gateway {
public:
    // These are offsets in the capability. Each register has 32 bits.
    enum Register : u8 { control = 4, counter = 8, lock = 12, address = 16, data = 20, end = 24 };

    u32 read(Register which);
    void write(Register which, u32 value);

private:
    void transfer();

    u16 space_ = 0;
    u32 counter_ = 0, lock_ = 0, address_ = 0, data_ = 0;
    std::array<u32, 256> semaphores_{};
};

} // namespace sim
