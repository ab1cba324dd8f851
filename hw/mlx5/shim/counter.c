// SPDX-License-Identifier: GPL-2.0
/* The counters of `rdma statistic qp`. */
#include "objects.h"

static int shim_counter_bind_qp(struct rdma_counter *counter, AND_PORT(struct ib_qp *qp))
{
	int err = pmlx_counter_bind_qp(provider_of(qp), to_pmlx(qp, qp), &counter->id);

	if (!err)
		qp->counter = counter;
	return err;
}

static int shim_counter_unbind_qp(AND_PORT(struct ib_qp *qp))
{
	pmlx_counter_unbind_qp(to_pmlx(qp, qp));
	qp->counter = NULL;
	return 0;
}

static int shim_counter_dealloc(struct rdma_counter *counter)
{
	pmlx_counter_dealloc(provider_of(counter), counter->id);
	return 0;
}

/*
 * ib_core adds a counter's values to its port's, index by index, so it must have as many. Those
 * past the queue counters are not measured for single QPs, and stay hidden.
 */
static struct rdma_hw_stats *shim_counter_alloc_stats(struct rdma_counter *counter)
{
	struct ib_device *device = counter->device;
	struct rdma_hw_stats *stats = device->ops.alloc_hw_port_stats(device, counter->port);
	u32 measured = pmlx_num_q_counters(provider_of(counter));

	if (stats)
		bitmap_set(stats->is_disabled, measured, stats->num_counters - measured);
	return stats;
}

static int shim_counter_update_stats(struct rdma_counter *counter)
{
	return pmlx_counter_query(provider_of(counter), counter->id, counter->stats->value);
}

#ifdef HAVE_COUNTER_INIT
/* ib_core calls it without asking whether it exists. */
static void shim_counter_init(struct rdma_counter *counter)
{
}
#endif

const struct ib_device_ops pmlx_counter_ops = {
	.counter_bind_qp = shim_counter_bind_qp,
	.counter_unbind_qp = shim_counter_unbind_qp,
	.counter_dealloc = shim_counter_dealloc,
	.counter_alloc_stats = shim_counter_alloc_stats,
	.counter_update_stats = shim_counter_update_stats,
#ifdef HAVE_COUNTER_INIT
	.counter_init = shim_counter_init,
	.size_rdma_counter = sizeof(struct rdma_counter),
#endif
};
