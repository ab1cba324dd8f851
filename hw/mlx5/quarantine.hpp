// SPDX-License-Identifier: GPL-2.0
// Memory that firmware would not let go of, and so may still write. It is freed once the function
// has been reset. That comes after an unbind, so the shim keeps it from one binding to the next.
#pragma once

#include "mlx5_core.h"
#include "user_request.hpp"

#include <planar/lock.hpp>

struct pmlx_quarantined {};

namespace planar::mlx5 {

using Buffer = Unique<pmlx_buffer, pmlx_buffer_free>;
using Record = Unique<pmlx_record, pmlx_record_free>;

class Quarantine : Pinned {
public:
    struct Memory {
        Buffer buffer;
        Record record;
        PinnedMemory pinned[2];
    };

    Quarantine(mlx5_core_dev* function, const device* log);
    ~Quarantine();

    // May sleep.
    void add(Memory memory);
    u64 pages();
    // Nothing can keep the list any longer. A function that mlx5_core has left is reset, but its
    // own allocators have gone.
    static void give_up(pmlx_quarantined* list, const device* log, bool is_reset);

private:
    struct Entry : pmlx_quarantined {
        Memory memory;
        u64 starts; // of the function, by then
        Entry* next;
    };
    struct List {
        Entry* first;
    };

    mlx5_core_dev* function_;
    const device* log_;
    Locked<List> list_{"planar_mlx5_quarantine"};
};

} // namespace planar::mlx5
