// SPDX-License-Identifier: GPL-2.0
/* The module: it binds mlx5_core's RDMA function, in mlx5_ib's place. */
#include <linux/auxiliary_bus.h>
#include <linux/mlx5/driver.h>
#include <linux/module.h>

#include <planar/refusal_log.h>

#include "objects.h"

static char *devices = "";

static int set_devices(const char *list, const struct kernel_param *parameter)
{
	bool unused;
	int err = pmlx_selects(list, "", &unused);

	if (err)
		pr_warn(KBUILD_MODNAME
			": devices must be none, or PCI addresses such as 3b:00.0,3b:00.1\n");
	return err ?: param_set_charp(list, parameter);
}

static const struct kernel_param_ops devices_ops = {
	.set = set_devices,
	.get = param_get_charp,
	.free = param_free_charp,
};
module_param_cb(devices, &devices_ops, &devices, 0644);
MODULE_PARM_DESC(devices, "PCI addresses or subfunctions to take, or none (default: all)");

static bool is_selected(struct device *adev)
{
	bool selected = false;

	kernel_param_lock(THIS_MODULE);
	pmlx_selects(devices, dev_name(adev->parent), &selected);
	kernel_param_unlock(THIS_MODULE);
	return selected;
}

int pmlx_check_selected(struct device *adev)
{
	if (is_selected(adev))
		return 0;
	planar_log_not_taken(adev->parent, -ENODEV, "the parameter devices does not name it");
	return -ENODEV;
}

static const struct ib_device_ops *const verbs[] = {
	&pmlx_sysfs_ops, &pmlx_ucontext_ops, &pmlx_mmap_ops, &pmlx_pd_ops, &pmlx_mr_ops,
	&pmlx_cq_ops, &pmlx_srq_ops, &pmlx_qp_ops, &pmlx_ah_ops, &pmlx_wr_ops, &pmlx_gid_ops,
	&pmlx_flow_ops, &pmlx_counter_ops, &pmlx_vf_ops, &pmlx_wq_ops, &pmlx_dm_ops, NULL,
};

const struct pmlx_device_ops pmlx_device_ops = { verbs, pmlx_uapi_defs };

/*
 * We match the second only to say why we leave it. There is no MODULE_DEVICE_TABLE, because
 * this module must never load by itself and take an adapter.
 */
static const struct auxiliary_device_id pmlx_ids[] = {
	{ MLX5_ADEV_NAME ".rdma" },
	{ MLX5_ADEV_NAME ".multiport", (kernel_ulong_t)"multiport functions are left to mlx5_ib" },
	{},
};

static int pmlx_probe(struct auxiliary_device *adev, const struct auxiliary_device_id *id)
{
	const char *obstacle = (const char *)id->driver_data;
	int err = pmlx_check_selected(&adev->dev);
	struct pmlx_binding *binding;

	if (err)
		return err;
	if (obstacle) {
		planar_log_not_taken(adev->dev.parent, -ENODEV, "%s", obstacle);
		return -ENODEV;
	}
	err = pmlx_bind(container_of(adev, struct mlx5_adev, adev)->mdev, &pmlx_device_ops,
			&binding);
	if (!err)
		auxiliary_set_drvdata(adev, binding);
	return err;
}

static void pmlx_remove(struct auxiliary_device *adev)
{
	pmlx_unbind(auxiliary_get_drvdata(adev));
}

static struct auxiliary_driver pmlx_driver = {
	.name = "rdma",
	.probe = pmlx_probe,
	.remove = pmlx_remove,
	.id_table = pmlx_ids,
};

/* The driver core does not probe a device that has a driver. */
static int log_if_held(struct device *adev, void *unused)
{
	if (str_has_prefix(dev_driver_string(adev), "mlx5_ib.") && is_selected(adev))
		planar_log_not_taken(adev->parent, -EBUSY,
				     "mlx5_ib holds it; to switch, run: planarctl use planar %s",
				     dev_name(adev->parent));
	return 0;
}

/* mlx5_core deletes the RDMA function to reset or reload an adapter. A user only unbinds it. */
static int bus_event(struct notifier_block *nb, unsigned long action, void *data)
{
	struct device *device = data;

	if (action == BUS_NOTIFY_UNBOUND_DRIVER)
		pmlx_quarantine_end(device);
	if (action == BUS_NOTIFY_REMOVED_DEVICE)
		pmlx_wait_for_notifiers();
	if (action == BUS_NOTIFY_DEL_DEVICE && READ_ONCE(device->driver) == &pmlx_driver.driver) {
		device_lock(device);
		if (device->driver == &pmlx_driver.driver)
			pmlx_expect_return(dev_get_drvdata(device));
		device_unlock(device);
	}
	return NOTIFY_DONE;
}

static struct notifier_block pci_nb = { .notifier_call = bus_event };
static struct notifier_block auxiliary_nb = { .notifier_call = bus_event };

/* Registering a notifier fails only for a bus that does not exist. */
static int __init pmlx_init(void)
{
	int err = auxiliary_driver_register(&pmlx_driver);

	if (err)
		return err;
	err = pmlx_rep_driver_register();
	if (err) {
		auxiliary_driver_unregister(&pmlx_driver);
		return err;
	}
	if (!IS_ENABLED(CONFIG_MLX5_INFINIBAND))
		pr_warn(KBUILD_MODNAME
			": without CONFIG_MLX5_INFINIBAND, mlx5_core offers no adapter to take\n");
	bus_register_notifier(&pci_bus_type, &pci_nb);
	bus_register_notifier(pmlx_driver.driver.bus, &auxiliary_nb);
	pmlx_let_notifiers_leave_later();
	return bus_for_each_dev(pmlx_driver.driver.bus, NULL, NULL, log_if_held);
}
module_init(pmlx_init);

static void __exit pmlx_exit(void)
{
	pmlx_rep_driver_unregister();
	auxiliary_driver_unregister(&pmlx_driver);
	pmlx_wait_for_notifiers();
	bus_unregister_notifier(pmlx_driver.driver.bus, &auxiliary_nb);
	bus_unregister_notifier(&pci_bus_type, &pci_nb);
	pmlx_quarantine_end(NULL);
}
module_exit(pmlx_exit);

MODULE_DESCRIPTION("Planar: the driver for multi-plane ConnectX adapters");
MODULE_LICENSE("GPL");
