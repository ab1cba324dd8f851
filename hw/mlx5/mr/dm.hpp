// SPDX-License-Identifier: GPL-2.0
// Device memory, which firmware calls MEMIC. A process maps it from the BAR, and an mkey can name
// it.
//
// Every call may sleep. Commands are sent under DmPool's lock, and no other is taken under that.
// ib_core keeps a block for as long as an mkey names it, or a process maps it.
#pragma once

#include "../api/attrs.h"
#include "../fw/command.hpp"

struct pmlx_dm {};

namespace planar::mlx5 {

class Dm;

// The driver chooses the pages of each block, and no two blocks share one.
class DmPool : Pinned {
    friend class Dm;

    Locked<List<Dm>> blocks_{"planar_mlx5_dm"};
};

class Dm : public pmlx_dm, Pinned {
public:
    static u64 max_size(const Firmware& fw);
    static Result<Box<Dm>> create(const Firmware& fw, DmPool& pool, u32 type, u64 length,
                                  u32 log_alignment);
    Dm(const Firmware& fw, DmPool& pool, u64 size) : fw_{fw}, pool_{pool}, size_{size} {}
    ~Dm();

    u64 bar_offset() const { return start_; }
    pmlx_dm_place place() const;

    ListLink<Dm> link; // in its pool, once firmware has given it

private:
    u64 page_size() const { return u64{1} << fw_.info().page_shift; }
    u64 range_size() const { return (size_ + page_size() - 1) & -page_size(); }
    Result<> allocate(u32 log_alignment);
    Result<> allocate_at(u64 range_start, u32 log_alignment);

    const Firmware& fw_;
    DmPool& pool_;
    u64 size_;
    u64 start_ = 0;
    bool is_allocated_ = false;
};

inline Dm* to_dm(pmlx_dm* dm) { return static_cast<Dm*>(dm); }

} // namespace planar::mlx5
