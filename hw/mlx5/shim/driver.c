// SPDX-License-Identifier: GPL-2.0
/* The module: it binds mlx5_core's RDMA function, in mlx5_ib's place. */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/auxiliary_bus.h>
#include <linux/mlx5/driver.h>
#include <linux/module.h>

#include "objects.h"

static char *devices = "";

static int set_devices(const char *list, const struct kernel_param *parameter)
{
	bool unused;
	int err = pmlx_selects(list, "", &unused);

	if (err)
		pr_warn("devices must be none, or PCI addresses such as 3b:00.0,3b:00.1\n");
	return err ?: param_set_charp(list, parameter);
}

static const struct kernel_param_ops devices_ops = {
	.set = set_devices,
	.get = param_get_charp,
	.free = param_free_charp,
};
module_param_cb(devices, &devices_ops, &devices, 0644);
MODULE_PARM_DESC(devices, "PCI addresses of the adapters to take, or none (default: all)");

static bool is_selected(struct device *function)
{
	bool selected = false;

	kernel_param_lock(THIS_MODULE);
	pmlx_selects(devices, dev_name(function->parent), &selected);
	kernel_param_unlock(THIS_MODULE);
	return selected;
}

static const struct ib_device_ops *const verbs[] = {
	&pmlx_identity_verbs, &pmlx_context_verbs, &pmlx_page_verbs, &pmlx_memory_verbs,
	&pmlx_queue_verbs, &pmlx_qp_verbs, &pmlx_work_verbs, &pmlx_ethernet_verbs, NULL,
};

static int pmlx_probe(struct auxiliary_device *adev, const struct auxiliary_device_id *id)
{
	struct pmlx_binding *binding;
	int err;

	if (!is_selected(&adev->dev))
		return -ENODEV;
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

static int mention_if_held(struct device *function, void *unused)
{
	if (!strcmp(dev_driver_string(function), "mlx5_ib.rdma") && is_selected(function))
		pr_info("mlx5_ib holds %s; to switch, run: planarctl use planar %s\n",
			dev_name(function->parent), dev_name(function->parent));
	return 0;
}

/* mlx5_core deletes the RDMA function to reset or reload an adapter. A user only unbinds it. */
static int bus_notified(struct notifier_block *notifier, unsigned long action, void *data)
{
	struct device *device = data;

	if (action == BUS_NOTIFY_UNBOUND_DRIVER)
		pmlx_quarantine_end(device);
	if (action == BUS_NOTIFY_DEL_DEVICE && READ_ONCE(device->driver) == &pmlx_driver.driver) {
		device_lock(device);
		if (device->driver == &pmlx_driver.driver)
			pmlx_expect_return(dev_get_drvdata(device));
		device_unlock(device);
	}
	return NOTIFY_DONE;
}

static struct notifier_block pci_notifier = { .notifier_call = bus_notified };
static struct notifier_block auxiliary_notifier = { .notifier_call = bus_notified };

/* Registering a notifier fails only for a bus that does not exist. */
static int __init pmlx_init(void)
{
	int err = auxiliary_driver_register(&pmlx_driver);

	if (err)
		return err;
	bus_register_notifier(&pci_bus_type, &pci_notifier);
	bus_register_notifier(pmlx_driver.driver.bus, &auxiliary_notifier);
	return bus_for_each_dev(pmlx_driver.driver.bus, NULL, NULL, mention_if_held);
}
module_init(pmlx_init);

static void __exit pmlx_exit(void)
{
	bus_unregister_notifier(pmlx_driver.driver.bus, &auxiliary_notifier);
	bus_unregister_notifier(&pci_bus_type, &pci_notifier);
	auxiliary_driver_unregister(&pmlx_driver);
	pmlx_quarantine_end(NULL);
}
module_exit(pmlx_exit);

MODULE_DESCRIPTION("Planar: the driver for multi-plane ConnectX adapters");
MODULE_LICENSE("GPL");
