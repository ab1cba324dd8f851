// SPDX-License-Identifier: GPL-2.0
/* An ib_device's life, and the operations on the device as a whole. */
#include <linux/module.h>

#include <planar/compat.h>

#include "device.h"

/* A child is unregistered under its parent's locks, and ib_core takes the child's own there. */
static struct lock_class_key child_subdev_lock_class, child_unregistration_lock_class;

static int shim_query_device(struct ib_device *device, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	const struct planar_identity *id = to_shim(device)->identity;
	typeof(shim_query_device) *provider = provider_verb(to_shim(device), query_device);

	*attr = (struct ib_device_attr){
		.fw_ver = (u64)id->firmware_major << 32 | (u32)id->firmware_minor << 16 |
			  id->firmware_patch,
		.sys_image_guid = cpu_to_be64(id->system_image_guid),
		.vendor_id = id->vendor_id,
		.vendor_part_id = id->vendor_part_id,
		.hw_ver = id->hardware_version,
		.device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID |
				    id->features,
		.kernel_cap_flags = id->can_block_own_multicast ? IBK_BLOCK_MULTICAST_LOOPBACK : 0,
		.raw_packet_caps = id->features & IB_DEVICE_RAW_IP_CSUM ?
				   IB_RAW_PACKET_CAP_IP_CSUM : 0,
		.max_mr_size = U64_MAX,
		.page_size_cap = id->page_sizes,
		.max_qp = id->max_qp,
		.max_qp_wr = id->max_qp_wr,
		.max_send_sge = id->max_send_sge,
		.max_recv_sge = id->max_recv_sge,
		.max_cq = id->max_cq,
		.max_cqe = id->max_cqe,
		.max_mr = id->max_mr,
		.max_pd = id->max_pd,
		.max_ah = INT_MAX,
		.max_pkeys = planar_core_services(to_core(device), 1).pkeys,
		.local_ca_ack_delay = id->ack_delay,
		.max_sge_rd = id->max_read_sge,
		.max_qp_rd_atom = id->max_reads_in,
		.max_qp_init_rd_atom = id->max_reads_out,
		.max_res_rd_atom = min_t(u64, (u64)id->max_reads_in * id->max_qp, INT_MAX),
		.atomic_cap = id->has_atomics ? IB_ATOMIC_HCA : IB_ATOMIC_NONE,
		.max_srq = id->max_srq,
		.max_srq_wr = id->max_srq_wr,
		.max_srq_sge = id->max_srq_sge,
		.max_mw = id->max_mw,
		.max_fast_reg_page_list_len = id->max_fast_reg_pages,
		.max_mcast_grp = id->max_groups,
		.max_mcast_qp_attach = id->max_group_qps,
		.max_total_mcast_qp_attach = min_t(u64, (u64)id->max_groups * id->max_group_qps,
						   INT_MAX),
		.hca_core_clock = id->clock_khz,
		.timestamp_mask = id->clock_khz ? S64_MAX : 0,
	};
	return provider ? provider(device, attr, udata) : 0;
}

static void shim_firmware_string(struct ib_device *device, char *text)
{
	const struct planar_identity *id = to_shim(device)->identity;

	snprintf(text, IB_FW_VERSION_NAME_MAX, "%u.%u.%04u", id->firmware_major,
		 id->firmware_minor, id->firmware_patch);
}

static int shim_modify_device(struct ib_device *device, int mask, struct ib_device_modify *change)
{
	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	return planar_core_set_description(to_core(device), change->node_desc);
}

static struct ib_device *shim_add_sub_dev(struct ib_device *parent, enum rdma_nl_dev_type type,
					  const char *name)
{
	struct ib_device *child;
	int err;

	err = planar_core_add_sub_device(to_core(parent), type == RDMA_DEVICE_TYPE_SMI, name,
					 &child);
	return err ? ERR_PTR(err) : child;
}

static void shim_del_sub_dev(struct ib_device *child)
{
	planar_core_delete_sub_device(to_core(child));
}

/* A client is all that hears of a move to another namespace. */
static int client_add(struct ib_device *device)
{
	if (device->ops.add_sub_dev != shim_add_sub_dev)
		return -EOPNOTSUPP;
	planar_core_enabled(to_core(device));
	return 0;
}

static void client_remove(struct ib_device *device, void *data)
{
	planar_core_disabling(to_core(device));
}

struct ib_client planar_own_client = {
	.name = "planar",
	.add = client_add,
	.remove = client_remove,
	.no_kverbs_req = true,
};

static const struct ib_device_ops device_ops = {
	.query_device = shim_query_device,
	.get_dev_fw_str = shim_firmware_string,
	.modify_device = shim_modify_device,
	.add_sub_dev = shim_add_sub_dev,
	.del_sub_dev = shim_del_sub_dev,
};

