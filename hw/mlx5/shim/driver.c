// SPDX-License-Identifier: GPL-2.0
/* The module: it binds mlx5_core's RDMA function, in mlx5_ib's place. */
#include <linux/auxiliary_bus.h>
#include <linux/mlx5/driver.h>
#include <linux/module.h>

#include "objects.h"

static struct mlx5_core_dev *function_of(struct device *device)
{
	return pmlx_function_of(planar_provider_of(container_of(device, struct ib_device, dev)));
}

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "MT%d\n", function_of(device)->pdev->device);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%x\n", function_of(device)->rev_id);
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%.*s\n", MLX5_BOARD_ID_LEN, function_of(device)->board_id);
}
static DEVICE_ATTR_RO(board_id);

static ssize_t fw_pages_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", function_of(device)->priv.fw_pages);
}
static DEVICE_ATTR_RO(fw_pages);

static ssize_t reg_pages_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", atomic_read(&function_of(device)->priv.reg_pages));
}
static DEVICE_ATTR_RO(reg_pages);

static struct attribute *device_attributes[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_board_id.attr,
	&dev_attr_fw_pages.attr,
	&dev_attr_reg_pages.attr,
	NULL,
};

static const struct attribute_group device_group = { .attrs = device_attributes };

static const struct ib_device_ops driver_verbs = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX5,
	.device_group = &device_group,
};

static const struct ib_device_ops *const verbs[] = {
	&driver_verbs, &pmlx_context_verbs, &pmlx_memory_verbs, &pmlx_queue_verbs, &pmlx_qp_verbs,
	&pmlx_work_verbs, &pmlx_ethernet_verbs, NULL,
};

static int pmlx_probe(struct auxiliary_device *adev, const struct auxiliary_device_id *id)
{
	struct pmlx_binding *binding;
	int err;

	err = pmlx_bind(container_of(adev, struct mlx5_adev, adev)->mdev, verbs,
			pmlx_user_methods, &binding);
	if (!err)
		auxiliary_set_drvdata(adev, binding);
	return err;
}

static void pmlx_remove(struct auxiliary_device *adev)
{
	pmlx_unbind(auxiliary_get_drvdata(adev));
}

/* No MODULE_DEVICE_TABLE: this module must never load by itself and take an adapter. */
static const struct auxiliary_device_id pmlx_ids[] = {
	{ .name = MLX5_ADEV_NAME ".rdma" },
	{},
};

static struct auxiliary_driver pmlx_driver = {
	.name = "rdma",
	.probe = pmlx_probe,
	.remove = pmlx_remove,
	.id_table = pmlx_ids,
};
module_auxiliary_driver(pmlx_driver);

MODULE_DESCRIPTION("Planar: the driver for multi-plane ConnectX adapters");
MODULE_LICENSE("GPL");
