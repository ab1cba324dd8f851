// SPDX-License-Identifier: GPL-2.0
/* Kernel services for C++. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/device.h>
#include <linux/kmemleak.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include <planar/kernel.h>

static_assert(sizeof(struct planar_lock) >= sizeof(struct mutex));
static_assert(sizeof(struct planar_lock) >= sizeof(spinlock_t));
static_assert(sizeof_field(struct planar_lock_class, opaque) >= sizeof(struct lock_class_key));
static_assert(sizeof_field(struct planar_work, opaque) >= sizeof(struct delayed_work));
static_assert(sizeof(struct planar_completion) >= sizeof(struct completion));
static_assert(sizeof(struct planar_xarray) >= sizeof(struct xarray));
static_assert(sizeof(struct planar_refcount) == sizeof(refcount_t));

void *planar_allocate(size_t count, size_t size)
{
	return kvcalloc(count, size, GFP_KERNEL);
}
EXPORT_SYMBOL_GPL(planar_allocate);

void planar_free(void *memory)
{
	kvfree(memory);
}
EXPORT_SYMBOL_GPL(planar_free);

void planar_abandon(void *memory)
{
	kmemleak_not_leak(memory);
}
EXPORT_SYMBOL_GPL(planar_abandon);

/* Lockdep compares names by address, and each file that makes a lock has its own copy of one. */
static const char *class_name(struct planar_lock_class *key, const char *name)
{
	return IS_ENABLED(CONFIG_LOCKDEP) ? cmpxchg(&key->name, NULL, name) ?: name : name;
}

void planar_mutex_init(struct planar_lock *lock, const char *name, struct planar_lock_class *key)
{
	__mutex_init((struct mutex *)lock, class_name(key, name), (struct lock_class_key *)key);
}
EXPORT_SYMBOL_GPL(planar_mutex_init);

void planar_mutex_lock(struct planar_lock *lock)
{
	mutex_lock((struct mutex *)lock);
}
EXPORT_SYMBOL_GPL(planar_mutex_lock);

void planar_mutex_unlock(struct planar_lock *lock)
{
	mutex_unlock((struct mutex *)lock);
}
EXPORT_SYMBOL_GPL(planar_mutex_unlock);

void planar_spin_init(struct planar_lock *lock, const char *name, struct planar_lock_class *key)
{
	spin_lock_init((spinlock_t *)lock);
	name = class_name(key, name);
	lockdep_set_class_and_name((spinlock_t *)lock, (struct lock_class_key *)key, name);
}
EXPORT_SYMBOL_GPL(planar_spin_init);

unsigned long planar_spin_lock_irqsave(struct planar_lock *lock)
	__acquires(lock)
{
	unsigned long flags;

	spin_lock_irqsave((spinlock_t *)lock, flags);
	return flags;
}
EXPORT_SYMBOL_GPL(planar_spin_lock_irqsave);

void planar_spin_unlock_irqrestore(struct planar_lock *lock, unsigned long flags)
	__releases(lock)
{
	spin_unlock_irqrestore((spinlock_t *)lock, flags);
}
EXPORT_SYMBOL_GPL(planar_spin_unlock_irqrestore);

void planar_sleep_ms(unsigned int milliseconds)
{
	msleep(milliseconds);
}
EXPORT_SYMBOL_GPL(planar_sleep_ms);

void planar_sleep_us(unsigned int microseconds)
{
	fsleep(microseconds);
}
EXPORT_SYMBOL_GPL(planar_sleep_us);

void planar_delay_us(unsigned int microseconds)
{
	udelay(microseconds);
}
EXPORT_SYMBOL_GPL(planar_delay_us);

static void run_work(struct work_struct *delayed)
{
	struct planar_work *work = (struct planar_work *)to_delayed_work(delayed);

	work->run(work);
}

void planar_work_init(struct planar_work *work, void (*run)(struct planar_work *work))
{
	INIT_DELAYED_WORK((struct delayed_work *)work, run_work);
	work->run = run;
}
EXPORT_SYMBOL_GPL(planar_work_init);

/* A work item may wait a minute for firmware. */
void planar_work_queue(struct planar_work *work, unsigned int delay_ms)
{
	queue_delayed_work(system_long_wq, (struct delayed_work *)work, msecs_to_jiffies(delay_ms));
}
EXPORT_SYMBOL_GPL(planar_work_queue);

