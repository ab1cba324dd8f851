// SPDX-License-Identifier: GPL-2.0
/* The EQ of page faults, and the workers that answer them. */
#include <linux/mlx5/driver.h>
#include <linux/mlx5/eq.h>

#include "../api/odp.h"

#define FAULT_EQES 0x1000
#define MAX_WORKERS 32
#define DEMAND_PAGES_SHIFT 12
#define FLAG_LAST BIT(7)

struct pmlx_fault_eq {
	struct mlx5_core_dev *mdev;
	struct pmlx_paging *paging;
	struct mlx5_eq *core;
	struct notifier_block irq_nb;
	spinlock_t lock;	/* It guards the EQ, unless poll_work has that to itself. */
	bool is_left_to_worker;
	struct work_struct poll_work;
	struct workqueue_struct *workers;
};

struct job {
	struct work_struct work;
	struct pmlx_paging *paging;
	struct pmlx_page_fault fault;
	struct pmlx_prefetch *prefetch;
};

static void run_job(struct work_struct *work)
{
	struct job *job __free(kfree) = container_of(work, struct job, work);

	if (job->prefetch)
		pmlx_run_prefetch(job->prefetch);
	else
		pmlx_handle_page_fault(job->paging, &job->fault);
}

static int queue_job(struct pmlx_fault_eq *eq, const struct job *from, gfp_t gfp)
{
	struct job *job = kmemdup(from, sizeof(*from), gfp);

	if (!job)
		return -ENOMEM;
	INIT_WORK(&job->work, run_job);
	queue_work(eq->workers, &job->work);
	return 0;
}

static struct pmlx_page_fault unpack_fault(const struct mlx5_eqe_page_fault *eqe)
{
	return (struct pmlx_page_fault){
		.token = (u64)be16_to_cpu(eqe->memory.token47_32) << 32 |
			 be32_to_cpu(eqe->memory.token31_0),
		.va = be64_to_cpu(eqe->memory.va),
		.mkey = be32_to_cpu(eqe->memory.mkey),
		.pages = be32_to_cpu(eqe->memory.demand_fault_pages) >> DEMAND_PAGES_SHIFT,
		.pages_before = be16_to_cpu(eqe->memory.pre_demand_fault_pages),
		.pages_after = be16_to_cpu(eqe->memory.post_demand_fault_pages),
		.is_last = eqe->memory.flags & FLAG_LAST,
	};
}

/* It leaves the fault in @job, for a caller that finds no memory to queue it. */
static int queue_fault(struct pmlx_fault_eq *eq, const struct mlx5_eqe *eqe, struct job *job,
		       gfp_t gfp)
{
	*job = (struct job){ .paging = eq->paging, .fault = unpack_fault(&eqe->data.page_fault) };
	return eqe->sub_type == MLX5_PFAULT_SUBTYPE_MEMORY ? queue_job(eq, job, gfp) : 0;
}

/* Without the memory for a job it answers the fault itself, since a queue waits for that. */
static void poll_eq(struct work_struct *work)
{
	struct pmlx_fault_eq *eq = container_of(work, typeof(*eq), poll_work);
	struct mlx5_eqe *eqe;

	while ((eqe = mlx5_eq_get_eqe(eq->core, 0))) {
		struct job job;
		int err = queue_fault(eq, eqe, &job, GFP_KERNEL);

		mlx5_eq_update_ci(eq->core, 1, false);
		if (err)
			pmlx_handle_page_fault(eq->paging, &job.fault);
	}
	spin_lock_irq(&eq->lock);
	eq->is_left_to_worker = false;
	mlx5_eq_update_ci(eq->core, 0, true);
	spin_unlock_irq(&eq->lock);
}

/* It leaves the rest to the worker once there is no memory for a job. */
static void poll_eq_atomic(struct pmlx_fault_eq *eq)
{
	struct mlx5_eqe *eqe;
	struct job job;
	u32 taken = 0;

	while ((eqe = mlx5_eq_get_eqe(eq->core, taken)) &&
	       !queue_fault(eq, eqe, &job, GFP_ATOMIC | __GFP_NOWARN))
		taken = mlx5_eq_update_cc(eq->core, taken + 1);
	mlx5_eq_update_ci(eq->core, taken, !eqe);
	eq->is_left_to_worker = eqe;
	if (eqe)
		queue_work(system_highpri_wq, &eq->poll_work);
}

/* The interrupt is shared with the commands' EQ, so it often finds nothing. */
static int interrupt(struct notifier_block *nb, unsigned long type, void *data)
{
	struct pmlx_fault_eq *eq = container_of(nb, typeof(*eq), irq_nb);
	unsigned long flags;

	spin_lock_irqsave(&eq->lock, flags);
	if (!eq->is_left_to_worker)
		poll_eq_atomic(eq);
	spin_unlock_irqrestore(&eq->lock, flags);
	return NOTIFY_OK;
}

int pmlx_fault_eq_create(struct mlx5_core_dev *mdev, struct pmlx_paging *paging,
			 struct pmlx_fault_eq **result)
{
	struct pmlx_fault_eq *eq __free(kfree) = kzalloc(sizeof(*eq), GFP_KERNEL);
	struct mlx5_eq_param param = {
		.nent = FAULT_EQES,
		.mask = { BIT_ULL(MLX5_EVENT_TYPE_PAGE_FAULT) },
	};
	int err;

	if (!eq)
		return -ENOMEM;
	eq->mdev = mdev;
	eq->paging = paging;
	eq->irq_nb.notifier_call = interrupt;
	spin_lock_init(&eq->lock);
	INIT_WORK(&eq->poll_work, poll_eq);
	eq->workers = alloc_workqueue("planar_faults", WQ_HIGHPRI | WQ_UNBOUND, MAX_WORKERS);
	if (!eq->workers)
		return -ENOMEM;
	eq->core = mlx5_eq_create_generic(mdev, &param);
	err = PTR_ERR_OR_ZERO(eq->core) ?: mlx5_eq_enable(mdev, eq->core, &eq->irq_nb);
	if (!err) {
		*result = no_free_ptr(eq);
		return 0;
	}
	if (!IS_ERR(eq->core))
		mlx5_eq_destroy_generic(mdev, eq->core);
	destroy_workqueue(eq->workers);
	return err;
}

int pmlx_fault_eq_defer(struct pmlx_fault_eq *eq, struct pmlx_prefetch *prefetch)
{
	return queue_job(eq, &(struct job){ .prefetch = prefetch }, GFP_KERNEL);
}

void pmlx_fault_eq_destroy(struct pmlx_fault_eq *eq)
{
	mlx5_eq_disable(eq->mdev, eq->core, &eq->irq_nb);
	cancel_work_sync(&eq->poll_work);
	destroy_workqueue(eq->workers);
	mlx5_eq_destroy_generic(eq->mdev, eq->core);
	kfree(eq);
}
