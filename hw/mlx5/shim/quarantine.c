// SPDX-License-Identifier: GPL-2.0
/* Keeps each function's quarantine between one binding and the next. */
#include <linux/mlx5/driver.h>

#include "../mlx5_core.h"
#include "objects.h"

struct kept {
	struct list_head link;
	struct device *device;	/* alive, since an entry goes when mlx5_core leaves it */
	struct pmlx_quarantined *list;
};

static LIST_HEAD(all_kept);
static DEFINE_MUTEX(kept_lock);

int pmlx_quarantine_keep(struct mlx5_core_dev *function, struct pmlx_quarantined *list)
{
	struct kept *kept = kzalloc(sizeof(*kept), GFP_KERNEL);

	if (!kept)
		return -ENOMEM;
	kept->device = function->device;
	kept->list = list;
	guard(mutex)(&kept_lock);
	list_add(&kept->link, &all_kept);
	return 0;
}

static struct kept *take(const struct device *device)
{
	struct kept *kept;

	guard(mutex)(&kept_lock);
	list_for_each_entry(kept, &all_kept, link) {
		if (!device || kept->device == device) {
			list_del(&kept->link);
			return kept;
		}
	}
	return NULL;
}

struct pmlx_quarantined *pmlx_quarantine_resume(struct mlx5_core_dev *function)
{
	struct kept *kept __free(kfree) = take(function->device);

	return kept ? kept->list : NULL;
}

void pmlx_quarantine_end(const struct device *left)
{
	struct kept *kept;

	while ((kept = take(left))) {
		pmlx_quarantine_give_up(kept->list, left, left);
		kfree(kept);
	}
}
