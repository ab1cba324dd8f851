// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's commands and memory. Each structure here wraps the part that C++ may see. */
#include <linux/mlx5/driver.h>
#include <linux/mlx5/doorbell.h>
#include <linux/mlx5/eswitch.h>

#include "../api/mdev.h"
#include "compat.h"

struct frag_buf {
	struct pmlx_frag_buf visible;
	struct mlx5_core_dev *mdev;
	struct mlx5_frag_buf buf;
	struct pmlx_frag frags[];
};

struct db_record {
	struct pmlx_db_record visible;
	struct mlx5_core_dev *mdev;
	struct mlx5_db db;
};

struct bfreg {
	struct pmlx_bfreg visible;
	struct mlx5_core_dev *mdev;
	struct mlx5_sq_bfreg bfreg;
};

struct pmlx_mdev_info pmlx_query_mdev(struct mlx5_core_dev *mdev)
{
	return (struct pmlx_mdev_info){
		.device = mdev->device,
		.dma_device = &mdev->pdev->dev,
		.net = devlink_net(priv_to_devlink(mdev)),
		.cmd_hca_cap = mdev->caps.hca[MLX5_CAP_GENERAL]->cur,
		.cmd_hca_cap_2 = mdev->caps.hca[MLX5_CAP_GENERAL_2]->cur,
		.atomic_caps = mdev->caps.hca[MLX5_CAP_ATOMIC]->cur,
		.eth_offload_caps = mdev->caps.hca[MLX5_CAP_ETHERNET_OFFLOADS]->cur,
		.roce_caps = mdev->caps.hca[MLX5_CAP_ROCE]->cur,
		.flow_table_caps = mdev->caps.hca[MLX5_CAP_FLOW_TABLE]->cur,
		.port_selection_caps = mdev->caps.hca[MLX5_CAP_PORT_SELECTION]->cur,
		.odp_caps = mdev->caps.hca[MLX5_CAP_ODP]->cur,
		.qos_caps = mdev->caps.hca[MLX5_CAP_QOS]->cur,
		.device_mem_caps = mdev->caps.hca[MLX5_CAP_DEV_MEM]->cur,
		.pcam = mdev->caps.pcam,
		.fw_rev_maj = fw_rev_maj(mdev),
		.fw_rev_min = fw_rev_min(mdev),
		.fw_rev_sub = fw_rev_sub(mdev),
		.pci_device = mdev->pdev->device,
		.pci_revision = mdev->pdev->revision,
		.num_comp_vectors = mlx5_comp_vectors_max(mdev),
		.cq_uar = compat_cq_uar(mdev)->index,
		.cache_line_size = cache_line_size(),
		.page_shift = PAGE_SHIFT,
		.has_clock_info = mdev->clock_info,
		.has_odp = IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING),
		.has_roce = mlx5_get_roce_state(mdev),
		.is_lacp_owner = mlx5_lag_is_lacp_owner(mdev),
		.is_lag_hash = mlx5_lag_mode_is_hash(mdev),
		.lag_ports = mlx5_lag_is_roce(mdev) ? mlx5_lag_get_num_ports(mdev) : 0,
		.total_vfs = mlx5_core_is_pf(mdev) ? pci_sriov_get_totalvfs(mdev->pdev) : 0,
		.total_vports = is_mdev_switchdev_mode(mdev) ?
			mlx5_eswitch_get_total_vports(mdev) : 0,
	};
}

bool pmlx_pcie_relaxed_ordering_enabled(struct mlx5_core_dev *mdev)
{
	return pcie_relaxed_ordering_enabled(mdev->pdev);
}

bool pmlx_in_internal_error(struct mlx5_core_dev *mdev)
{
	return READ_ONCE(mdev->state) == MLX5_DEVICE_STATE_INTERNAL_ERROR ||
	       pci_channel_offline(mdev->pdev);
}

/* mlx5_core tells nobody of a reset, but counts each command. Debugfs can only lower the count. */
u64 pmlx_init_hca_count(struct mlx5_core_dev *mdev)
{
	struct mlx5_cmd_stats *stats = xa_load(&mdev->cmd.stats, MLX5_CMD_OP_INIT_HCA);

	return stats ? READ_ONCE(stats->n) : 0;
}

bool pmlx_wc_support_get(struct mlx5_core_dev *mdev)
{
	return mlx5_wc_support_get(mdev);
}

int pmlx_cmd_exec(struct mlx5_core_dev *mdev, void *in, size_t inlen, void *out, size_t outlen)
{
	return mlx5_cmd_exec(mdev, in, inlen, out, outlen);
}

struct pmlx_async_cmd {
	struct mlx5_async_ctx ctx;
	struct mlx5_async_work work;
	void *in, *out;
	int status;
};

static void cmd_done(int status, struct mlx5_async_work *work)
{
	container_of(work, struct pmlx_async_cmd, work)->status = status;
}

