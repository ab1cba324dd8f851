// SPDX-License-Identifier: GPL-2.0
/* A physical function's control of its VFs. */
#include <linux/mlx5/driver.h>

#include "objects.h"

struct pmlx_vf_settings pmlx_get_vf_settings(struct mlx5_core_dev *mdev, u32 vf)
{
	const struct mlx5_vf_context *context = &mdev->priv.sriov.vfs_ctx[vf];

	return (struct pmlx_vf_settings){ context->node_guid, context->port_guid, context->policy };
}

void pmlx_save_vf_settings(struct mlx5_core_dev *mdev, u32 vf, struct pmlx_vf_settings settings)
{
	struct mlx5_vf_context *context = &mdev->priv.sriov.vfs_ctx[vf];

	context->node_guid = settings.node_guid;
	context->node_guid_valid = settings.node_guid != 0;
	context->port_guid = settings.port_guid;
	context->port_guid_valid = settings.port_guid != 0;
	context->policy = settings.policy;
}

static int shim_get_vf_config(struct ib_device *device, int vf, u32 port, struct ifla_vf_info *info)
{
	*info = (struct ifla_vf_info){ .vf = vf };
	return pmlx_get_vf_link_state(planar_provider_of(device), port, vf, &info->linkstate);
}

static int shim_set_vf_link_state(struct ib_device *device, int vf, u32 port, int state)
{
	return pmlx_set_vf_link_state(planar_provider_of(device), port, vf, state);
}

static int shim_get_vf_guid(struct ib_device *device, int vf, u32 port,
			    struct ifla_vf_guid *node_guid, struct ifla_vf_guid *port_guid)
{
	struct pmlx_vf_settings settings = {};
	int err = pmlx_get_vf_guids(planar_provider_of(device), vf, &settings);

	node_guid->guid = settings.node_guid;
	port_guid->guid = settings.port_guid;
	return err;
}

static int shim_set_vf_guid(struct ib_device *device, int vf, u32 port, u64 guid, int type)
{
	return pmlx_set_vf_guid(planar_provider_of(device), port, vf, type, guid);
}

static int shim_get_vf_stats(struct ib_device *device, int vf, u32 port,
			     struct ifla_vf_stats *stats)
{
	struct pmlx_vf_stats own = {};
	int err = pmlx_get_vf_stats(planar_provider_of(device), port, vf, &own);

	stats->rx_packets = own.rx_packets;
	stats->tx_packets = own.tx_packets;
	stats->rx_bytes = own.rx_bytes;
	stats->tx_bytes = own.tx_bytes;
	stats->multicast = own.multicast;
	return err;
}

const struct ib_device_ops pmlx_vf_ops = {
	.get_vf_config = shim_get_vf_config,
	.set_vf_link_state = shim_set_vf_link_state,
	.get_vf_guid = shim_get_vf_guid,
	.set_vf_guid = shim_set_vf_guid,
	.get_vf_stats = shim_get_vf_stats,
};
