/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The verbs, between the shim and C++. A function that returns int gives 0 or a negative error.
 * `udata` is NULL when the kernel asks.
 *
 * Firmware may refuse a destroy. If it `may_fail`, the object then stays and the error is returned.
 * Otherwise the object goes all the same, and its memory is put in quarantine.
 */
#ifndef PLANAR_MLX5_API_VERBS_H
#define PLANAR_MLX5_API_VERBS_H

#include <planar/registration.h>

#include "attrs.h"

PLANAR_C_BEGIN

struct ib_ah;
struct ib_mr;
struct ib_recv_wr;
struct ib_send_wr;
struct ib_wc;
struct mlx5_ib_alloc_ucontext_resp;
struct pmlx_dm;
struct pmlx_flow;
struct pmlx_qp;
struct pmlx_wq;

/* Defined in shim/. They serve any context, except that an event's handler may sleep. */
struct pmlx_ah pmlx_unpack_ah(const struct ib_ah *ah);
struct pmlx_mapped_mr pmlx_unpack_mr(const struct ib_mr *mr);
/* Returns 0 for a P_Key that the QP's port lacks. */
u16 pmlx_find_pkey_index(struct ib_qp *ibqp, u16 pkey);
/* Returns where the next specification is. */
const void *pmlx_unpack_flow_spec(const void *at, struct pmlx_flow_spec *spec);
void pmlx_dispatch_qp_event(struct ib_qp *ibqp, u32 event);
void pmlx_dispatch_srq_event(struct ib_srq *ibsrq, u32 event);
void pmlx_dispatch_wq_event(struct ib_wq *ibwq, u32 event);
/* `wqs` is ib_core's array. */
struct pmlx_wq *pmlx_unpack_wq(const void *wqs, u32 index);
/* It reads the table of the QP's port, and may sleep. */
int pmlx_query_pkey(struct ib_qp *ibqp, u16 index, u16 *pkey);

/* Defined in verbs.cpp. */
int pmlx_query_device(struct planar_provider *provider, const struct pmlx_udata *udata);

/* A firmware command that a process sends through DEVX's method, without a DEVX context. */
int pmlx_devx_other(struct planar_provider *provider, const void *in, size_t inlen, void *out,
		    size_t outlen);

int pmlx_alloc_ucontext(struct planar_provider *provider, const struct pmlx_udata *udata,
			struct pmlx_ucontext **ucontext);
void pmlx_query_ucontext(struct pmlx_ucontext *ucontext, size_t outlen,
			 struct mlx5_ib_alloc_ucontext_resp *resp);
int pmlx_mmap(struct pmlx_ucontext *ucontext, const struct pmlx_mmap_request *request,
	      struct pmlx_mmap_target *target);
int pmlx_alloc_uar(struct pmlx_ucontext *ucontext, u32 type, struct pmlx_uar_entry *entry);
void pmlx_free_uar(struct pmlx_ucontext *ucontext, struct pmlx_uar *uar);
void pmlx_dealloc_ucontext(struct pmlx_ucontext *ucontext);

int pmlx_alloc_pd(struct planar_provider *provider, const struct pmlx_udata *udata,
		  struct pmlx_pd **pd);
u32 pmlx_pdn(struct pmlx_pd *pd);
int pmlx_dealloc_pd(struct pmlx_pd *pd, bool may_fail);
int pmlx_alloc_xrcd(struct planar_provider *provider, struct pmlx_xrcd **xrcd);
int pmlx_dealloc_xrcd(struct pmlx_xrcd *xrcd, bool may_fail);

int pmlx_get_dma_mr(struct planar_provider *provider, struct pmlx_pd *pd, u32 access,
		    struct pmlx_mkey **mkey);
int pmlx_alloc_mr(struct planar_provider *provider, struct pmlx_pd *pd, u32 mr_type,
		  u32 max_num_sg, struct pmlx_mkey **mkey);
int pmlx_alloc_mw(struct planar_provider *provider, struct pmlx_pd *pd, u32 mw_type,
		  const struct pmlx_udata *udata, struct pmlx_mkey **mkey);
int pmlx_reg_user_mr(struct planar_provider *provider, struct pmlx_pd *pd, struct pmlx_range range,
		     u32 access, const struct pmlx_udata *udata, struct pmlx_mkey **mkey);
int pmlx_reg_dmabuf_mr(struct planar_provider *provider, struct pmlx_pd *pd, int fd,
		       struct pmlx_range range, u32 access, const struct pmlx_udata *udata,
		       struct pmlx_mkey **mkey);
int pmlx_reg_dm_mr(struct planar_provider *provider, struct pmlx_pd *pd, struct pmlx_dm *dm,
		   struct pmlx_range range, u32 access, struct pmlx_mkey **mkey);
int pmlx_advise_mr(struct planar_provider *provider, struct pmlx_pd *pd,
		   const struct pmlx_advice *advice);
/* `*replacement` is NULL if the mkey was changed in place. */
int pmlx_rereg_user_mr(struct planar_provider *provider, struct pmlx_pd *pd, struct pmlx_mkey *mkey,
		       const struct pmlx_rereg_attr *attr, const struct pmlx_udata *udata,
		       struct pmlx_mkey **replacement);
/* This serves windows too. */
int pmlx_dereg_mr(struct planar_provider *provider, struct pmlx_mkey *mkey, bool may_fail);
/* Returns the lkey, which is also the rkey. */
u32 pmlx_mkey_key(struct pmlx_mkey *mkey);
struct pmlx_range pmlx_mkey_range(struct pmlx_mkey *mkey);
void pmlx_mkey_begin_pages(struct pmlx_mkey *mkey);
int pmlx_mkey_set_page(struct pmlx_mkey *mkey, u64 dma);
int pmlx_mkey_set_klm(struct pmlx_mkey *mkey, u64 dma, u32 length, u32 lkey);
void pmlx_mkey_end_pages(struct pmlx_mkey *mkey);

