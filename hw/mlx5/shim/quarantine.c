// SPDX-License-Identifier: GPL-2.0
/* Keeps each function's quarantine between one binding and the next. */
#include <linux/mlx5/driver.h>

#include "objects.h"

struct saved {
	struct list_head link;
	/* It is alive, since the entry goes when mlx5_core leaves the function. */
	struct device *function;
	struct pmlx_quarantined *memory;
};

static LIST_HEAD(saved_list);
static DEFINE_MUTEX(saved_lock);

int pmlx_quarantine_save(struct mlx5_core_dev *mdev, struct pmlx_quarantined *memory)
{
	struct saved *saved = kzalloc(sizeof(*saved), GFP_KERNEL);

	if (!saved)
		return -ENOMEM;
	saved->function = mdev->device;
	saved->memory = memory;
	guard(mutex)(&saved_lock);
	list_add(&saved->link, &saved_list);
	return 0;
}

static struct saved *take(const struct device *function)
{
	struct saved *saved;

	guard(mutex)(&saved_lock);
	list_for_each_entry(saved, &saved_list, link) {
		if (!function || saved->function == function) {
			list_del(&saved->link);
			return saved;
		}
	}
	return NULL;
}

struct pmlx_quarantined *pmlx_quarantine_restore(struct mlx5_core_dev *mdev)
{
	struct saved *saved __free(kfree) = take(mdev->device);

	return saved ? saved->memory : NULL;
}

/* mlx5_core resets a function as it leaves it. When this module exits, none is reset. */
void pmlx_quarantine_end(const struct device *function)
{
	struct saved *saved;

	while ((saved = take(function))) {
		pmlx_quarantine_give_up(saved->memory, function, function);
		kfree(saved);
	}
}
