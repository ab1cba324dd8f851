// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's side of a CQ, which takes its interrupts to the handlers of its ib_cq. */
#include <linux/mlx5/cq.h>
#include <linux/mlx5/driver.h>
#include <rdma/ib_verbs.h>

#include "../api/mdev.h"
#include "compat.h"

struct core_cq {
	struct pmlx_core_cq visible;
	struct mlx5_core_dev *mdev;
	struct ib_cq *ibcq;	/* It is NULL for a CQ that only the driver knows. */
	struct mlx5_core_cq mcq;
	struct work_struct wake_work;
};

int pmlx_comp_eqn_get(struct mlx5_core_dev *mdev, u32 comp_vector, u32 *eqn)
{
	return mlx5_comp_eqn_get(mdev, comp_vector, (int *)eqn);
}

static void cq_comp(struct mlx5_core_cq *mcq, struct mlx5_eqe *eqe)
{
	struct ib_cq *ibcq = container_of(mcq, struct core_cq, mcq)->ibcq;

	if (ibcq && ibcq->comp_handler)
		ibcq->comp_handler(ibcq, ibcq->cq_context);
}

/* Enabling bottom halves again runs at once any softirq that the handler has raised. */
static void wake_work(struct work_struct *work)
{
	local_bh_disable();
	cq_comp(&container_of(work, struct core_cq, wake_work)->mcq, NULL);
	local_bh_enable();
}

void pmlx_core_cq_wake(struct pmlx_core_cq *visible)
{
	schedule_work(&container_of(visible, struct core_cq, visible)->wake_work);
}

static void cq_event(struct mlx5_core_cq *mcq, enum mlx5_event type)
{
	struct ib_cq *ibcq = container_of(mcq, struct core_cq, mcq)->ibcq;
	struct ib_event event = {
		.device = ibcq ? ibcq->device : NULL,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (ibcq && ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

int pmlx_core_cq_create(struct mlx5_core_dev *mdev, void *in, size_t inlen, u32 *db,
			struct ib_cq *ibcq, struct pmlx_core_cq **result)
{
	struct core_cq *own __free(kfree) = kzalloc(sizeof(*own), GFP_KERNEL);
	u32 out[MLX5_ST_SZ_DW(create_cq_out)];
	int err;

	if (!own)
		return -ENOMEM;
	own->mdev = mdev;
	own->ibcq = ibcq;
	if (db) {
		own->mcq.set_ci_db = (__force __be32 *)&db[0];
		own->mcq.arm_db = (__force __be32 *)&db[1];
	}
	INIT_WORK(&own->wake_work, wake_work);
	own->mcq.comp = cq_comp;
	own->mcq.event = cq_event;
	err = mlx5_core_create_cq(mdev, &own->mcq, in, inlen, out, sizeof(out));
	if (err)
		return err;
	own->visible.cqn = own->mcq.cqn;
	*result = &no_free_ptr(own)->visible;
	return 0;
}

/*
 * mlx5_core first takes the CQ off its EQs, so that no further interrupt can find it. A handler
 * that is running holds a reference, and mlx5_core waits for that only if firmware agrees to the
 * destroy. Our caller has stopped everyone who might queue the work again.
 */
int pmlx_core_cq_destroy(struct pmlx_core_cq *visible)
{
	struct core_cq *own = container_of(visible, struct core_cq, visible);
	int err = mlx5_core_destroy_cq(own->mdev, &own->mcq);

	if (err) {
		synchronize_irq(own->mcq.irqn);
		mlx5_cq_put(&own->mcq);
		wait_for_completion(&own->mcq.free);
	}
	cancel_work_sync(&own->wake_work);
	kfree(own);
	return err;
}

void pmlx_core_cq_arm(struct pmlx_core_cq *visible, bool solicited_only, u32 cons_index)
{
	struct core_cq *own = container_of(visible, struct core_cq, visible);

	mlx5_cq_arm(&own->mcq, solicited_only ? MLX5_CQ_DB_REQ_NOT_SOL : MLX5_CQ_DB_REQ_NOT,
		    compat_cq_uar(own->mdev)->map, cons_index);
}
