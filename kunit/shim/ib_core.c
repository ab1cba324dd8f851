// SPDX-License-Identifier: GPL-2.0
#include <linux/cleanup.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_sysfs.h>

#include "../ib_core.h"

DEFINE_FREE(put_ib, struct ib_device *, _T ? ib_device_put(_T) : (void)0)

static struct ib_device *get(const char *name)
{
	flush_workqueue(ib_wq); /* events on their way */
	return ib_device_get_by_name(name, RDMA_DRIVER_UNKNOWN);
}

struct test_device test_query_device(const char *name)
{
	struct ib_device *device __free(put_ib) = get(name);
	struct test_device result = { .exists = device };

	if (!device)
		return result;
	result.is_smi = device->type == RDMA_DEVICE_TYPE_SMI;
	result.is_named_by_user = device->name_assign_type == RDMA_NAME_ASSIGN_TYPE_USER;
	result.has_hw_stats = device->ops.get_hw_stats;
	result.ports = device->phys_port_cnt;
	memcpy(result.node_desc, device->node_desc, sizeof(result.node_desc));
	return result;
}

struct test_port test_query_port(const char *name, u32 port)
{
	struct ib_device *device __free(put_ib) = get(name);
	struct ib_port_attr attr;
	int err = device ? ib_query_port(device, port, &attr) : -ENODEV;

	if (err)
		return (struct test_port){ .error = err };
	return (struct test_port){
		.has_smi = rdma_cap_ib_smi(device, port),
		.has_cm = rdma_cap_ib_cm(device, port),
		.has_sa = rdma_cap_ib_sa(device, port),
		.has_mad = rdma_cap_ib_mad(device, port),
		.is_iwarp = rdma_protocol_iwarp(device, port),
		.capabilities = attr.port_cap_flags,
		.speed = attr.active_speed,
		.mtu = attr.active_mtu,
		.cached_state = device->port_data[port].cache.port_state,
		.netdev = rcu_access_pointer(device->port_data[port].netdev),
	};
}

int test_add_smi(const char *parent, const char *name)
{
	struct ib_device *device __free(put_ib) = get(parent);

	return device ? ib_add_sub_device(device, RDMA_DEVICE_TYPE_SMI, name) : -ENODEV;
}

struct racer {
	struct work_struct work;
	const char *parent, *name;
	int result;
};

static void race(struct work_struct *work)
{
	struct racer *racer = container_of(work, struct racer, work);

	racer->result = racer->parent ? test_add_smi(racer->parent, racer->name) :
					test_delete(racer->name);
}

int test_race_with(const char *parent, const char *smi, void (*meanwhile)(void *), void *data)
{
	struct racer other = { .parent = parent, .name = smi };

	INIT_WORK_ONSTACK(&other.work, race);
	queue_work(system_unbound_wq, &other.work);
	meanwhile(data);
	flush_work(&other.work);
	destroy_work_on_stack(&other.work);
	return other.result;
}

int test_delete(const char *name)
{
	struct ib_device *device = get(name);

	return device ? ib_del_sub_device_and_put(device) : -ENODEV;
}

static void never_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
}

int test_register_agent(const char *name, u32 port, enum planar_qp_type type)
{
	struct ib_device *device __free(put_ib) = get(name);
	struct ib_mad_agent *agent;

	if (!device)
		return -ENODEV;
	agent = ib_register_mad_agent(device, port, (int)type, NULL, 0, never_sent, NULL, NULL, 0);
	if (!IS_ERR(agent))
		ib_unregister_mad_agent(agent);
	return PTR_ERR_OR_ZERO(agent);
}

static int create_qp_with(struct ib_pd *pd, u32 port, u32 type, bool move)
{
	struct ib_cq *cq = ib_alloc_cq(pd->device, NULL, 1, 0, IB_POLL_DIRECT);
	struct ib_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .qp_type = type, .port_num = port,
	};
	struct ib_qp_attr init = { .qp_state = IB_QPS_INIT, .port_num = port };
	struct ib_qp *qp;
	int err;

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	qp = ib_create_qp(pd, &attr);
	err = PTR_ERR_OR_ZERO(qp);
	if (!err && move)
		err = ib_modify_qp(qp, &init, IB_QP_STATE | IB_QP_PORT);
	if (!IS_ERR(qp))
		ib_destroy_qp(qp);
	ib_free_cq(cq);
	return err;
}

static int try_qp(const char *name, u32 port, u32 type, bool move)
{
	struct ib_device *device __free(put_ib) = get(name);
	struct ib_pd *pd = device ? ib_alloc_pd(device, 0) : ERR_PTR(-ENODEV);
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	err = create_qp_with(pd, port, type, move);
	ib_dealloc_pd(pd);
	return err;
}

int test_create_qp(const char *name, u32 port, u32 type)
{
	return try_qp(name, port, type, false);
}

int test_move_qp(const char *name, u32 port, u32 type)
{
	return try_qp(name, port, type, true);
}

int test_read_port_file(const char *name, u32 port, const char *file, char *text)
{
	struct ib_device *device __free(put_ib) = get(name);
	char *page __free(kfree) = kzalloc(PAGE_SIZE, GFP_KERNEL);	/* as sysfs_emit wants it */

	if (!page)
		return -ENOMEM;
	for (struct attribute **each = device->ops.port_groups[0]->attrs; *each; each++) {
		struct ib_port_attribute *attr = container_of(*each, typeof(*attr), attr);
		int size;

		if (strcmp((*each)->name, file))
			continue;
		size = attr->show(device, port, attr, page);
		strscpy(text, page, SZ_4K);
		return size;
	}
	return -ENOENT;
}

int test_process_mad(const char *name, u32 port, const void *request, void *reply)
{
	struct ib_device *device __free(put_ib) = get(name);
	size_t size = sizeof(struct ib_mad);
	u16 pkey_index = 0;

	if (!device)
		return -ENODEV;
	return device->ops.process_mad(device, 0, port, NULL, NULL, request, reply, &size,
				       &pkey_index);
}

int test_modify_port(const char *name, u32 port, u32 set, u32 clear)
{
	struct ib_device *device __free(put_ib) = get(name);
	struct ib_port_modify change = { .set_port_cap_mask = set, .clr_port_cap_mask = clear };

	return device ? ib_modify_port(device, port, 0, &change) : -ENODEV;
}

int test_set_node_desc(const char *name, const char *text)
{
	struct ib_device *device __free(put_ib) = get(name);
	struct ib_device_modify change = {};

	strscpy(change.node_desc, text, sizeof(change.node_desc));
	return device ? ib_modify_device(device, IB_DEVICE_MODIFY_NODE_DESC, &change) : -ENODEV;
}

int test_query_pkey(const char *name, u32 port, u16 index)
{
	struct ib_device *device __free(put_ib) = get(name);
	u16 pkey;

	return device ? ib_query_pkey(device, port, index, &pkey) ?: pkey : -ENODEV;
}

int test_cached_pkey(const char *name, u32 port, u16 index)
{
	struct ib_device *device __free(put_ib) = get(name);
	u16 pkey;

	return device ? ib_get_cached_pkey(device, port, index, &pkey) ?: pkey : -ENODEV;
}

int test_cached_gid_last_byte(const char *name, u32 port)
{
	struct ib_device *device __free(put_ib) = get(name);
	union ib_gid gid;

	return device ? rdma_query_gid(device, port, 0, &gid) ?: gid.raw[15] : -ENODEV;
}
