// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's side of a CQ, which takes its interrupts to the consumer. */
#include <linux/mlx5/cq.h>
#include <linux/mlx5/driver.h>
#include <rdma/ib_verbs.h>

#include "../mlx5_core.h"

struct core_cq {
	struct pmlx_core_cq visible;
	struct mlx5_core_dev *function;
	struct ib_cq *consumer;
	struct mlx5_core_cq cq;
	struct work_struct waking;
};

int pmlx_event_queue_of(struct mlx5_core_dev *function, u32 vector, u32 *number)
{
	return mlx5_comp_eqn_get(function, vector, (int *)number);
}

static void cq_completed(struct mlx5_core_cq *cq, struct mlx5_eqe *eqe)
{
	struct ib_cq *consumer = container_of(cq, struct core_cq, cq)->consumer;

	if (consumer && consumer->comp_handler)
		consumer->comp_handler(consumer, consumer->cq_context);
}

static void cq_woken(struct work_struct *work)
{
	local_bh_disable(); /* so that a softirq that the consumer raises runs at once */
	cq_completed(&container_of(work, struct core_cq, waking)->cq, NULL);
	local_bh_enable();
}

void pmlx_core_cq_wake(struct pmlx_core_cq *visible)
{
	schedule_work(&container_of(visible, struct core_cq, visible)->waking);
}

static void cq_failed(struct mlx5_core_cq *cq, enum mlx5_event type)
{
	struct ib_cq *consumer = container_of(cq, struct core_cq, cq)->consumer;
	struct ib_event event = {
		.device = consumer ? consumer->device : NULL,
		.element.cq = consumer,
		.event = IB_EVENT_CQ_ERR,
	};

	if (consumer && consumer->event_handler)
		consumer->event_handler(&event, consumer->cq_context);
}

int pmlx_core_cq_create(struct mlx5_core_dev *function, void *in, size_t in_size,
			u32 *counters, void *consumer, struct pmlx_core_cq **result)
{
	struct core_cq *core __free(kfree) = kzalloc(sizeof(*core), GFP_KERNEL);
	u32 out[MLX5_ST_SZ_DW(create_cq_out)];
	int err;

	if (!core)
		return -ENOMEM;
	core->function = function;
	core->consumer = consumer;
	if (counters) {
		core->cq.set_ci_db = (__force __be32 *)&counters[0];
		core->cq.arm_db = (__force __be32 *)&counters[1];
	}
	INIT_WORK(&core->waking, cq_woken);
	core->cq.comp = cq_completed;
	core->cq.event = cq_failed;
	err = mlx5_core_create_cq(function, &core->cq, in, in_size, out, sizeof(out));
	if (err)
		return err;
	core->visible.number = core->cq.cqn;
	*result = &no_free_ptr(core)->visible;
	return 0;
}

int pmlx_core_cq_destroy(struct pmlx_core_cq *visible)
{
	struct core_cq *core = container_of(visible, struct core_cq, visible);
	int err = mlx5_core_destroy_cq(core->function, &core->cq);

	/* When firmware refuses, mlx5_core has unhooked the CQ but not waited for its handler. */
	if (err) {
		synchronize_irq(core->cq.irqn);
		mlx5_cq_put(&core->cq);
		wait_for_completion(&core->cq.free);
	}
	cancel_work_sync(&core->waking);
	kfree(core);
	return err;
}

void pmlx_core_cq_arm(struct pmlx_core_cq *visible, bool solicited_only, u32 consumed)
{
	struct core_cq *core = container_of(visible, struct core_cq, visible);

	mlx5_cq_arm(&core->cq, solicited_only ? MLX5_CQ_DB_REQ_NOT_SOL : MLX5_CQ_DB_REQ_NOT,
		    core->function->priv.bfreg.up->map, consumed);
}
