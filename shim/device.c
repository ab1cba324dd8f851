// SPDX-License-Identifier: GPL-2.0
/* An ib_device's life, and the operations on the device as a whole. */
#include <linux/module.h>

#include <planar/compat.h>

#include "device.h"

/* A sub-device is unregistered under its parent's locks, and ib_core takes its own there. */
static struct lock_class_key sub_subdev_lock_class, sub_unregistration_lock_class;

#define COPY(member) .member = from.member

static int shim_query_device(struct ib_device *device, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	struct planar_device_attr from = planar_core_query_device(to_core(device));
	typeof(shim_query_device) *provider = provider_verb(to_shim(device), query_device);

	*attr = (struct ib_device_attr){
		.sys_image_guid = cpu_to_be64(from.sys_image_guid),
		COPY(fw_ver), COPY(vendor_id), COPY(vendor_part_id), COPY(hw_ver),
		COPY(device_cap_flags), COPY(kernel_cap_flags), COPY(raw_packet_caps),
		COPY(max_mr_size), COPY(page_size_cap),
		COPY(max_qp), COPY(max_qp_wr), COPY(max_send_sge), COPY(max_recv_sge),
		COPY(max_sge_rd), COPY(max_cq), COPY(max_cqe), COPY(max_mr), COPY(max_mw),
		COPY(max_pd), COPY(max_ah),
		COPY(max_qp_rd_atom), COPY(max_qp_init_rd_atom), COPY(max_res_rd_atom),
		COPY(atomic_cap), COPY(max_srq), COPY(max_srq_wr), COPY(max_srq_sge),
		.cq_caps = { COPY(max_cq_moderation_count), COPY(max_cq_moderation_period) },
		COPY(max_sgl_rd), COPY(max_fast_reg_page_list_len),
		COPY(max_mcast_grp), COPY(max_mcast_qp_attach), COPY(max_total_mcast_qp_attach),
		COPY(max_pkeys), COPY(local_ca_ack_delay),
		COPY(hca_core_clock), COPY(timestamp_mask),
		COPY(max_wq_type_rq), COPY(max_dm_size),
		.rss_caps = { COPY(supported_qpts), COPY(max_rwq_indirection_tables),
			      COPY(max_rwq_indirection_table_size) },
		.odp_caps.general_caps = from.odp.general_caps,
		.odp_caps.per_transport_caps.rc_odp_caps = from.odp.rc_odp_caps,
		.odp_caps.per_transport_caps.ud_odp_caps = from.odp.ud_odp_caps,
		.odp_caps.per_transport_caps.xrc_odp_caps = from.odp.xrc_odp_caps,
	};
	return provider ? provider(device, attr, udata) : 0;
}

static void shim_get_dev_fw_str(struct ib_device *device, char *text)
{
	u64 fw_ver = planar_core_query_device(to_core(device)).fw_ver;

	snprintf(text, IB_FW_VERSION_NAME_MAX, "%u.%u.%04u", upper_32_bits(fw_ver),
		 upper_16_bits(fw_ver), lower_16_bits(fw_ver));
}

static int shim_modify_device(struct ib_device *device, int mask, struct ib_device_modify *props)
{
	return planar_core_modify_device(to_core(device), mask, props->node_desc);
}

static const struct ib_device_ops device_ops = {
	.query_device = shim_query_device,
	.get_dev_fw_str = shim_get_dev_fw_str,
	.modify_device = shim_modify_device,
};

static int init_hw_stats(struct shim_device *shim, const struct planar_device_init *init)
{
	if (!init->num_counters)
		return 0;
	shim->stat_descs = kcalloc(init->num_counters, sizeof(*shim->stat_descs), GFP_KERNEL);
	if (!shim->stat_descs)
		return -ENOMEM;
	shim->num_counters = init->num_counters;
	for (u32 i = 0; i < init->num_counters; i++)
		shim->stat_descs[i].name = init->counter_names[i];
	ib_set_device_ops(&shim->ib, &planar_hw_stats_ops);
	return 0;
}

struct ib_device *planar_ib_alloc_device(struct planar_device *owner,
					 const struct planar_registration *how,
					 const struct planar_device_init *init)
{
	struct net *net = init->parent ? read_pnet(&init->parent->coredev.rdma_net) :
					 how->net ?: &init_net;
	struct shim_device *shim = compat_alloc_device(shim_device, ib, net);

	if (!shim)
		return NULL;
	shim->core = owner;
	shim->verbs = how->verbs;
	shim->dma_device = how->dma_device ?: how->device;
	INIT_WORK(&shim->restore_work, planar_restore_work);
	shim->ib.phys_port_cnt = init->phys_port_cnt;
	shim->ib.node_type = init->node_type;
	shim->ib.node_guid = cpu_to_be64(init->node_guid);
	shim->ib.num_comp_vectors = init->num_comp_vectors;
	shim->ib.lag_flags = init->lag_flags;
	shim->ib.dev.parent = how->device;
	shim->ib.driver_def = how->user_methods;
	if (init->parent) {
		shim->ib.type = RDMA_DEVICE_TYPE_SMI;
		ib_mark_name_assigned_by_user(&shim->ib);
		lockdep_set_class(&shim->ib.subdev_lock, &sub_subdev_lock_class);
		lockdep_set_class(&shim->ib.unregistration_lock, &sub_unregistration_lock_class);
	}

	/* The first table to give an operation keeps it. */
	ib_set_device_ops(&shim->ib, &device_ops);
	ib_set_device_ops(&shim->ib, &planar_sub_device_ops);
	ib_set_device_ops(&shim->ib, &planar_port_ops);
	ib_set_device_ops(&shim->ib, &planar_port_sysfs_ops);
	ib_set_device_ops(&shim->ib, &planar_wrapped_verbs);
	for (size_t i = 0; how->verbs[i]; i++)
		ib_set_device_ops(&shim->ib, how->verbs[i]);
	ib_set_device_ops(&shim->ib, &planar_fallback_verbs);
	if (init_hw_stats(shim, init)) {
		ib_dealloc_device(&shim->ib);
		return NULL;
	}
	return &shim->ib;
}

void planar_ib_dealloc_device(struct ib_device *device)
{
	kfree(to_shim(device)->stat_descs);
	ib_dealloc_device(device);
}

int planar_ib_register_device(struct ib_device *device, const char *name)
{
	return ib_register_device(device, name, to_shim(device)->dma_device);
}

void planar_ib_unregister_device(struct ib_device *device)
{
	ib_unregister_device(device);
}

const char *planar_ib_name(const struct ib_device *device)
{
	return dev_name(&device->dev);
}

bool planar_ib_has_iw_cm(const struct ib_device *device)
{
	return device->ops.iw_connect;
}

void planar_ib_dispatch_event(struct ib_device *device, u32 port, enum planar_event event)
{
	ib_dispatch_event(&(struct ib_event){
		.device = device,
		.element.port_num = port,
		.event = (int)event,
	});
}

void planar_ib_set_node_desc(struct ib_device *device, const char *text)
{
	memcpy(device->node_desc, text, sizeof(device->node_desc));
}
