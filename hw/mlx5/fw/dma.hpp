// SPDX-License-Identifier: GPL-2.0
// Owners of memory that the adapter can reach. Releasing one may sleep.
#pragma once

#include "../api/mdev.h"
#include "../api/umem.h"

#include <planar/memory.hpp>

namespace planar::mlx5 {

using FragBuf = Unique<pmlx_frag_buf, pmlx_frag_buf_free>;
using Descs = Unique<pmlx_descs, pmlx_descs_free>;
using DbRecord = Unique<pmlx_db_record, pmlx_db_record_free>;
using Umem = Unique<pmlx_umem, pmlx_umem_release>;

} // namespace planar::mlx5
