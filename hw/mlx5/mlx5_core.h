/* SPDX-License-Identifier: GPL-2.0 */
/* What C++ needs of mlx5_core. The shim supplies it; KUnit links a fake in its place. */
#ifndef PLANAR_MLX5_CORE_H
#define PLANAR_MLX5_CORE_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct device;
struct mlx5_core_dev;
struct net;

struct pmlx_function_facts {
	struct device *device, *dma_device;	/* they differ for a subfunction */
	struct net *net;
	const void *capabilities;	/* cmd_hca_cap */
	const void *capabilities2;	/* cmd_hca_cap_2 */
	const void *atomics;		/* atomic_caps */
	const void *offloads;		/* per_protocol_networking_offload_caps */
	const void *roce;		/* roce_cap */
	const void *flow_tables;	/* flow_table_nic_cap */
	u16 firmware_major, firmware_minor, firmware_patch;
	u16 pci_device;
	u8 pci_revision;
	u32 completion_vectors;
	u32 cq_uar;
	u32 cache_line, page_shift;	/* the host's */
	bool has_clock_info;
	bool is_virtual;
	bool has_roce;			/* as devlink has it */
	bool can_bond;
	u8 bond_ports;			/* 0 outside a bond */
};

struct pmlx_function_facts pmlx_describe(struct mlx5_core_dev *function);
/* Any context. mlx5_core has found the firmware dead, or the slot cut off. */
bool pmlx_is_down(struct mlx5_core_dev *function);
/* It grows with each reset. */
u64 pmlx_count_starts(struct mlx5_core_dev *function);
/* Whether BlueFlame works on this host. The first call tests it, and sleeps. */
bool pmlx_combines_writes(struct mlx5_core_dev *function);

/* Sleeps. mlx5_core logs the opcode and syndrome of a command that fails. */
int pmlx_execute(struct mlx5_core_dev *function, void *in, size_t in_size, void *out,
		 size_t out_size);

/* Zeroed memory that the adapter can reach, in pages. */
struct pmlx_page {
	void *memory;
	u64 address;
};

struct pmlx_buffer {
	const struct pmlx_page *pages;
	u32 page_count;
	u32 page_shift;
};

int pmlx_buffer_allocate(struct mlx5_core_dev *function, size_t size, struct pmlx_buffer **buffer);
void pmlx_buffer_free(struct pmlx_buffer *buffer);

/* A doorbell record: two big-endian counters, which start at 0. */
struct pmlx_record {
	u32 *counters;
	u64 address;
};

int pmlx_record_allocate(struct mlx5_core_dev *function, struct pmlx_record **record);
void pmlx_record_free(struct pmlx_record *record);

struct pmlx_doorbell {
	u32 uar;
};

int pmlx_doorbell_allocate(struct mlx5_core_dev *function, struct pmlx_doorbell **doorbell);
void pmlx_doorbell_free(struct pmlx_doorbell *doorbell);
/* Writes the eight bytes at `control`, after all earlier writes to memory. */
void pmlx_doorbell_ring(struct pmlx_doorbell *doorbell, u32 offset, const void *control);

/*
 * mlx5_core makes CQs itself, so that it can route their interrupts to `consumer`. `counters` is
 * the doorbell record of a CQ that the kernel polls.
 */
struct pmlx_core_cq {
	u32 number;
};

int pmlx_event_queue_of(struct mlx5_core_dev *function, u32 vector, u32 *number);
int pmlx_core_cq_create(struct mlx5_core_dev *function, void *in, size_t in_size,
			u32 *counters, void *consumer, struct pmlx_core_cq **cq);
int pmlx_core_cq_destroy(struct pmlx_core_cq *cq);
void pmlx_core_cq_arm(struct pmlx_core_cq *cq, bool solicited_only, u32 consumed);
/* Any context. A worker soon tells the consumer, as an interrupt would. */
void pmlx_core_cq_wake(struct pmlx_core_cq *cq);

/* Until it is stopped, it tells of ports from interrupts, and of queues from one worker. */
struct pmlx_listener;
struct planar_provider;

int pmlx_listen(struct mlx5_core_dev *function, struct planar_provider *provider,
		struct pmlx_listener **listener);
void pmlx_stop_listening(struct pmlx_listener *listener);
void pmlx_port_changed(struct planar_provider *provider, u8 port, u8 subtype);
void pmlx_firmware_died(struct planar_provider *provider);
bool pmlx_is_queue_event(u64 type);
/* Returns whether the worker has something to deliver. */
bool pmlx_note_queue_event(struct planar_provider *provider, u8 type, u8 kind, u32 number);
void pmlx_deliver_queue_events(struct planar_provider *provider);

/* The shim keeps a function's list from an unbind to the next bind, or else calls the last. */
struct pmlx_quarantined;

int pmlx_quarantine_keep(struct mlx5_core_dev *function, struct pmlx_quarantined *list);
struct pmlx_quarantined *pmlx_quarantine_resume(struct mlx5_core_dev *function);
void pmlx_quarantine_give_up(struct pmlx_quarantined *list, const struct device *log,
			     bool is_reset);

PLANAR_C_END

#endif
