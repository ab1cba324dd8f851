/* SPDX-License-Identifier: GPL-2.0 */
/* The life of a binding, which is one mlx5 function in our hands, and its events. */
#ifndef PLANAR_MLX5_API_BINDING_H
#define PLANAR_MLX5_API_BINDING_H

#include <planar/registration.h>

#include "eswitch.h"

PLANAR_C_BEGIN

struct mlx5_core_dev;
struct pmlx_binding;
struct pmlx_notifier;
struct pmlx_quarantined;

/* These are as in struct planar_registration. */
struct pmlx_device_ops {
	const struct ib_device_ops *const *verbs;
	const struct uapi_definition *user_methods;
};

struct pmlx_vf_stats {
	u64 rx_packets, tx_packets, rx_bytes, tx_bytes, multicast;
};

/* Defined in binding.cpp. */
int pmlx_selects(const char *list, const char *name, bool *is_selected);
int pmlx_bind(struct mlx5_core_dev *mdev, const struct pmlx_device_ops *ops,
	      struct pmlx_binding **binding);
/* In switchdev mode, the binding comes and goes with the uplink's representor. */
void pmlx_rep_load(struct mlx5_eswitch_rep *rep, const struct pmlx_device_ops *ops,
		   struct pmlx_binding **binding);
void pmlx_rep_unload(struct mlx5_eswitch_rep *rep, struct pmlx_binding **binding);
void pmlx_expect_return(struct pmlx_binding *binding);
void pmlx_unbind(struct pmlx_binding *binding);
struct mlx5_core_dev *pmlx_mdev_of(struct planar_provider *provider);
u64 pmlx_reg_pages(struct planar_provider *provider);
u64 pmlx_quarantined_pages(struct planar_provider *provider);

int pmlx_get_vf_link_state(struct planar_provider *provider, u32 port_num, u32 vf, u32 *state);
int pmlx_set_vf_link_state(struct planar_provider *provider, u32 port_num, u32 vf, u32 state);
int pmlx_get_vf_guids(struct planar_provider *provider, u32 vf, struct pmlx_vf_settings *settings);
int pmlx_set_vf_guid(struct planar_provider *provider, u32 port_num, u32 vf, u32 type, u64 guid);
int pmlx_get_vf_stats(struct planar_provider *provider, u32 port_num, u32 vf,
		      struct pmlx_vf_stats *stats);

/* The notifier calls the first four from any context, and the last from its one worker. */
void pmlx_port_change_event(struct planar_provider *provider, u32 port_num, u8 sub_type);
void pmlx_sys_error_event(struct planar_provider *provider);
bool pmlx_is_queue_event(u64 type);
/* Returns whether the worker has something to deliver. */
bool pmlx_queue_event(struct planar_provider *provider, u8 type, u8 queue_type, u32 number);
void pmlx_deliver_queue_events(struct planar_provider *provider);

/* Nothing can keep this memory any longer. `is_reset` says that firmware has let go of it. */
void pmlx_quarantine_give_up(struct pmlx_quarantined *memory, const struct device *log,
			     bool is_reset);

/* Defined in shim/events.c. Unregistering waits for every call that the notifier makes. */
int pmlx_notifier_register(struct mlx5_core_dev *mdev, struct planar_provider *provider,
			   struct pmlx_notifier **notifier);
void pmlx_notifier_unregister(struct pmlx_notifier *notifier);

/* Defined in shim/quarantine.c. They keep a function's quarantine from one binding to the next. */
int pmlx_quarantine_save(struct mlx5_core_dev *mdev, struct pmlx_quarantined *memory);
struct pmlx_quarantined *pmlx_quarantine_restore(struct mlx5_core_dev *mdev);

PLANAR_C_END

#endif
