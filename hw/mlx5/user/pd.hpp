// SPDX-License-Identifier: GPL-2.0
// Protection domains, XRC domains and transport domains. To firmware, each is only a number.
//
// Making or destroying one may sleep. ib_core keeps a domain for as long as an object is in it.
#pragma once

#include "../fw/owned.hpp"

struct pmlx_pd {};
struct pmlx_xrcd {};

namespace planar::mlx5 {

template <typename Handle, typename Alloc, typename NumberInReply, typename Number>
class Domain : public Handle, Pinned {
public:
    static Result<Box<Domain>> create(const Firmware& fw) {
        auto domain = TRY(make_box<Domain>());
        Alloc command;
        TRY(domain->number_.create(fw, command, NumberInReply{}));
        return domain;
    }
    Result<> destroy() { return number_.destroy(); }

    u32 number() const { return number_.number(); }

private:
    Number number_;
};

using Pd = Domain<pmlx_pd, COMMAND(alloc_pd, ALLOC_PD), IFC_TYPE(alloc_pd_out, pd),
                  OWNED(dealloc_pd, DEALLOC_PD, pd)>;
using Xrcd = Domain<pmlx_xrcd, COMMAND(alloc_xrcd, ALLOC_XRCD), IFC_TYPE(alloc_xrcd_out, xrcd),
                    OWNED(dealloc_xrcd, DEALLOC_XRCD, xrcd)>;

struct NoHandle {};
using TransportDomain =
    Domain<NoHandle, COMMAND(alloc_transport_domain, ALLOC_TRANSPORT_DOMAIN),
           IFC_TYPE(alloc_transport_domain_out, transport_domain),
           OWNED(dealloc_transport_domain, DEALLOC_TRANSPORT_DOMAIN, transport_domain)>;

// C holds only pointers that these classes gave it. The same goes for each other `to_`.
inline Pd* to_pd(pmlx_pd* pd) { return static_cast<Pd*>(pd); }
inline Xrcd* to_xrcd(pmlx_xrcd* xrcd) { return static_cast<Xrcd*>(xrcd); }

} // namespace planar::mlx5
