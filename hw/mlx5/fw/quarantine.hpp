// SPDX-License-Identifier: GPL-2.0
// Memory that firmware would not let go of, and so may still write. It is freed once the function
// has been reset. That comes after an unbind, so the shim saves it from one binding to the next.
//
// Every call may sleep. No other lock of ours is taken under entries_.
#pragma once

#include "../api/binding.h"
#include "dma.hpp"

#include <planar/list.hpp>
#include <planar/lock.hpp>

namespace planar::mlx5 {

class Quarantine : Pinned {
public:
    struct Memory {
        FragBuf buf;
        DbRecord db_record;
        Umem umems[2];
        Descs descs;
    };
    struct Entry {
        Memory memory;
        u64 init_hca_count; // Once the function's count is higher, it has been reset.
        ListLink<Entry> link;
    };
    using Entries = OwningList<Entry>;

    Quarantine(mlx5_core_dev* mdev, const device* log);
    ~Quarantine();

    void add(Memory memory);
    u64 pages();

    // Nothing can keep the entries any longer. After a reset a process's pages can be unpinned, but
    // mlx5_core's allocators, from which the rest came, have gone by then.
    static void give_up(Entries& entries, const device* log, bool is_reset);

private:
    mlx5_core_dev* mdev_;
    const device* log_;
    Locked<Entries> entries_{"planar_mlx5_quarantine"};
};

} // namespace planar::mlx5

struct pmlx_quarantined {
    planar::mlx5::Quarantine::Entries entries;
};
