// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's services, for C++. Each object wraps the part of it that C++ may see. */
#include <linux/mlx5/driver.h>
#include <linux/mlx5/doorbell.h>

#include "../mlx5_core.h"

struct buffer {
	struct pmlx_buffer visible;
	struct mlx5_core_dev *function;
	struct mlx5_frag_buf fragments;
	struct pmlx_page pages[];
};

struct record {
	struct pmlx_record visible;
	struct mlx5_core_dev *function;
	struct mlx5_db db;
};

struct doorbell {
	struct pmlx_doorbell visible;
	struct mlx5_core_dev *function;
	struct mlx5_sq_bfreg bfreg;
};

struct pmlx_function_facts pmlx_describe(struct mlx5_core_dev *function)
{
	return (struct pmlx_function_facts){
		.device = function->device,
		.dma_device = &function->pdev->dev,
		.net = devlink_net(priv_to_devlink(function)),
		.capabilities = function->caps.hca[MLX5_CAP_GENERAL]->cur,
		.capabilities2 = function->caps.hca[MLX5_CAP_GENERAL_2]->cur,
		.atomics = function->caps.hca[MLX5_CAP_ATOMIC]->cur,
		.offloads = function->caps.hca[MLX5_CAP_ETHERNET_OFFLOADS]->cur,
		.roce = function->caps.hca[MLX5_CAP_ROCE]->cur,
		.flow_tables = function->caps.hca[MLX5_CAP_FLOW_TABLE]->cur,
		.firmware_major = fw_rev_maj(function),
		.firmware_minor = fw_rev_min(function),
		.firmware_patch = fw_rev_sub(function),
		.pci_device = function->pdev->device,
		.pci_revision = function->pdev->revision,
		.completion_vectors = mlx5_comp_vectors_max(function),
		.cq_uar = function->priv.bfreg.up->index,
		.cache_line = cache_line_size(),
		.page_shift = PAGE_SHIFT,
		.has_clock_info = function->clock_info,
		.is_virtual = !mlx5_core_is_pf(function),
		.has_roce = mlx5_get_roce_state(function),
		.can_bond = mlx5_lag_is_lacp_owner(function),
		.bond_ports = mlx5_lag_is_roce(function) ? mlx5_lag_get_num_ports(function) : 0,
	};
}

bool pmlx_is_down(struct mlx5_core_dev *function)
{
	return READ_ONCE(function->state) == MLX5_DEVICE_STATE_INTERNAL_ERROR ||
	       pci_channel_offline(function->pdev);
}

/* mlx5_core tells nobody of a reset, but counts each command. Debugfs can only lower the count. */
u64 pmlx_count_starts(struct mlx5_core_dev *function)
{
	struct mlx5_cmd_stats *stats = xa_load(&function->cmd.stats, MLX5_CMD_OP_INIT_HCA);

	return stats ? READ_ONCE(stats->n) : 0;
}

bool pmlx_combines_writes(struct mlx5_core_dev *function)
{
	return mlx5_wc_support_get(function);
}

int pmlx_execute(struct mlx5_core_dev *function, void *in, size_t in_size, void *out,
		 size_t out_size)
{
	return mlx5_cmd_exec(function, in, in_size, out, out_size);
}

int pmlx_buffer_allocate(struct mlx5_core_dev *function, size_t size, struct pmlx_buffer **result)
{
	size_t count = DIV_ROUND_UP(size, PAGE_SIZE);
	struct buffer *buffer __free(kvfree) = kvzalloc(struct_size(buffer, pages, count),
							GFP_KERNEL);
	int err;

	if (!buffer)
		return -ENOMEM;
	err = mlx5_frag_buf_alloc_node(function, size, &buffer->fragments,
				       function->priv.numa_node);
	if (err)
		return err;
	buffer->function = function;
	for (size_t i = 0; i < count; i++) {
		buffer->pages[i].memory = buffer->fragments.frags[i].buf;
		buffer->pages[i].address = buffer->fragments.frags[i].map;
	}
	buffer->visible.pages = buffer->pages;
	buffer->visible.page_count = count;
	buffer->visible.page_shift = buffer->fragments.page_shift;
	*result = &no_free_ptr(buffer)->visible;
	return 0;
}

void pmlx_buffer_free(struct pmlx_buffer *visible)
{
	struct buffer *buffer = container_of(visible, struct buffer, visible);

	mlx5_frag_buf_free(buffer->function, &buffer->fragments);
	kvfree(buffer);
}

int pmlx_record_allocate(struct mlx5_core_dev *function, struct pmlx_record **result)
{
	struct record *record __free(kfree) = kzalloc(sizeof(*record), GFP_KERNEL);
	int err;

	if (!record)
		return -ENOMEM;
	err = mlx5_db_alloc(function, &record->db);
	if (err)
		return err;
	record->function = function;
	record->visible.counters = (__force u32 *)record->db.db;
	record->visible.address = record->db.dma;
	*result = &no_free_ptr(record)->visible;
	return 0;
}

void pmlx_record_free(struct pmlx_record *visible)
{
	struct record *record = container_of(visible, struct record, visible);

	mlx5_db_free(record->function, &record->db);
	kfree(record);
}

int pmlx_doorbell_allocate(struct mlx5_core_dev *function, struct pmlx_doorbell **result)
{
	struct doorbell *doorbell __free(kfree) = kzalloc(sizeof(*doorbell), GFP_KERNEL);
	int err;

	if (!doorbell)
		return -ENOMEM;
	err = mlx5_alloc_bfreg(function, &doorbell->bfreg, false, false);
	if (err)
		return err;
	doorbell->function = function;
	doorbell->visible.uar = doorbell->bfreg.index;
	*result = &no_free_ptr(doorbell)->visible;
	return 0;
}

void pmlx_doorbell_free(struct pmlx_doorbell *visible)
{
	struct doorbell *doorbell = container_of(visible, struct doorbell, visible);

	mlx5_free_bfreg(doorbell->function, &doorbell->bfreg);
	kfree(doorbell);
}

void pmlx_doorbell_ring(struct pmlx_doorbell *visible, u32 offset, const void *control)
{
	struct doorbell *doorbell = container_of(visible, struct doorbell, visible);

	/* The adapter must find the request and its record when it hears the bell. */
	wmb();
	mlx5_write64((__be32 *)control, doorbell->bfreg.map + offset);
}
