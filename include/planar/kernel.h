/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel services for C++, which cannot include Linux's headers. planar_core exports them. */
#ifndef PLANAR_KERNEL_H
#define PLANAR_KERNEL_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct device;

enum planar_errno {
	PLANAR_EPERM = 1,
	PLANAR_EIO = 5,
	PLANAR_ENOMEM = 12,
	PLANAR_EACCES = 13,
	PLANAR_EEXIST = 17,
	PLANAR_ENODEV = 19,
	PLANAR_EINVAL = 22,
	PLANAR_ENFILE = 23,
	PLANAR_EOPNOTSUPP = 95,
	PLANAR_ETIMEDOUT = 110,
};

/* May sleep. The memory is zeroed. */
void *planar_allocate(size_t count, size_t size);
void planar_free(void *memory);
/* Tells kmemleak that this allocation is never freed, on purpose. */
void planar_abandon(void *memory);

/* Room for a mutex or a spinlock, and for a lockdep key, in any kernel configuration. */
struct planar_lock {
	u64 opaque[28];
};

struct planar_lock_class {
	u64 opaque[2];
};

void planar_mutex_init(struct planar_lock *lock, const char *name, struct planar_lock_class *key);
void planar_mutex_lock(struct planar_lock *lock);
void planar_mutex_unlock(struct planar_lock *lock);

void planar_spin_init(struct planar_lock *lock, const char *name, struct planar_lock_class *key);
unsigned long planar_spin_lock_irqsave(struct planar_lock *lock);
void planar_spin_unlock_irqrestore(struct planar_lock *lock, unsigned long flags);

void planar_sleep_ms(unsigned int milliseconds);
void planar_sleep_us(unsigned int microseconds);

/* Whether the specification lets a QP of this type change so, with these attributes. */
bool planar_qp_change_is_legal(u32 type, u32 from, u32 to, u32 attributes);

/* Order accesses to memory that a device shares. */
void planar_dma_read_barrier(void);
void planar_dma_write_barrier(void);

void planar_warn(const struct device *device, const char *format, ...)
	__attribute__((__format__(__printf__, 2, 3)));

PLANAR_C_END

#endif
