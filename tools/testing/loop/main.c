// SPDX-License-Identifier: GPL-2.0
/*
 * A kernel consumer of mlx5_0. Writing N to its parameter "run" has an RC QP send itself N messages,
 * in turn. Writing the name of a rarity checks that, and the name of a mistake makes it.
 */
#include <linux/module.h>

#include "loop.h"

static struct ib_device *device;

static int run_named(const char *text, const struct buffer *buffer)
{
	unsigned int sends;

	if (sysfs_streq(text, "resize-cq"))
		return loop_resize_cq(buffer);
	if (sysfs_streq(text, "gaps"))
		return loop_gather_gaps(buffer);
	if (sysfs_streq(text, "xrc-ini"))
		return loop_xrc_ini(buffer);
	if (sysfs_streq(text, "unmapped"))
		return loop_use_unmapped(buffer);
	if (sysfs_streq(text, "read-only"))
		return loop_write_read_only(buffer);
	return kstrtouint(text, 10, &sends) ?: loop_send(buffer, sends);
}

static int run(const char *text, const struct kernel_param *parameter)
{
	struct ib_pd *pd __free(pd) = device ? ib_alloc_pd(device, 0) : ERR_PTR(-ENODEV);
	struct buffer buffer = { pd };
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	buffer.bytes = dma_alloc_coherent(device->dma_device, PAGE_SIZE, &buffer.dma, GFP_KERNEL);
	if (!buffer.bytes)
		return -ENOMEM;
	err = run_named(text, &buffer);
	dma_free_coherent(device->dma_device, PAGE_SIZE, buffer.bytes, buffer.dma);
	return err;
}

static const struct kernel_param_ops running = { .set = run };
module_param_cb(run, &running, NULL, 0200);

/* The parameters' lock keeps the device from going during a run. */
static void replace_device(struct ib_device *from, struct ib_device *to)
{
	kernel_param_lock(THIS_MODULE);
	if (device == from)
		device = to;
	kernel_param_unlock(THIS_MODULE);
}

static int device_added(struct ib_device *added)
{
	if (!strcmp(dev_name(&added->dev), "mlx5_0"))
		replace_device(NULL, added);
	return 0;
}

static void device_removed(struct ib_device *removed, void *data)
{
	replace_device(removed, NULL);
}

static struct ib_client client = {
	.name = "planar_loop", .add = device_added, .remove = device_removed,
};
module_driver(client, ib_register_client, ib_unregister_client);

MODULE_DESCRIPTION("A kernel consumer for Planar's tests and benchmarks");
MODULE_LICENSE("GPL");
