/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PLANAR_KUNIT_SHIM_CASES_H
#define PLANAR_KUNIT_SHIM_CASES_H

#include "../bridge.h"

#define MAX_CASES_OF_SUITE 32

struct kunit_suite;

extern struct planar_case planar_before_cases, planar_after_cases;

struct kunit_suite *planar_find_suite(const char *name);

#endif
