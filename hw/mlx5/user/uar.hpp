// SPDX-License-Identifier: GPL-2.0
// A process's UAR: the page of the BAR through which it rings its doorbells.
//
// Its ucontext has one reference, until the process has destroyed and unmapped it, and each queue
// that names it has another. Making one, or dropping the last reference, may sleep.
#pragma once

#include "../fw/owned.hpp"

struct pmlx_uar {};

namespace planar::mlx5 {

class Uar : public pmlx_uar, public Refcounted<Uar> {
public:
    static Result<Ref> create(const Firmware& fw) {
        Ref uar{TRY(make_box<Uar>()).release()};
        COMMAND(alloc_uar, ALLOC_UAR) command;
        TRY(uar->index_.create(fw, command, IFC(alloc_uar_out, uar)));
        return uar;
    }

    u32 index() const { return index_.number(); }

    ListLink<Uar> link; // in its ucontext

private:
    OWNED(dealloc_uar, DEALLOC_UAR, uar) index_;
};

inline Uar* to_uar(pmlx_uar* uar) { return static_cast<Uar*>(uar); }

} // namespace planar::mlx5
