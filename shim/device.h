/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PLANAR_SHIM_DEVICE_H
#define PLANAR_SHIM_DEVICE_H

#include <rdma/ib_verbs.h>

#include <planar/internal/core.h>

struct shim_device {
	struct ib_device ib;
	struct planar_device *core;
	const struct planar_identity *identity;
	const struct ib_device_ops *const *verbs;	/* the provider's */
	struct rdma_stat_desc *statistics;
	u32 statistic_count;
	struct device *dma_device;
	struct work_struct restoring;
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

int planar_read_bond_speed(struct ib_device *device, u32 port, u64 *speed);

extern struct notifier_block planar_netdev_notifier;
extern struct ib_client planar_own_client;
extern const struct ib_device_ops planar_port_ops;
extern const struct ib_device_ops planar_port_file_ops;
extern const struct ib_device_ops planar_statistics_ops;
extern const struct ib_device_ops planar_watched_verbs;
extern const struct ib_device_ops planar_fallback_verbs;

#endif
