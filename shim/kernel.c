// SPDX-License-Identifier: GPL-2.0
/* Kernel services for C++. */
#include <linux/delay.h>
#include <linux/device.h>
#include <linux/kmemleak.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <rdma/ib_verbs.h>

#include <planar/kernel.h>

static_assert(sizeof(struct planar_lock) >= sizeof(struct mutex));
static_assert(sizeof(struct planar_lock) >= sizeof(spinlock_t));
static_assert(sizeof(struct planar_lock_class) >= sizeof(struct lock_class_key));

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

void planar_mutex_init(struct planar_lock *lock, const char *name, struct planar_lock_class *key)
{
	__mutex_init((struct mutex *)lock, name, (struct lock_class_key *)key);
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

bool planar_qp_change_is_legal(u32 type, u32 from, u32 to, u32 attributes)
{
	return from <= IB_QPS_ERR && to <= IB_QPS_ERR && type < IB_QPT_MAX &&
	       ib_modify_qp_is_ok(from, to, type, attributes);
}
EXPORT_SYMBOL_GPL(planar_qp_change_is_legal);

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
