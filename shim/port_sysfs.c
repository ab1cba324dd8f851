// SPDX-License-Identifier: GPL-2.0
/* A port's files in sysfs: planar/ and hw_counters/. */
#include <rdma/ib_sysfs.h>

#include "device.h"

static ssize_t protocols_show(struct ib_device *device, u32 port, struct ib_port_attribute *attr,
			      char *buf)
{
	char line[PLANAR_LINE_SIZE];

	planar_core_list_protocols(to_core(device), port, line);
	return sysfs_emit(buf, "%s\n", line);
}
static IB_PORT_ATTR_RO(protocols);

static ssize_t qp_types_show(struct ib_device *device, u32 port, struct ib_port_attribute *attr,
			     char *buf)
{
	char line[PLANAR_LINE_SIZE];

	planar_core_list_qp_types(to_core(device), port, line);
	return sysfs_emit(buf, "%s\n", line);
}
static IB_PORT_ATTR_RO(qp_types);

static ssize_t planes_show(struct ib_device *device, u32 port, struct ib_port_attribute *attr,
			   char *buf)
{
	return sysfs_emit(buf, "%u\n", planar_core_planes(to_core(device), port));
}
static IB_PORT_ATTR_RO(planes);

static ssize_t link_show(struct ib_device *device, u32 port, struct ib_port_attribute *attr,
			 char *buf)
{
	bool is_up;

	return planar_core_is_link_up(to_core(device), port, &is_up) ?:
	       sysfs_emit(buf, "%s\n", is_up ? "up" : "down");
}
static IB_PORT_ATTR_RO(link);

static struct attribute *port_attributes[] = {
	&ib_port_attr_link.attr,
	&ib_port_attr_planes.attr,
	&ib_port_attr_protocols.attr,
	&ib_port_attr_qp_types.attr,
	NULL,
};

static const struct attribute_group port_group = { .name = "planar", .attrs = port_attributes };
static const struct attribute_group *port_groups[] = { &port_group, NULL };

const struct ib_device_ops planar_port_sysfs_ops = {
	.port_groups = port_groups,
};

static struct rdma_hw_stats *shim_alloc_hw_port_stats(struct ib_device *device, u32 port)
{
	return rdma_alloc_hw_stats_struct(to_shim(device)->stat_descs,
					  to_shim(device)->num_counters,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

static int shim_get_hw_stats(struct ib_device *device, struct rdma_hw_stats *stats, u32 port,
				int index)
{
	return planar_core_get_hw_stats(to_core(device), port, stats->value,
					   stats->num_counters) ?: stats->num_counters;
}

const struct ib_device_ops planar_hw_stats_ops = {
	.alloc_hw_port_stats = shim_alloc_hw_port_stats,
	.get_hw_stats = shim_get_hw_stats,
};
