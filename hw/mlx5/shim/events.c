// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's events. Those of a queue wait for a worker, since their handlers may sleep. */
#include <linux/async.h>
#include <linux/mlx5/driver.h>

#include "../api/mdev.h"
#include "objects.h"

struct pmlx_notifier {
	struct notifier_block nb;
	struct mlx5_core_dev *mdev;
	struct planar_provider *provider;
	spinlock_t lock;	/* Events are passed on under it, until is_stopped is set. */
	bool is_stopped;
	struct work_struct queue_event_work;
	struct delayed_work health_work;
};

static ASYNC_DOMAIN_EXCLUSIVE(leaving);
static bool may_leave_later;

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

static void pass_on(struct pmlx_notifier *notifier, unsigned long type, const struct mlx5_eqe *eqe)
{
	if (type == MLX5_EVENT_TYPE_PORT_CHANGE)
		pmlx_port_change_event(notifier->provider, eqe->data.port.port >> 4, eqe->sub_type);
	else if (type == MLX5_DEV_EVENT_SYS_ERROR)
		pmlx_sys_error_event(notifier->provider);
	else if (pmlx_is_queue_event(type) &&
		 pmlx_queue_event(notifier->provider, type, eqe->data.qp_srq.type,
				  be32_to_cpu(eqe->data.qp_srq.qp_srq_n) & MLX5_24BIT_MASK))
		queue_work(system_long_wq, &notifier->queue_event_work);
}

static int mdev_event(struct notifier_block *nb, unsigned long type, void *data)
{
	struct pmlx_notifier *notifier = container_of(nb, typeof(*notifier), nb);
	unsigned long flags;

	spin_lock_irqsave(&notifier->lock, flags);
	if (!notifier->is_stopped)
		pass_on(notifier, type, data);
	spin_unlock_irqrestore(&notifier->lock, flags);
	return NOTIFY_OK;
}

int pmlx_notifier_register(struct mlx5_core_dev *mdev, struct planar_provider *provider,
			   struct pmlx_notifier **result)
{
	struct pmlx_notifier *notifier __free(kfree) = kzalloc(sizeof(*notifier), GFP_KERNEL);
	int err;

	if (!notifier)
		return -ENOMEM;
	spin_lock_init(&notifier->lock);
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

static void leave_chain(void *data, async_cookie_t unused)
{
	struct pmlx_notifier *notifier = data;

	mlx5_notifier_unregister(notifier->mdev, &notifier->nb);
	kfree(notifier);
}

/*
 * Leaving mlx5_core's chain takes an RCU grace period, which is as long as all the rest of an
 * unbind. So we only stop listening here, and leave in the background.
 *
 * The chain lasts as long as the mlx5_core_dev, and mlx5_core deletes our auxiliary device before
 * it frees that. driver.c waits for us at that deletion, and at the module's exit.
 */
void pmlx_notifier_unregister(struct pmlx_notifier *notifier)
{
	scoped_guard(spinlock_irqsave, &notifier->lock)
		notifier->is_stopped = true;
	cancel_delayed_work_sync(&notifier->health_work);
	cancel_work_sync(&notifier->queue_event_work);
	if (READ_ONCE(may_leave_later))
		async_schedule_domain(leave_chain, notifier, &leaving);
	else
		leave_chain(notifier, 0);
}

void pmlx_let_notifiers_leave_later(void)
{
	WRITE_ONCE(may_leave_later, true);
}

void pmlx_wait_for_notifiers(void)
{
	async_synchronize_full_domain(&leaving);
}
