/* SPDX-License-Identifier: GPL-2.0 */
/* The verbs, between the shim and C++. Functions that return int give 0 or a negative error. */
#ifndef PLANAR_MLX5_VERBS_H
#define PLANAR_MLX5_VERBS_H

#include <planar/registration.h>

#include "abi.h"
#include "user.h"
#include "verb_arguments.h"

PLANAR_C_BEGIN

struct mlx5_core_dev;
struct pmlx_binding;
struct pmlx_flow;

/* shim/ */
struct pmlx_work pmlx_unpack_send(const void *request, bool is_datagram);
struct pmlx_work pmlx_unpack_receive(const void *request);
void pmlx_pack_completion(void *array, u32 index, const struct pmlx_completion *completion);
/* Returns the next. */
const void *pmlx_unpack_flow_spec(const void *at, struct pmlx_flow_spec *spec);
void pmlx_report_qp_event(void *owner, enum pmlx_event event);
void pmlx_report_srq_event(void *owner, enum pmlx_event event);

/*
 * entry_points.cpp. `user` is NULL when the kernel asks. If firmware refuses a destroy that
 * `may_fail`, the object stays. Otherwise it goes, and its memory is put in quarantine.
 */
int pmlx_selects(const char *list, const char *pci_address, bool *is_selected);
int pmlx_bind(struct mlx5_core_dev *function, const struct ib_device_ops *const *verbs,
	      const struct uapi_definition *user_methods, struct pmlx_binding **binding);
void pmlx_expect_return(struct pmlx_binding *binding);
void pmlx_unbind(struct pmlx_binding *binding);
struct mlx5_core_dev *pmlx_function_of(struct planar_provider *provider);
u64 pmlx_registered_pages(struct planar_provider *provider);
u64 pmlx_quarantined_pages(struct planar_provider *provider);
int pmlx_query_device(const struct pmlx_user *user);

int pmlx_context_create(struct planar_provider *provider, const struct pmlx_user *user,
			struct pmlx_context **context);
struct pmlx_abi_context_reply pmlx_context_describe(const struct pmlx_context *context,
						    size_t room);
int pmlx_context_mapping(const struct pmlx_context *context, const struct pmlx_mapping_wish *wish,
			 struct pmlx_mapping *mapping);
int pmlx_context_add_page(struct pmlx_context *context, u32 type, struct pmlx_page_facts *page);
void pmlx_context_remove_page(struct pmlx_context *context, struct pmlx_user_page *page);
void pmlx_context_destroy(struct pmlx_context *context);

int pmlx_pd_create(struct planar_provider *provider, const struct pmlx_user *user,
		   struct pmlx_pd **pd);
u32 pmlx_pd_number(const struct pmlx_pd *pd);
int pmlx_pd_destroy(struct pmlx_pd *pd, bool may_fail);
int pmlx_xrcd_create(struct planar_provider *provider, struct pmlx_xrcd **xrcd);
int pmlx_xrcd_destroy(struct pmlx_xrcd *xrcd, bool may_fail);

int pmlx_key_create_physical(struct planar_provider *provider, struct pmlx_pd *pd, u32 access,
			     struct pmlx_key **key);
int pmlx_key_create_fast(struct planar_provider *provider, struct pmlx_pd *pd, u32 kind,
			 u32 max_pages, struct pmlx_key **key);
int pmlx_key_create_window(struct planar_provider *provider, struct pmlx_pd *pd, bool is_type_2,
			   const struct pmlx_user *user, struct pmlx_key **key);
int pmlx_key_register(struct planar_provider *provider, struct pmlx_pd *pd, struct pmlx_span span,
		      u32 access, const struct pmlx_user *user, struct pmlx_key **key);
/* `*replacement` is NULL if the key was changed where it stands. */
int pmlx_key_reregister(struct planar_provider *provider, struct pmlx_pd *pd, struct pmlx_key *key,
			const struct pmlx_region_change *change, const struct pmlx_user *user,
			struct pmlx_key **replacement);
u32 pmlx_key_value(const struct pmlx_key *key);
struct pmlx_span pmlx_key_span(const struct pmlx_key *key);
void pmlx_key_clear_pages(struct pmlx_key *key);
int pmlx_key_add_page(struct pmlx_key *key, u64 address);
int pmlx_key_deregister(struct planar_provider *provider, struct pmlx_key *key, bool may_fail);
void pmlx_key_destroy(struct pmlx_key *key);

int pmlx_address_encode(struct planar_provider *provider, const struct pmlx_destination *to,
			const struct pmlx_user *user, struct pmlx_address *address);
int pmlx_roce_address_set(struct planar_provider *provider, u32 index,
			  const struct pmlx_roce_address *address);

int pmlx_flow_create(struct planar_provider *provider, const struct pmlx_qp *qp,
		     const struct pmlx_flow_request *request, const struct pmlx_user *user,
		     struct pmlx_flow **flow);
void pmlx_flow_destroy(struct pmlx_flow *flow);

int pmlx_cq_create(struct planar_provider *provider, const struct pmlx_cq_request *request,
		   struct pmlx_cq **cq);
u32 pmlx_cq_capacity(const struct pmlx_cq *cq);
int pmlx_cq_resize(struct pmlx_cq *cq, u32 entries, const struct pmlx_user *user);
u32 pmlx_cq_poll(struct pmlx_cq *cq, u32 most, void *array);
void pmlx_cq_arm(struct pmlx_cq *cq, bool solicited_only);
void pmlx_cq_silence(struct pmlx_cq *cq);
int pmlx_cq_destroy(struct pmlx_cq *cq, bool may_fail);

int pmlx_srq_create(struct planar_provider *provider, const struct pmlx_srq_request *request,
		    struct pmlx_srq **srq);
struct pmlx_srq_facts pmlx_srq_describe(const struct pmlx_srq *srq);
int pmlx_srq_modify(struct pmlx_srq *srq, u32 mask, u32 limit, const struct pmlx_user *user);
int pmlx_srq_limit(const struct pmlx_srq *srq, u32 *limit);
int pmlx_srq_destroy(struct pmlx_srq *srq, bool may_fail);

int pmlx_qp_create(struct planar_provider *provider, const struct pmlx_qp_request *request,
		   struct pmlx_qp **qp);
struct pmlx_qp_facts pmlx_qp_describe(struct pmlx_qp *qp);
int pmlx_qp_modify(struct pmlx_qp *qp, const struct pmlx_qp_change *change,
		   const struct pmlx_user *user);
int pmlx_qp_query(struct pmlx_qp *qp, struct pmlx_qp_change *now);
int pmlx_qp_set_membership(struct pmlx_qp *qp, const struct planar_gid *group, bool is_member);
int pmlx_qp_destroy(struct pmlx_qp *qp, bool may_fail);

/* On failure `*chain` is the request that was refused; those before it are posted. */
int pmlx_qp_post_send(struct pmlx_qp *qp, const void **chain);
int pmlx_qp_post_receive(struct pmlx_qp *qp, const void **chain);
int pmlx_srq_post(struct pmlx_srq *srq, const void **chain);

PLANAR_C_END

#endif
