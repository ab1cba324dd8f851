/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PLANAR_SHIM_DEVICE_H
#define PLANAR_SHIM_DEVICE_H

#include <rdma/ib_verbs.h>

#include <planar/internal/core.h>
#include <planar/refusal.h>

struct shim_device {
	struct ib_device ib;
	struct planar_device *core;
	const struct ib_device_ops *const *verbs;	/* the provider's */
	struct rdma_stat_desc *stat_descs;
	u32 num_counters;
	struct device *dma_device;
	struct work_struct restore_work;
};

static inline struct shim_device *to_shim(struct ib_device *device)
{
	return container_of(device, struct shim_device, ib);
}

static inline struct planar_device *to_core(struct ib_device *device)
{
	return to_shim(device)->core;
}

/* The provider's own version of a verb that the core has taken over, or NULL. */
#define table_with(tables, verb) ({					\
	const struct ib_device_ops *const *_table = (tables);		\
	while (*_table && !(*_table)->verb)				\
		_table++;						\
	*_table;							\
})
#define provider_verb(shim, verb) ({						\
	const struct ib_device_ops *_ops = table_with((shim)->verbs, verb);	\
	_ops ? _ops->verb : NULL;						\
})

void planar_restore_work(struct work_struct *work);

extern struct notifier_block planar_netdevice_nb;
extern struct ib_client planar_client;
extern const struct ib_device_ops planar_sub_device_ops;
extern const struct ib_device_ops planar_port_ops;
extern const struct ib_device_ops planar_port_sysfs_ops;
extern const struct ib_device_ops planar_hw_stats_ops;
extern const struct ib_device_ops planar_wrapped_verbs;
extern const struct ib_device_ops planar_fallback_verbs;

#endif