void planar_work_disable(struct planar_work *work)
{
	disable_delayed_work_sync((struct delayed_work *)work);
}
EXPORT_SYMBOL_GPL(planar_work_disable);

void planar_completion_init(struct planar_completion *completion)
{
	init_completion((struct completion *)completion);
}
EXPORT_SYMBOL_GPL(planar_completion_init);

void planar_complete(struct planar_completion *completion)
{
	complete((struct completion *)completion);
}
EXPORT_SYMBOL_GPL(planar_complete);

bool planar_wait_for_completion(struct planar_completion *completion, unsigned int timeout_ms)
{
	return wait_for_completion_timeout((struct completion *)completion,
					   msecs_to_jiffies(timeout_ms));
}
EXPORT_SYMBOL_GPL(planar_wait_for_completion);

unsigned int planar_noreclaim_save(void)
{
	return memalloc_noreclaim_save();
}
EXPORT_SYMBOL_GPL(planar_noreclaim_save);

void planar_noreclaim_restore(unsigned int saved)
{
	memalloc_noreclaim_restore(saved);
}
EXPORT_SYMBOL_GPL(planar_noreclaim_restore);

void planar_xa_init(struct planar_xarray *xarray)
{
	xa_init((struct xarray *)xarray);
}
EXPORT_SYMBOL_GPL(planar_xa_init);

void planar_xa_destroy(struct planar_xarray *xarray)
{
	xa_destroy((struct xarray *)xarray);
}
EXPORT_SYMBOL_GPL(planar_xa_destroy);

int planar_xa_store(struct planar_xarray *xarray, unsigned long index, void *entry)
{
	return xa_err(xa_store((struct xarray *)xarray, index, entry, GFP_KERNEL));
}
EXPORT_SYMBOL_GPL(planar_xa_store);

void planar_xa_erase(struct planar_xarray *xarray, unsigned long index, void *entry)
{
	xa_cmpxchg((struct xarray *)xarray, index, entry, NULL, 0);
}
EXPORT_SYMBOL_GPL(planar_xa_erase);

void *planar_xa_load(struct planar_xarray *xarray, unsigned long index)
{
	return xa_load((struct xarray *)xarray, index);
}
EXPORT_SYMBOL_GPL(planar_xa_load);

void *planar_xa_find(struct planar_xarray *xarray, unsigned long *index)
{
	return xa_find((struct xarray *)xarray, index, ULONG_MAX, XA_PRESENT);
}
EXPORT_SYMBOL_GPL(planar_xa_find);

void planar_refcount_set(struct planar_refcount *refcount, int count)
{
	refcount_set((refcount_t *)refcount, count);
}
EXPORT_SYMBOL_GPL(planar_refcount_set);

void planar_refcount_inc(struct planar_refcount *refcount)
{
	refcount_inc((refcount_t *)refcount);
}
EXPORT_SYMBOL_GPL(planar_refcount_inc);

bool planar_refcount_dec_and_test(struct planar_refcount *refcount)
{
	return refcount_dec_and_test((refcount_t *)refcount);
}
EXPORT_SYMBOL_GPL(planar_refcount_dec_and_test);

bool planar_is_zeroed(const void *memory, size_t size)
{
	return !memchr_inv(memory, 0, size);
}
EXPORT_SYMBOL_GPL(planar_is_zeroed);

int planar_sscanf(const char *text, const char *format, ...)
{
	va_list arguments;
	int count;

	va_start(arguments, format);
	count = vsscanf(text, format, arguments);
	va_end(arguments);
	return count;
}
EXPORT_SYMBOL_GPL(planar_sscanf);

void planar_dma_read_barrier(void)
{
	dma_rmb();
}
EXPORT_SYMBOL_GPL(planar_dma_read_barrier);

void planar_dma_write_barrier(void)
{
	dma_wmb();
}
EXPORT_SYMBOL_GPL(planar_dma_write_barrier);

void planar_warn(const struct device *device, const char *format, ...)
{
	va_list arguments;
	struct va_format message = { .fmt = format, .va = &arguments };

	va_start(arguments, format);
	dev_warn_ratelimited(device, "planar: %pV\n", &message);
	va_end(arguments);
}
EXPORT_SYMBOL_GPL(planar_warn);
