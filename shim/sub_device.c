// SPDX-License-Identifier: GPL-2.0
/* Sub-devices: ib_core's operations for them, and its list of them. */
#include "device.h"

static struct ib_device *shim_add_sub_dev(struct ib_device *parent, enum rdma_nl_dev_type type,
					  const char *name)
{
	struct ib_device *sub;
	int err = planar_core_add_sub_dev(to_core(parent), type, name, &sub);

	return err ? ERR_PTR(err) : sub;
}

static void shim_del_sub_dev(struct ib_device *sub)
{
	planar_core_del_sub_dev(to_core(sub));
}

const struct ib_device_ops planar_sub_device_ops = {
	.add_sub_dev = shim_add_sub_dev,
	.del_sub_dev = shim_del_sub_dev,
};

/* ib_core tells only its clients that a device moves to another namespace. */
static int client_add(struct ib_device *device)
{
	if (device->ops.add_sub_dev != shim_add_sub_dev)
		return -EOPNOTSUPP; /* It is another driver's. */
	planar_core_client_add(to_core(device));
	return 0;
}

static void client_remove(struct ib_device *device, void *data)
{
	planar_core_client_remove(to_core(device));
}

struct ib_client planar_client = {
	.name = "planar",
	.add = client_add,
	.remove = client_remove,
	.no_kverbs_req = true,
};

bool planar_ib_has_linked_sub_device(struct ib_device *parent)
{
	guard(mutex)(&parent->subdev_lock);
	return !list_empty(&parent->subdev_list_head);
}

bool planar_ib_del_linked_sub_device(struct ib_device *parent)
{
	struct ib_device *sub;

	mutex_lock(&parent->subdev_lock);
	sub = list_first_entry_or_null(&parent->subdev_list_head, struct ib_device, subdev_list);
	if (sub)
		list_del(&sub->subdev_list);
	mutex_unlock(&parent->subdev_lock);
	if (!sub)
		return false;
	shim_del_sub_dev(sub);
	/* The registration has one reference. If the link had none, ib_core's rules have changed. */
	WARN_ON_ONCE(!refcount_dec_not_one(&parent->refcount));
	return true;
}

/* Later kernels do not export ib_add_sub_device. A linked sub-device holds its parent. */
int planar_ib_add_sub_device(struct ib_device *parent, const char *name)
{
	struct ib_device *sub;

	if (!ib_device_try_get(parent))
		return planar_refuse(-ENODEV, "the parent of %s is not registered", name);
	sub = shim_add_sub_dev(parent, RDMA_DEVICE_TYPE_SMI, name);
	if (IS_ERR(sub)) {
		ib_device_put(parent);
		return PTR_ERR(sub);
	}
	sub->parent = parent;
	guard(mutex)(&parent->subdev_lock);
	list_add_tail(&sub->subdev_list, &parent->subdev_list_head);
	return 0;
}

void planar_restore_work(struct work_struct *work)
{
	planar_core_restore_sub_device(container_of(work, struct shim_device, restore_work)->core);
}

void planar_ib_queue_restore_work(struct ib_device *parent)
{
	queue_work(system_long_wq, &to_shim(parent)->restore_work);
}

void planar_ib_cancel_restore_work(struct ib_device *parent)
{
	cancel_work_sync(&to_shim(parent)->restore_work);
}
