// SPDX-License-Identifier: GPL-2.0
// A process's view of the adapter: the UARs that it may map and name, and its doorbell records.
//
// Every call may sleep. None of the locks is taken under another. ib_uverbs destroys a ucontext
// only after all of its objects, and after its last mmap entry.
#pragma once

#include "../api/attrs.h"
#include "db_pages.hpp"
#include "local_loopback.hpp"
#include "pd.hpp"
#include "uar.hpp"

struct pmlx_ucontext {};

namespace planar::mlx5 {

// mlx5_ib calls this MLX5_IB_DEFAULT_UIDX.
inline constexpr u32 default_uidx = MLX5_24BIT_MASK;

class Ucontext : public pmlx_ucontext, Pinned {
public:
    static Ucontext& of(const pmlx_udata& udata) {
        return *static_cast<Ucontext*>(pmlx_udata_to_ucontext(&udata));
    }
    explicit Ucontext(const Firmware& fw) : fw_{fw} {}
    // Reads the process's request, and answers it.
    Result<> init(const pmlx_udata& udata, LocalLoopback& loopback);

    mlx5_ib_alloc_ucontext_resp resp(size_t outlen) const;
    // Returns the user index that hardware is to put in a queue's CQEs.
    Result<u32> user_index(u32 uidx) const;
    Result<pmlx_mmap_target> mmap_target(const pmlx_mmap_request& request) const;

    Result<pmlx_uar_entry> alloc_uar(u32 type);
    void free_uar(Uar& uar);
    // It refuses a UAR of any other ucontext.
    Result<Uar::Ref> get_uar(u32 index);

    // Raw QPs of one transport domain do not get each other's frames. It is made for the first.
    Result<u32> transport_domain();
    // For a TIR that takes its own transport domain's frames. It counts as one more ucontext.
    Result<LocalLoopback::User> join_loopback() const {
        return loopback_ ? loopback_->join() : LocalLoopback::User{};
    }

    Result<DbPages::Ref> get_db_page(const pmlx_udata& udata, u64 db_addr) {
        return db_pages_.get(udata, db_addr, fw_.info().page_shift);
    }

private:
    u32 comp_mask() const;
    u32 uars_per_page() const;
    bool can_map_core_clock() const;

    const Firmware& fw_;
    u8 cqe_version_ = 0;
    LocalLoopback::User loopback_;
    Locked<List<Uar>> uars_{"planar_mlx5_uars"};
    Locked<Box<TransportDomain>> transport_domain_{"planar_mlx5_transport_domain"};
    DbPages db_pages_;
};

} // namespace planar::mlx5