static int describe_statistics(struct shim_device *shim, const struct planar_device_shape *shape)
{
	if (!shape->statistics)
		return 0;
	shim->statistics = kcalloc(shape->statistics, sizeof(*shim->statistics), GFP_KERNEL);
	if (!shim->statistics)
		return -ENOMEM;
	shim->statistic_count = shape->statistics;
	for (u32 i = 0; i < shape->statistics; i++)
		shim->statistics[i].name = shape->statistic_names[i];
	ib_set_device_ops(&shim->ib, &planar_statistics_ops);
	return 0;
}

static void restore_child(struct work_struct *work)
{
	planar_core_restore_child(container_of(work, struct shim_device, restoring)->core);
}

struct ib_device *planar_ib_allocate(struct planar_device *owner,
				     const struct planar_registration *how,
				     const struct planar_device_shape *shape)
{
	struct net *net = shape->parent ? read_pnet(&shape->parent->coredev.rdma_net) :
					  how->net ?: &init_net;
	struct shim_device *shim = compat_alloc_device(shim_device, ib, net);

	if (!shim)
		return NULL;
	shim->core = owner;
	shim->identity = shape->identity;
	shim->verbs = how->verbs;
	shim->dma_device = how->dma_device ?: how->device;
	INIT_WORK(&shim->restoring, restore_child);
	shim->ib.phys_port_cnt = shape->ports;
	shim->ib.node_type = RDMA_NODE_IB_CA;
	shim->ib.node_guid = cpu_to_be64(shape->identity->node_guid);
	shim->ib.num_comp_vectors = shape->identity->completion_vectors;
	shim->ib.dev.parent = how->device;
	shim->ib.driver_def = how->user_methods;
	if (shape->parent) {
		shim->ib.type = RDMA_DEVICE_TYPE_SMI;
		ib_mark_name_assigned_by_user(&shim->ib);
		lockdep_set_class(&shim->ib.subdev_lock, &child_subdev_lock_class);
		lockdep_set_class(&shim->ib.unregistration_lock, &child_unregistration_lock_class);
	}

	/* The first layer to give an operation keeps it. */
	ib_set_device_ops(&shim->ib, &device_ops);
	ib_set_device_ops(&shim->ib, &planar_port_ops);
	ib_set_device_ops(&shim->ib, &planar_port_file_ops);
	ib_set_device_ops(&shim->ib, &planar_watched_verbs);
	for (size_t i = 0; how->verbs[i]; i++)
		ib_set_device_ops(&shim->ib, how->verbs[i]);
	ib_set_device_ops(&shim->ib, &planar_fallback_verbs);
	if (describe_statistics(shim, shape)) {
		ib_dealloc_device(&shim->ib);
		return NULL;
	}
	return &shim->ib;
}

void planar_ib_free(struct ib_device *device)
{
	kfree(to_shim(device)->statistics);
	ib_dealloc_device(device);
}

int planar_ib_register(struct ib_device *device, const char *name)
{
	if (planar_core_services(to_core(device), 1).iwarp)
		device->node_type = RDMA_NODE_RNIC;
	return ib_register_device(device, name, to_shim(device)->dma_device);
}

void planar_ib_unregister(struct ib_device *device)
{
	ib_unregister_device(device);
}

const char *planar_ib_name(const struct ib_device *device)
{
	return dev_name(&device->dev);
}

bool planar_ib_has_linked_child(struct ib_device *device)
{
	guard(mutex)(&device->subdev_lock);
	return !list_empty(&device->subdev_list_head);
}

bool planar_ib_delete_linked_child(struct ib_device *device)
{
	struct ib_device *child;

	mutex_lock(&device->subdev_lock);
	child = list_first_entry_or_null(&device->subdev_list_head, struct ib_device, subdev_list);
	if (child)
		list_del(&child->subdev_list);
	mutex_unlock(&device->subdev_lock);
	if (!child)
		return false;
	shim_del_sub_dev(child);
	ib_device_put(device);
	return true;
}

/* Later kernels do not export ib_add_sub_device. A linked child holds its parent. */
int planar_ib_add_child(struct ib_device *parent, const char *name)
{
	struct ib_device *child;

	if (!ib_device_try_get(parent))
		return -ENODEV;
	child = shim_add_sub_dev(parent, RDMA_DEVICE_TYPE_SMI, name);
	if (IS_ERR(child)) {
		ib_device_put(parent);
		return PTR_ERR(child);
	}
	child->parent = parent;
	guard(mutex)(&parent->subdev_lock);
	list_add_tail(&child->subdev_list, &parent->subdev_list_head);
	return 0;
}

void planar_ib_restore_child_soon(struct ib_device *parent)
{
	queue_work(system_long_wq, &to_shim(parent)->restoring);
}

void planar_ib_stop_restoring(struct ib_device *parent)
{
	cancel_work_sync(&to_shim(parent)->restoring);
}

void planar_ib_dispatch(struct ib_device *device, u32 port, enum planar_event event)
{
	ib_dispatch_event(&(struct ib_event){
		.device = device,
		.element.port_num = port,
		.event = (int)event,
	});
}

void planar_ib_set_description(struct ib_device *device, const char *text)
{
	memcpy(device->node_desc, text, sizeof(device->node_desc));
}
