/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One C file of each module includes this. Dynamic debug is switched by module, so each module
 * needs a pr_debug of its own.
 */
#ifndef PLANAR_REFUSAL_LOG_H
#define PLANAR_REFUSAL_LOG_H

#include <linux/err.h>
#include <linux/printk.h>

#include <planar/refusal.h>

void planar_log_refusal(const char *file, int line, int error, const char *format, ...)
{
	va_list arguments;
	struct va_format reason = { .fmt = format, .va = &arguments };

	va_start(arguments, format);
	pr_debug(KBUILD_MODNAME ": %s:%d: %pV (%pe)\n", file, line, &reason, ERR_PTR(error));
	va_end(arguments);
}

#endif
