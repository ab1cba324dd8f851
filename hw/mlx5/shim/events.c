// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's events. Those of a queue wait for a worker, since their handlers may sleep. */
#include <linux/mlx5/driver.h>

#include "../mlx5_core.h"

struct pmlx_listener {
	struct notifier_block notifier;
	struct mlx5_core_dev *function;
	struct planar_provider *provider;
	struct workqueue_struct *worker;
};

struct queue_event {
	struct work_struct work;
	struct planar_provider *provider;
	u8 type;
	u32 number;
};

static void deliver(struct work_struct *work)
{
	struct queue_event *event = container_of(work, struct queue_event, work);

	pmlx_queue_changed(event->provider, event->type, event->number);
	kfree(event);
}

static void defer(struct pmlx_listener *listener, const struct mlx5_eqe *eqe)
{
	struct queue_event *event = kzalloc(sizeof(*event), GFP_ATOMIC);

	if (!event)
		return;
	INIT_WORK(&event->work, deliver);
	event->provider = listener->provider;
	event->type = eqe->type;
	event->number = be32_to_cpu(eqe->data.qp_srq.qp_srq_n) & 0xffffff;
	queue_work(listener->worker, &event->work);
}

static int notified(struct notifier_block *notifier, unsigned long type, void *data)
{
	struct pmlx_listener *listener = container_of(notifier, struct pmlx_listener, notifier);
	const struct mlx5_eqe *eqe = data;

	if (type == MLX5_EVENT_TYPE_PORT_CHANGE)
		pmlx_port_changed(listener->provider, eqe->data.port.port >> 4, eqe->sub_type);
	else if (type == MLX5_DEV_EVENT_SYS_ERROR)
		pmlx_firmware_died(listener->provider);
	else if (pmlx_is_queue_event(type))
		defer(listener, eqe);
	return NOTIFY_OK;
}

int pmlx_listen(struct mlx5_core_dev *function, struct planar_provider *provider,
		struct pmlx_listener **result)
{
	struct pmlx_listener *listener __free(kfree) = kzalloc(sizeof(*listener), GFP_KERNEL);
	int err;

	if (!listener)
		return -ENOMEM;
	listener->worker = alloc_ordered_workqueue("planar_mlx5", 0);
	if (!listener->worker)
		return -ENOMEM;
	listener->notifier.notifier_call = notified;
	listener->function = function;
	listener->provider = provider;
	err = mlx5_notifier_register(function, &listener->notifier);
	if (err)
		destroy_workqueue(listener->worker);
	else
		*result = no_free_ptr(listener);
	return err;
}

void pmlx_stop_listening(struct pmlx_listener *listener)
{
	mlx5_notifier_unregister(listener->function, &listener->notifier);
	destroy_workqueue(listener->worker);
	kfree(listener);
}
