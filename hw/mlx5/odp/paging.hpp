// SPDX-License-Identifier: GPL-2.0
// On-demand paging for one function: it registers such regions, answers the adapter's page faults,
// and prefetches. Only the memory scheme is served, in which an event names an mkey and a range.
//
// Every call may sleep. The EQ is made for the first region, under eq_, and stays until the unbind.
#pragma once

#include "implicit_mr.hpp"

#include <planar/facts.h>

struct pmlx_paging {};

namespace planar::mlx5 {

class Paging : public pmlx_paging, Pinned {
public:
    static planar_odp_caps caps(const Firmware& fw);

    Paging(const Firmware& fw, Umr& umr) : fw_{fw}, umr_{umr} {}

    Result<Box<Mkey>> reg_mr(const Mkey::Params& params, const pmlx_udata& udata, pmlx_range range,
                             u32 access);
    Result<> advise(const Pd& pd, const pmlx_advice& advice);
    void handle(const pmlx_page_fault& fault);

private:
    struct Eq {
        Unique<pmlx_fault_eq, pmlx_fault_eq_destroy> eq;
    };

    Result<> resolve(const pmlx_page_fault& fault);
    Result<> resume(u64 token, bool has_failed) const;

    const Firmware& fw_;
    Umr& umr_;
    PagedMrTable table_;
    Locked<Eq> eq_{"planar_mlx5_fault_eq"};
};

} // namespace planar::mlx5