int pmlx_alloc_dm(struct planar_provider *provider, u32 type, u64 length, u32 log_alignment,
		  struct pmlx_dm **dm);
struct pmlx_dm_place pmlx_get_dm_place(struct pmlx_dm *dm);
void pmlx_free_dm(struct pmlx_dm *dm);

int pmlx_create_ah(struct planar_provider *provider, const struct pmlx_ah_attr *attr,
		   const struct pmlx_udata *udata, struct mlx5_av *av);
int pmlx_set_roce_gid(struct planar_provider *provider, u32 index,
		      const struct pmlx_gid_attr *attr);

int pmlx_create_flow(struct planar_provider *provider, struct pmlx_qp *qp,
		     const struct pmlx_flow_attr *attr, const struct pmlx_udata *udata,
		     struct pmlx_flow **flow);
int pmlx_create_matcher(const struct pmlx_matcher_attr *attr, struct pmlx_flow_matcher **matcher);
void pmlx_destroy_matcher(struct pmlx_flow_matcher *matcher);
int pmlx_create_matched_flow(struct planar_provider *provider,
			     const struct pmlx_matched_flow_attr *attr, struct pmlx_flow **flow);
void pmlx_destroy_flow(struct pmlx_flow *flow);

int pmlx_create_counters(struct pmlx_counters **counters);
int pmlx_read_counters(struct pmlx_counters *counters, u64 *values, u32 count);
void pmlx_destroy_counters(struct pmlx_counters *counters);

int pmlx_create_wq(struct planar_provider *provider, const struct pmlx_wq_init_attr *attr,
		   struct pmlx_wq **wq);
u32 pmlx_wq_num(struct pmlx_wq *wq);
int pmlx_modify_wq(struct pmlx_wq *wq, const struct pmlx_wq_attr *attr);
int pmlx_destroy_wq(struct pmlx_wq *wq, bool may_fail);

int pmlx_create_rqt(struct planar_provider *provider, u32 log_size, const void *wqs,
		    const struct pmlx_udata *udata, struct pmlx_rqt **rqt);
u32 pmlx_rqtn(struct pmlx_rqt *rqt);
int pmlx_destroy_rqt(struct pmlx_rqt *rqt, bool may_fail);

int pmlx_create_cq(struct planar_provider *provider, const struct pmlx_cq_init_attr *attr,
		   struct pmlx_cq **cq);
u32 pmlx_cq_cqe(struct pmlx_cq *cq);
int pmlx_resize_cq(struct pmlx_cq *cq, u32 cqe, const struct pmlx_udata *udata);
int pmlx_modify_cq(struct pmlx_cq *cq, u16 cq_count, u16 cq_period);
u32 pmlx_poll_cq(struct pmlx_cq *cq, u32 num_entries, struct ib_wc *wc);
void pmlx_req_notify_cq(struct pmlx_cq *cq, u32 flags);
void pmlx_pre_destroy_cq(struct pmlx_cq *cq);
int pmlx_destroy_cq(struct pmlx_cq *cq, bool may_fail);

int pmlx_create_srq(struct planar_provider *provider, const struct pmlx_srq_init_attr *attr,
		    struct pmlx_srq **srq);
struct pmlx_srq_info pmlx_get_srq_info(struct pmlx_srq *srq);
int pmlx_modify_srq(struct pmlx_srq *srq, u32 mask, u32 srq_limit, const struct pmlx_udata *udata);
int pmlx_query_srq_limit(struct pmlx_srq *srq, u32 *srq_limit);
int pmlx_destroy_srq(struct pmlx_srq *srq, bool may_fail);

int pmlx_create_qp(struct planar_provider *provider, const struct pmlx_qp_init_attr *attr,
		   struct pmlx_qp **qp);
struct pmlx_qp_info pmlx_get_qp_info(struct pmlx_qp *qp);
/* Returns what a QP of type IB_QPT_DRIVER is, and NULL for any other. */
const char *pmlx_qp_subtype(struct pmlx_qp *qp);
int pmlx_modify_qp(struct pmlx_qp *qp, const struct pmlx_qp_attr *attr);
int pmlx_query_qp(struct pmlx_qp *qp, struct pmlx_qp_attr *attr);
int pmlx_attach_mcast(struct pmlx_qp *qp, const struct planar_gid *mgid);
int pmlx_detach_mcast(struct pmlx_qp *qp, const struct planar_gid *mgid);
int pmlx_destroy_qp(struct pmlx_qp *qp, bool may_fail);

/* If `*id` is 0, it makes a counter first. */
int pmlx_counter_bind_qp(struct planar_provider *provider, struct pmlx_qp *qp, u32 *id);
void pmlx_counter_unbind_qp(struct pmlx_qp *qp);
void pmlx_counter_dealloc(struct planar_provider *provider, u32 id);
/* A counter has so many values, which are the first of those in hw_counters/. */
u32 pmlx_num_q_counters(struct planar_provider *provider);
int pmlx_counter_query(struct planar_provider *provider, u32 id, u64 *values);

/* Callers read `*bad_wr` after a success too, so only a failure writes it. */
int pmlx_post_send(struct pmlx_qp *qp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr);
int pmlx_post_recv(struct pmlx_qp *qp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr);
int pmlx_post_srq_recv(struct pmlx_srq *srq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr);

PLANAR_C_END

#endif
