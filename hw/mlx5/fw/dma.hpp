// SPDX-License-Identifier: GPL-2.0
// Owners of memory that the adapter can reach. Releasing one may sleep.
#pragma once

#include "../api/mdev.h"
#include "../api/umem.h"

#include <planar/memory.hpp>

namespace planar::mlx5 {

using FragBuf = Unique<pmlx_frag_buf, pmlx_frag_buf_free>;
using DbRecord = Unique<pmlx_db_record, pmlx_db_record_free>;
using Umem = Unique<pmlx_umem, pmlx_umem_release>;

// The five bits of a log_page_size can say from 4 KiB to 2 GiB.
inline constexpr u64 pgsz_bitmap = 0xffff'f000;

} // namespace planar::mlx5
