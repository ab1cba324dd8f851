// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's events. Those of a queue wait for a worker, since their handlers may sleep. */
#include <linux/mlx5/driver.h>

#include "../mlx5_core.h"

struct pmlx_listener {
	struct notifier_block notifier;
	struct mlx5_core_dev *function;
	struct planar_provider *provider;
	struct work_struct delivering;
	struct delayed_work watching;
};

static void deliver(struct work_struct *work)
{
	pmlx_deliver_queue_events(container_of(work, struct pmlx_listener, delivering)->provider);
}

/* SYS_ERROR comes from a worker that a reload or a removal holds up, or has stopped for good. */
static void watch(struct work_struct *work)
{
	struct pmlx_listener *listener = container_of(work, struct pmlx_listener, watching.work);

	if (pmlx_is_down(listener->function))
		pmlx_firmware_died(listener->provider);
	else
		queue_delayed_work(system_power_efficient_wq, &listener->watching,
				   round_jiffies_relative(HZ));
}

static int notified(struct notifier_block *notifier, unsigned long type, void *data)
{
	struct pmlx_listener *listener = container_of(notifier, struct pmlx_listener, notifier);
	const struct mlx5_eqe *eqe = data;

	if (type == MLX5_EVENT_TYPE_PORT_CHANGE)
		pmlx_port_changed(listener->provider, eqe->data.port.port >> 4, eqe->sub_type);
	else if (type == MLX5_DEV_EVENT_SYS_ERROR)
		pmlx_firmware_died(listener->provider);
	else if (pmlx_is_queue_event(type) &&
		 pmlx_note_queue_event(listener->provider, type, eqe->data.qp_srq.type,
				       be32_to_cpu(eqe->data.qp_srq.qp_srq_n) & 0xffffff))
		queue_work(system_long_wq, &listener->delivering);
	return NOTIFY_OK;
}

int pmlx_listen(struct mlx5_core_dev *function, struct planar_provider *provider,
		struct pmlx_listener **result)
{
	struct pmlx_listener *listener __free(kfree) = kzalloc(sizeof(*listener), GFP_KERNEL);
	int err;

	if (!listener)
		return -ENOMEM;
	INIT_WORK(&listener->delivering, deliver);
	INIT_DELAYED_WORK(&listener->watching, watch);
	listener->notifier.notifier_call = notified;
	listener->function = function;
	listener->provider = provider;
	err = mlx5_notifier_register(function, &listener->notifier);
	if (err)
		return err;
	queue_delayed_work(system_power_efficient_wq, &listener->watching, HZ);
	*result = no_free_ptr(listener);
	return 0;
}

void pmlx_stop_listening(struct pmlx_listener *listener)
{
	mlx5_notifier_unregister(listener->function, &listener->notifier);
	cancel_delayed_work_sync(&listener->watching);
	cancel_work_sync(&listener->delivering);
	kfree(listener);
}
