// SPDX-License-Identifier: GPL-2.0
// Protection domains, XRC domains and transport domains.
#pragma once

#include "firmware.hpp"

struct pmlx_pd {};
struct pmlx_xrcd {};

namespace planar::mlx5 {

template <typename Handle, typename Allocate, auto number_field, typename Object>
class Domain : public Handle, Pinned {
public:
    static Result<Box<Domain>> create(const Firmware& firmware) {
        auto domain = TRY(make_box<Domain>());
        Allocate command;
        TRY(domain->object_.create(firmware, command, number_field));
        return domain;
    }

    u32 number() const { return object_.number(); }
    Result<> try_destroy() { return object_.try_destroy(); }

private:
    Object object_;
};

using Pd = Domain<pmlx_pd, COMMAND(alloc_pd, ALLOC_PD), IFC(alloc_pd_out, pd),
                  Owned<COMMAND(dealloc_pd, DEALLOC_PD), IFC(dealloc_pd_in, pd)>>;
using Xrcd = Domain<pmlx_xrcd, COMMAND(alloc_xrcd, ALLOC_XRCD), IFC(alloc_xrcd_out, xrcd),
                    Owned<COMMAND(dealloc_xrcd, DEALLOC_XRCD), IFC(dealloc_xrcd_in, xrcd)>>;

struct NoHandle {};
using TransportDomain = Domain<NoHandle, COMMAND(alloc_transport_domain, ALLOC_TRANSPORT_DOMAIN),
                               IFC(alloc_transport_domain_out, transport_domain),
                               Owned<COMMAND(dealloc_transport_domain, DEALLOC_TRANSPORT_DOMAIN),
                                     IFC(dealloc_transport_domain_in, transport_domain)>>;

} // namespace planar::mlx5
