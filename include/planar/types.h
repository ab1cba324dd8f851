/* SPDX-License-Identifier: GPL-2.0 */
/* Headers that end in .h serve both C and C++; those in .hpp are C++ only. */
#ifndef PLANAR_TYPES_H
#define PLANAR_TYPES_H

#ifdef __cplusplus
#include <cstddef>

using std::size_t;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

#define PLANAR_C_BEGIN extern "C" {
#define PLANAR_C_END }
#else
#include <linux/types.h>

#define PLANAR_C_BEGIN
#define PLANAR_C_END
#endif

#endif