struct pmlx_async_cmd *pmlx_cmd_start(struct mlx5_core_dev *mdev, void *in, size_t inlen,
				      void *out, size_t outlen)
{
	struct pmlx_async_cmd *cmd __free(kfree) = kzalloc(sizeof(*cmd), GFP_KERNEL);

	if (!cmd)
		return NULL;
	cmd->in = in;
	cmd->out = out;
	mlx5_cmd_init_async_ctx(mdev, &cmd->ctx);
	if (mlx5_cmd_exec_cb(&cmd->ctx, in, inlen, out, outlen, cmd_done, &cmd->work))
		return NULL;
	return_ptr(cmd);
}

int pmlx_cmd_finish(struct pmlx_async_cmd *started)
{
	struct pmlx_async_cmd *cmd __free(kfree) = started;

	mlx5_cmd_cleanup_async_ctx(&cmd->ctx);
	return mlx5_cmd_check(cmd->ctx.dev, cmd->status, cmd->in, cmd->out);
}

/* A process maps it with write combining too, and the two mappings must agree. */
int pmlx_clear_bar(struct mlx5_core_dev *mdev, u64 offset, u64 size)
{
	void __iomem *memory = ioremap_wc(mdev->bar_addr + offset, size);

	if (!memory)
		return -ENOMEM;
	/* memset_io may write single bytes, which device memory does not take. */
	for (u64 done = 0; done < size; done += sizeof(u64))
		writeq_relaxed(0, memory + done);
	/* The zeros must have left before anyone else can write there. */
	wmb();
	readl(memory);
	iounmap(memory);
	return 0;
}

int pmlx_frag_buf_alloc(struct mlx5_core_dev *mdev, size_t size, struct pmlx_frag_buf **result)
{
	size_t npages = DIV_ROUND_UP(size, PAGE_SIZE);
	struct frag_buf *own __free(kvfree) = kvzalloc(struct_size(own, frags, npages), GFP_KERNEL);
	int err;

	if (!own)
		return -ENOMEM;
	err = mlx5_frag_buf_alloc_node(mdev, size, &own->buf, mdev->priv.numa_node);
	if (err)
		return err;
	own->mdev = mdev;
	for (size_t i = 0; i < npages; i++) {
		own->frags[i].buf = own->buf.frags[i].buf;
		own->frags[i].dma = own->buf.frags[i].map;
	}
	own->visible.frags = own->frags;
	own->visible.npages = npages;
	own->visible.page_shift = own->buf.page_shift;
	*result = &no_free_ptr(own)->visible;
	return 0;
}

void pmlx_frag_buf_free(struct pmlx_frag_buf *visible)
{
	struct frag_buf *own = container_of(visible, struct frag_buf, visible);

	mlx5_frag_buf_free(own->mdev, &own->buf);
	kvfree(own);
}

int pmlx_db_record_alloc(struct mlx5_core_dev *mdev, struct pmlx_db_record **result)
{
	struct db_record *own __free(kfree) = kzalloc(sizeof(*own), GFP_KERNEL);
	int err;

	if (!own)
		return -ENOMEM;
	err = mlx5_db_alloc(mdev, &own->db);
	if (err)
		return err;
	own->mdev = mdev;
	own->visible.db = (__force u32 *)own->db.db;
	own->visible.dma = own->db.dma;
	*result = &no_free_ptr(own)->visible;
	return 0;
}

void pmlx_db_record_free(struct pmlx_db_record *visible)
{
	struct db_record *own = container_of(visible, struct db_record, visible);

	mlx5_db_free(own->mdev, &own->db);
	kfree(own);
}

int pmlx_bfreg_alloc(struct mlx5_core_dev *mdev, bool fast_path, struct pmlx_bfreg **result)
{
	struct bfreg *own __free(kfree) = kzalloc(sizeof(*own), GFP_KERNEL);
	int err;

	if (!own)
		return -ENOMEM;
	err = mlx5_alloc_bfreg(mdev, &own->bfreg, false, fast_path);
	if (err)
		return err;
	own->mdev = mdev;
	own->visible.uar_index = own->bfreg.index;
	*result = &no_free_ptr(own)->visible;
	return 0;
}

void pmlx_bfreg_free(struct pmlx_bfreg *visible)
{
	struct bfreg *own = container_of(visible, struct bfreg, visible);

	mlx5_free_bfreg(own->mdev, &own->bfreg);
	kfree(own);
}

void pmlx_ring_doorbell(struct pmlx_bfreg *visible, u32 offset, const void *ctrl)
{
	struct bfreg *own = container_of(visible, struct bfreg, visible);

	/* The adapter must find the WQE and the doorbell record when it hears the doorbell. */
	wmb();
	mlx5_write64((__be32 *)ctrl, own->bfreg.map + offset);
}
