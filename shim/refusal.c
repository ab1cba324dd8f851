// SPDX-License-Identifier: GPL-2.0
/* planar_core's refusals, and the line for an adapter that is not taken. */
#include <linux/device.h>
#include <linux/export.h>

#include <planar/refusal_log.h>

/* It is not rate-limited, because a host may have dozens of functions that fail alike. */
void planar_log_not_taken(const struct device *device, int error, const char *format, ...)
{
	va_list arguments;
	struct va_format reason = { .fmt = format, .va = &arguments };

	va_start(arguments, format);
	dev_warn(device, "planar: not taken: %pV (%pe)\n", &reason, ERR_PTR(error));
	va_end(arguments);
}
EXPORT_SYMBOL_GPL(planar_log_not_taken);
