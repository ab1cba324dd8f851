/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel services for C++, which cannot include Linux's headers. planar_core exports them. */
#ifndef PLANAR_KERNEL_H
#define PLANAR_KERNEL_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct device;

enum planar_errno {
	PLANAR_EPERM = 1,
	PLANAR_ENOENT = 2,
	PLANAR_EIO = 5,
	PLANAR_EAGAIN = 11,
	PLANAR_ENOMEM = 12,
	PLANAR_EACCES = 13,
	PLANAR_EFAULT = 14,
	PLANAR_EEXIST = 17,
	PLANAR_ENODEV = 19,
	PLANAR_EINVAL = 22,
	PLANAR_ENFILE = 23,
	PLANAR_EOPNOTSUPP = 95,
	PLANAR_ETIMEDOUT = 110,
};

/* It may sleep. The memory is zeroed. */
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
	const char *name;
};

void planar_mutex_init(struct planar_lock *lock, const char *name, struct planar_lock_class *key);
void planar_mutex_lock(struct planar_lock *lock);
void planar_mutex_unlock(struct planar_lock *lock);

void planar_spin_init(struct planar_lock *lock, const char *name, struct planar_lock_class *key);
unsigned long planar_spin_lock_irqsave(struct planar_lock *lock);
void planar_spin_unlock_irqrestore(struct planar_lock *lock, unsigned long flags);

void planar_sleep_ms(unsigned int milliseconds);
void planar_sleep_us(unsigned int microseconds);
/* Any context. It spins. */
void planar_delay_us(unsigned int microseconds);

/* Room for a delayed_work. work.hpp says in which contexts these may be called. */
struct planar_work {
	u64 opaque[32];
	void (*run)(struct planar_work *work);
};

void planar_work_init(struct planar_work *work, void (*run)(struct planar_work *work));
void planar_work_queue(struct planar_work *work, unsigned int delay_ms);
void planar_work_disable(struct planar_work *work);

/* Room for a completion. Completing serves any context, and a wait returns whether it came. */
struct planar_completion {
	struct planar_lock lock;
	u64 opaque[4];
};

void planar_completion_init(struct planar_completion *completion);
void planar_complete(struct planar_completion *completion);
bool planar_wait_for_completion(struct planar_completion *completion, unsigned int timeout_ms);

/* Between these two, no allocation of this thread enters reclaim. */
unsigned int planar_noreclaim_save(void);
void planar_noreclaim_restore(unsigned int saved);

/* Room for an xarray. xarray.hpp says in which contexts these may be called. */
struct planar_xarray {
	struct planar_lock lock;
	u64 opaque[2];
};

void planar_xa_init(struct planar_xarray *xarray);
void planar_xa_destroy(struct planar_xarray *xarray);
int planar_xa_store(struct planar_xarray *xarray, unsigned long index, void *entry);
/* It erases only if `entry` is still there. */
void planar_xa_erase(struct planar_xarray *xarray, unsigned long index, void *entry);
void *planar_xa_load(struct planar_xarray *xarray, unsigned long index);
/* Returns the first entry from `*index` on, and sets that to its index. */
void *planar_xa_find(struct planar_xarray *xarray, unsigned long *index);

struct planar_refcount {
	int opaque;
};

void planar_refcount_set(struct planar_refcount *refcount, int count);
void planar_refcount_inc(struct planar_refcount *refcount);
bool planar_refcount_dec_and_test(struct planar_refcount *refcount);

bool planar_is_zeroed(const void *memory, size_t size);
int planar_sscanf(const char *text, const char *format, ...)
	__attribute__((__format__(__scanf__, 2, 3)));

/* These order accesses to memory that a device shares. */
void planar_dma_read_barrier(void);
void planar_dma_write_barrier(void);

/* Any context. It is rate-limited. */
void planar_warn(const struct device *device, const char *format, ...)
	__attribute__((__format__(__printf__, 2, 3)));

PLANAR_C_END

#endif
