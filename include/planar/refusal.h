/* SPDX-License-Identifier: GPL-2.0 */
/* Saying why a request was refused, or an adapter not taken. Errors here are negative. */
#ifndef PLANAR_REFUSAL_H
#define PLANAR_REFUSAL_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct device;

/* Any context. It prints through dynamic debug. refusal_log.h defines it for a module. */
void planar_log_refusal(const char *file, int line, int error, const char *format, ...)
	__attribute__((__cold__, __format__(__printf__, 4, 5)));

/* It always prints, so call it once for each attempt to take an adapter. */
void planar_log_not_taken(const struct device *device, int error, const char *format, ...)
	__attribute__((__cold__, __format__(__printf__, 3, 4)));

/* For shims: logs the reason, and has the value `error`. C++ has REFUSE. */
#define planar_refuse(error, ...) ({						\
	int _refusal = (error);							\
	planar_log_refusal(KBUILD_BASENAME ".c", __LINE__, _refusal, __VA_ARGS__); \
	_refusal;								\
})

PLANAR_C_END

#endif
