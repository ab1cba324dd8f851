/* SPDX-License-Identifier: GPL-2.0 */
/*
 * No-ops that tell ../count/plugin.cpp which instructions to count. A stop reports what has run
 * since the latest start, so a second start discards what came before it.
 */
#ifndef PLANAR_LOOP_MARKS_H
#define PLANAR_LOOP_MARKS_H

#define MARK_START 0x504c4e31
#define MARK_STOP 0x504c4e32

#ifdef __x86_64__
#define mark(which) ({ asm volatile("nopl %c0(%%rax)" : : "i" (which) : "memory"); })
#else
#define mark(which) ((void)(which))
#endif

#endif
