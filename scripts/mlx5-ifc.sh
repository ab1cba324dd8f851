#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Prints the kernel's mlx5_ifc.h in a form that C++ compiles. $1 is include/linux/mlx5.
set -eu

cat <<'EOF'
#pragma once
#pragma GCC system_header
using u8 = unsigned char;
#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define DECLARE_FLEX_ARRAY(type, name) type name[0]
EOF
sed -e '/^#include/d' -e 's/\[\]/[0]/' "$1/mlx5_ifc_fpga.h" "$1/mlx5_ifc.h"
