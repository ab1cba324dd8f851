// SPDX-License-Identifier: GPL-2.0
/* Linked before every case, so it marks where they begin. */
#include <linux/compiler.h>

#include "cases.h"

struct planar_case planar_before_cases __section(PLANAR_CASE_SECTION) __aligned(8) = {};
