// SPDX-License-Identifier: GPL-2.0
/* How user space knows the device: its driver's ID, and mlx5_ib's files in sysfs. */
#include <linux/mlx5/driver.h>
#include <linux/module.h>

#include "objects.h"

static struct planar_provider *provider_at(struct device *device)
{
	return planar_provider_of(container_of(device, struct ib_device, dev));
}

static struct mlx5_core_dev *mdev_of(struct device *device)
{
	return pmlx_mdev_of(provider_at(device));
}

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "MT%d\n", mdev_of(device)->pdev->device);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%x\n", mdev_of(device)->pdev->revision);
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%.*s\n", MLX5_BOARD_ID_LEN, mdev_of(device)->board_id);
}
static DEVICE_ATTR_RO(board_id);

static ssize_t fw_pages_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", mdev_of(device)->priv.fw_pages);
}
static DEVICE_ATTR_RO(fw_pages);

static ssize_t reg_pages_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", pmlx_reg_pages(provider_at(device)));
}
static DEVICE_ATTR_RO(reg_pages);

static ssize_t quarantined_pages_show(struct device *device, struct device_attribute *attr,
				      char *buf)
{
	return sysfs_emit(buf, "%llu\n", pmlx_quarantined_pages(provider_at(device)));
}
static DEVICE_ATTR_RO(quarantined_pages);

static struct attribute *device_attributes[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_board_id.attr,
	&dev_attr_fw_pages.attr,
	&dev_attr_reg_pages.attr,
	&dev_attr_quarantined_pages.attr,
	NULL,
};

static const struct attribute_group device_group = { .attrs = device_attributes };

const struct ib_device_ops pmlx_sysfs_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX5,
	.device_group = &device_group,
};
