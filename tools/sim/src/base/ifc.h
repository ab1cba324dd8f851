/* SPDX-License-Identifier: GPL-2.0 */
// Firmware layouts, from the kernel's mlx5_ifc.h. That header spends one byte on each bit.
#pragma once

#include "base/bytes.h"

#include <cstddef>
#include <mlx5_ifc.h>

#define IFC(layout, member)                                                                        \
    (::sim::Field{offsetof(mlx5_ifc_##layout##_bits, member),                                      \
                  sizeof(static_cast<mlx5_ifc_##layout##_bits*>(nullptr)->member)})
#define IFC_BYTES(layout) (sizeof(mlx5_ifc_##layout##_bits) / 8)
