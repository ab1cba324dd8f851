// SPDX-License-Identifier: GPL-2.0
// A process's view of the adapter, and the doorbell pages that it may map and name.
#pragma once

#include "pd.hpp"
#include "record_pages.hpp"
#include "spare_keys.hpp"
#include "user_request.hpp"
#include "verbs.h"

#include <planar/lock.hpp>

struct pmlx_context {};
struct pmlx_user_page {};

namespace planar::mlx5 {

inline constexpr u32 no_user_index = 0xffffff;

// Firmware keeps the page until its mapping and every queue that names it have gone.
class UserPage : public pmlx_user_page, Pinned {
public:
    static void release(UserPage* page);
    u32 index() const { return uar_.number(); }

private:
    friend class Context;

    Owned<COMMAND(dealloc_uar, DEALLOC_UAR), IFC(dealloc_uar_in, uar)> uar_;
    Published<u32> holders_;
    UserPage* next_ = nullptr;
};

using HeldPage = Unique<UserPage, UserPage::release>;

class Context : public pmlx_context, Pinned {
public:
    static Result<Box<Context>> create(const Firmware& firmware, const pmlx_user& user);
    static Context& of(const pmlx_user& user) {
        return *static_cast<Context*>(pmlx_user_context(&user));
    }
    Context(const Firmware& firmware, u8 cqe_version)
        : firmware_{firmware}, cqe_version_{cqe_version} {}

    pmlx_abi_context_reply describe(size_t room) const;
    // What the hardware is to put in a queue's completions, given the process's wish.
    Result<u32> user_index(u32 wanted) const;
    Result<pmlx_mapping> mapping_for(const pmlx_mapping_wish& wish) const;

    Result<pmlx_page_facts> add_page(u32 type);
    void remove_page(UserPage& page);
    // Fails for a page of any other context.
    Result<HeldPage> hold_page(u32 index);
    // Of the raw QPs, which do not hear each other. It is made for the first.
    Result<u32> transport_domain();
    Result<RecordPages::Held> hold_record(const pmlx_user& user, u64 record) {
        return record_pages_.hold(user, record, firmware_.facts().page_shift);
    }
    SpareKeys& spare_keys() { return spare_keys_; }

private:
    struct Pages {
        UserPage* first;
    };

    u32 uars_per_page() const;

    const Firmware& firmware_;
    u8 cqe_version_;
    Locked<Pages> pages_{"planar_mlx5_pages"};
    Locked<Box<TransportDomain>> domain_{"planar_mlx5_transport_domain"};
    RecordPages record_pages_;
    SpareKeys spare_keys_;
};

} // namespace planar::mlx5
