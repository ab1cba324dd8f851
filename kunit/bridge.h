/* SPDX-License-Identifier: GPL-2.0 */
/* Makes C++ functions into KUnit cases. */
#ifndef PLANAR_KUNIT_BRIDGE_H
#define PLANAR_KUNIT_BRIDGE_H

#include <planar/types.h>

PLANAR_C_BEGIN

#define PLANAR_CASE_SECTION ".data..planar_cases"

struct planar_case {
	const char *suite;
	const char *name;
	void (*run)(void);
};

void planar_test_fail(const char *file, int line, const char *format, ...)
	__attribute__((__format__(__printf__, 3, 4)));
/* Returns the reason for the latest refusal of the driver's C++, without its file and line. */
const char *planar_test_last_refusal(void);

PLANAR_C_END

#endif
