// SPDX-License-Identifier: GPL-2.0
/* This module has the driver's C++ in it. Its refusals are kept for the cases to read. */
#include <linux/kernel.h>
#include <linux/string.h>

#include <planar/refusal.h>

#include "../bridge.h"

static char reason[256];

void planar_log_refusal(const char *file, int line, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
}

const char *planar_test_last_refusal(void)
{
	return reason;
}
