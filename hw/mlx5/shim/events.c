// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's events. Those of a queue wait for a worker, since their handlers may sleep. */
#include <linux/mlx5/driver.h>

#include "../api/binding.h"
#include "../api/mdev.h"

struct pmlx_notifier {
	struct notifier_block nb;
	struct mlx5_core_dev *mdev;
	struct planar_provider *provider;
	struct work_struct queue_event_work;
	struct delayed_work health_work;
};

static void queue_event_work(struct work_struct *work)
{
	struct pmlx_notifier *notifier = container_of(work, typeof(*notifier), queue_event_work);

	pmlx_deliver_queue_events(notifier->provider);
}

/*
 * mlx5_core sends SYS_ERROR from a worker that a reload or a removal holds up, or has stopped for
 * good. So we also look for ourselves, once a second.
 */
static void health_work(struct work_struct *work)
{
	struct pmlx_notifier *notifier = container_of(work, typeof(*notifier), health_work.work);

	if (pmlx_in_internal_error(notifier->mdev))
		pmlx_sys_error_event(notifier->provider);
	else
		queue_delayed_work(system_power_efficient_wq, &notifier->health_work,
				   round_jiffies_relative(HZ));
}

static int mdev_event(struct notifier_block *nb, unsigned long type, void *data)
{
	struct pmlx_notifier *notifier = container_of(nb, typeof(*notifier), nb);
	const struct mlx5_eqe *eqe = data;

	if (type == MLX5_EVENT_TYPE_PORT_CHANGE)
		pmlx_port_change_event(notifier->provider, eqe->data.port.port >> 4, eqe->sub_type);
	else if (type == MLX5_DEV_EVENT_SYS_ERROR)
		pmlx_sys_error_event(notifier->provider);
	else if (pmlx_is_queue_event(type) &&
		 pmlx_queue_event(notifier->provider, type, eqe->data.qp_srq.type,
				  be32_to_cpu(eqe->data.qp_srq.qp_srq_n) & MLX5_24BIT_MASK))
		queue_work(system_long_wq, &notifier->queue_event_work);
	return NOTIFY_OK;
}

int pmlx_notifier_register(struct mlx5_core_dev *mdev, struct planar_provider *provider,
			   struct pmlx_notifier **result)
{
	struct pmlx_notifier *notifier __free(kfree) = kzalloc(sizeof(*notifier), GFP_KERNEL);
	int err;

	if (!notifier)
		return -ENOMEM;
	INIT_WORK(&notifier->queue_event_work, queue_event_work);
	INIT_DELAYED_WORK(&notifier->health_work, health_work);
	notifier->nb.notifier_call = mdev_event;
	notifier->mdev = mdev;
	notifier->provider = provider;
	err = mlx5_notifier_register(mdev, &notifier->nb);
	if (err)
		return err;
	queue_delayed_work(system_power_efficient_wq, &notifier->health_work, HZ);
	*result = no_free_ptr(notifier);
	return 0;
}

void pmlx_notifier_unregister(struct pmlx_notifier *notifier)
{
	mlx5_notifier_unregister(notifier->mdev, &notifier->nb);
	cancel_delayed_work_sync(&notifier->health_work);
	cancel_work_sync(&notifier->queue_event_work);
	kfree(notifier);
}
