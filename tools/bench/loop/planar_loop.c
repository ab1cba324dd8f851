// SPDX-License-Identifier: GPL-2.0
/* Writing N to the parameter "sends" has an RC QP of mlx5_0 send itself N messages, in turn. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#define MESSAGE_SIZE 64

static struct ib_device *device;

DEFINE_FREE(pd, struct ib_pd *, IS_ERR(_T) ? (void)0 : (void)ib_dealloc_pd(_T));
DEFINE_FREE(cq, struct ib_cq *, IS_ERR(_T) ? (void)0 : (void)ib_destroy_cq(_T));
DEFINE_FREE(qp, struct ib_qp *, IS_ERR(_T) ? (void)0 : (void)ib_destroy_qp(_T));

static int connect_to_itself(struct ib_qp *qp)
{
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
			       IB_QP_MAX_QP_RD_ATOMIC,
	};
	struct ib_qp_attr attr = {
		.port_num = 1, .path_mtu = IB_MTU_1024, .dest_qp_num = qp->qp_num, .timeout = 14,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1 },
	};
	struct ib_port_attr port;
	int err = ib_query_port(device, 1, &port);

	rdma_ah_set_dlid(&attr.ah_attr, port.lid);
	for (attr.qp_state = IB_QPS_INIT; !err && attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		err = ib_modify_qp(qp, &attr, IB_QP_STATE | masks[attr.qp_state]);
	return err;
}

static int exchange(struct ib_qp *qp, struct ib_sge *buffer)
{
	struct ib_recv_wr receive = { .sg_list = buffer, .num_sge = 1 };
	struct ib_send_wr send = { .sg_list = buffer, .num_sge = 1, .opcode = IB_WR_SEND };
	int err = ib_post_recv(qp, &receive, NULL) ?: ib_post_send(qp, &send, NULL);
	unsigned long deadline = jiffies + 10 * HZ;
	struct ib_wc done;

	for (int left = 2; !err && left > 0; cond_resched()) {
		int polled = ib_poll_cq(qp->send_cq, 1, &done);

		if (polled < 0 || (polled && done.status != IB_WC_SUCCESS))
			err = -EIO;
		else if (time_after(jiffies, deadline))
			err = -ETIMEDOUT;
		left -= polled;
	}
	return err;
}

static int exchange_all(struct ib_pd *pd, struct ib_sge *buffer, unsigned int sends)
{
	struct ib_cq_init_attr depth = { .cqe = 16 };
	struct ib_cq *cq __free(cq) = ib_create_cq(device, NULL, NULL, NULL, &depth);
	struct ib_qp_init_attr wanted = {
		.send_cq = cq, .recv_cq = cq, .qp_type = IB_QPT_RC, .sq_sig_type = IB_SIGNAL_ALL_WR,
		.cap = { .max_send_wr = 8, .max_recv_wr = 8, .max_send_sge = 1, .max_recv_sge = 1 },
	};
	struct ib_qp *qp __free(qp) = IS_ERR(cq) ? ERR_CAST(cq) : ib_create_qp(pd, &wanted);
	int err = PTR_ERR_OR_ZERO(qp) ?: connect_to_itself(qp);

	while (!err && sends--)
		err = exchange(qp, buffer);
	return err;
}

static int run(const char *text, const struct kernel_param *parameter)
{
	struct ib_pd *pd __free(pd) = device ? ib_alloc_pd(device, 0) : ERR_PTR(-ENODEV);
	struct ib_sge buffer = { .length = MESSAGE_SIZE };
	unsigned int sends;
	int err = PTR_ERR_OR_ZERO(pd) ?: kstrtouint(text, 10, &sends);
	void *memory;

	if (err)
		return err;
	memory = dma_alloc_coherent(device->dma_device, MESSAGE_SIZE, &buffer.addr, GFP_KERNEL);
	if (!memory)
		return -ENOMEM;
	buffer.lkey = pd->local_dma_lkey;
	err = exchange_all(pd, &buffer, sends);
	dma_free_coherent(device->dma_device, MESSAGE_SIZE, memory, buffer.addr);
	return err;
}

static const struct kernel_param_ops running = { .set = run };
module_param_cb(sends, &running, NULL, 0200);

/* The parameters' lock keeps the device from going during a run. */
static void replace_device(struct ib_device *from, struct ib_device *to)
{
	kernel_param_lock(THIS_MODULE);
	if (device == from)
		device = to;
	kernel_param_unlock(THIS_MODULE);
}

static int device_added(struct ib_device *added)
{
	if (!strcmp(dev_name(&added->dev), "mlx5_0"))
		replace_device(NULL, added);
	return 0;
}

static void device_removed(struct ib_device *removed, void *data)
{
	replace_device(removed, NULL);
}

static struct ib_client client = {
	.name = "planar_loop", .add = device_added, .remove = device_removed,
};
module_driver(client, ib_register_client, ib_unregister_client);

MODULE_DESCRIPTION("Planar's benchmark: posts and polls in the kernel");
MODULE_LICENSE("GPL");
