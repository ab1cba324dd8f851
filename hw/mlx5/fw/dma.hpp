// SPDX-License-Identifier: GPL-2.0
// Owners of memory that the adapter can reach, and barriers for it. Releasing one may sleep.
#pragma once

#include "../api/mdev.h"
#include "../api/umem.h"

#include <planar/memory.hpp>

namespace planar::mlx5 {

using FragBuf = Unique<pmlx_frag_buf, pmlx_frag_buf_free>;
using Descs = Unique<pmlx_descs, pmlx_descs_free>;
using DbRecord = Unique<pmlx_db_record, pmlx_db_record_free>;
using Umem = Unique<pmlx_umem, pmlx_umem_release>;

// On x86 the kernel's dma_rmb and dma_wmb only restrain the compiler, which is not worth a call.
#ifdef __x86_64__
inline void dma_rmb() { asm volatile("" : : : "memory"); }
inline void dma_wmb() { asm volatile("" : : : "memory"); }
#else
inline void dma_rmb() { planar_dma_read_barrier(); }
inline void dma_wmb() { planar_dma_write_barrier(); }
#endif

} // namespace planar::mlx5
