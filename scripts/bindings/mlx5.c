// SPDX-License-Identifier: GPL-2.0
/* What C++ gets of mlx5's headers, as <mlx5_bindings.h>. It has all of mlx5_ifc.h besides. */
#include <linux/mlx5/cq.h>
#include <linux/mlx5/driver.h>
#include <linux/mlx5/fs.h>
#include <linux/mlx5/port.h>
#include <linux/mlx5/qp.h>
#include <linux/mlx5/vport.h>
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#include "bindings.h"

static void __used capabilities(void)
{
	CONSTANT(MLX5_POLICY_DOWN);
	CONSTANT(MLX5_POLICY_UP);
	CONSTANT(MLX5_POLICY_FOLLOW);
	CONSTANT(IFLA_VF_LINK_STATE_DISABLE);
	CONSTANT(IFLA_VF_LINK_STATE_ENABLE);
	CONSTANT(IFLA_VF_LINK_STATE_AUTO);
	CONSTANT(IFLA_VF_IB_NODE_GUID);
	CONSTANT(IFLA_VF_IB_PORT_GUID);
	CONSTANT(MLX5_ADAPTER_PAGE_SHIFT);
	CONSTANT(MLX5_ADAPTER_PAGE_SIZE);
	CONSTANT(MLX5_MIN_PKEY_TABLE_SIZE);
	CONSTANT(MLX5_MAX_LOG_PKEY_TABLE);
	CONSTANT(MLX5_ATOMIC_OPS_CMP_SWAP);
	CONSTANT(MLX5_ATOMIC_OPS_FETCH_ADD);
	CONSTANT(MLX5_ATOMIC_OPS_EXTENDED_CMP_SWAP);
	CONSTANT(MLX5_ATOMIC_OPS_EXTENDED_FETCH_ADD);
	CONSTANT(MLX5_CAP_INLINE_MODE_NOT_REQUIRED);
	CONSTANT(MLX5_BY_PASS_NUM_REGULAR_PRIOS);
	CONSTANT(MLX5_BY_PASS_NUM_PRIOS);
	CONSTANT(MLX5_IB_FLOW_TYPE_NORMAL);
	CONSTANT(MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_TX);
	CONSTANT(MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DEFAULT_MISS);
	CONSTANT(MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DROP);
	CONSTANT(MLX5_MATCH_OUTER_HEADERS);
	CONSTANT(MLX5_FLOW_NAMESPACE_BYPASS);
	CONSTANT(MLX5_FLOW_NAMESPACE_LEFTOVERS);
	CONSTANT(MLX5_FLOW_NAMESPACE_EGRESS);
	CONSTANT(MLX5_FLOW_NAMESPACE_SNIFFER_RX);
	CONSTANT(MLX5_FLOW_NAMESPACE_SNIFFER_TX);
	CONSTANT(MLX5_CAP_GENERAL);
	CONSTANT(MLX5_CAP_GENERAL_2);
	CONSTANT(MLX5_CAP_ETHERNET_OFFLOADS);
	CONSTANT(MLX5_CAP_ODP);
	CONSTANT(MLX5_CAP_ATOMIC);
	CONSTANT(MLX5_CAP_ROCE);
	CONSTANT(MLX5_CAP_QOS);
	CONSTANT(MLX5_CAP_DEV_MEM);

	CONSTANT(MLX5_ROCE_VERSION_2);
	CONSTANT(MLX5_ROCE_VERSION_1_CAP);
	CONSTANT(MLX5_ROCE_VERSION_2_CAP);
	CONSTANT(MLX5_ROCE_L3_TYPE_IPV4);
	CONSTANT(MLX5_ROCE_L3_TYPE_IPV6);
	CONSTANT(MLX5_ROCE_L3_TYPE_IPV4_CAP);
	CONSTANT(MLX5_ROCE_L3_TYPE_IPV6_CAP);
}

static void __used registers(void)
{
	CONSTANT(MLX5_REG_PCAP);
	CONSTANT(MLX5_REG_PMTU);
	CONSTANT(MLX5_REG_PTYS);
	CONSTANT(MLX5_REG_PPCNT);
	CONSTANT(MLX5_REG_PVLC);
	CONSTANT(MLX5_REG_NODE_DESC);
	CONSTANT(MLX5_PTYS_IB);
	CONSTANT(MLX5_PTYS_EN);
	CONSTANT(MLX5_RFC_2863_COUNTERS_GROUP);
	CONSTANT(MLX5_ETHERNET_EXTENDED_COUNTERS_GROUP);
	CONSTANT(MLX5_PHYSICAL_LAYER_COUNTERS_GROUP);
	CONSTANT(MLX5_INFINIBAND_PORT_COUNTERS_GROUP);
	CONSTANT(MLX5_INFINIBAND_EXTENDED_PORT_COUNTERS_GROUP);

	CONSTANT(MLX5E_1000BASE_CX_SGMII);
	CONSTANT(MLX5E_1000BASE_KX);
	CONSTANT(MLX5E_10GBASE_CX4);
	CONSTANT(MLX5E_10GBASE_KX4);
	CONSTANT(MLX5E_10GBASE_KR);
	CONSTANT(MLX5E_40GBASE_CR4);
	CONSTANT(MLX5E_40GBASE_KR4);
	CONSTANT(MLX5E_56GBASE_R4);
	CONSTANT(MLX5E_10GBASE_CR);
	CONSTANT(MLX5E_10GBASE_SR);
	CONSTANT(MLX5E_10GBASE_ER);
	CONSTANT(MLX5E_40GBASE_SR4);
	CONSTANT(MLX5E_40GBASE_LR4);
	CONSTANT(MLX5E_50GBASE_SR2);
	CONSTANT(MLX5E_100GBASE_CR4);
	CONSTANT(MLX5E_100GBASE_SR4);
	CONSTANT(MLX5E_100GBASE_KR4);
	CONSTANT(MLX5E_100GBASE_LR4);
	CONSTANT(MLX5E_100BASE_TX);
	CONSTANT(MLX5E_1000BASE_T);
	CONSTANT(MLX5E_10GBASE_T);
	CONSTANT(MLX5E_25GBASE_CR);
	CONSTANT(MLX5E_25GBASE_KR);
	CONSTANT(MLX5E_25GBASE_SR);
	CONSTANT(MLX5E_50GBASE_CR2);
	CONSTANT(MLX5E_50GBASE_KR2);

	CONSTANT(MLX5E_SGMII_100M);
	CONSTANT(MLX5E_1000BASE_X_SGMII);
	CONSTANT(MLX5E_5GBASE_R);
	CONSTANT(MLX5E_10GBASE_XFI_XAUI_1);
	CONSTANT(MLX5E_40GBASE_XLAUI_4_XLPPI_4);
	CONSTANT(MLX5E_25GAUI_1_25GBASE_CR_KR);
	CONSTANT(MLX5E_50GAUI_2_LAUI_2_50GBASE_CR2_KR2);
	CONSTANT(MLX5E_50GAUI_1_LAUI_1_50GBASE_CR_KR);
	CONSTANT(MLX5E_CAUI_4_100GBASE_CR4_KR4);
	CONSTANT(MLX5E_100GAUI_2_100GBASE_CR2_KR2);
	CONSTANT(MLX5E_100GAUI_1_100GBASE_CR_KR);
	CONSTANT(MLX5E_200GAUI_4_200GBASE_CR4_KR4);
	CONSTANT(MLX5E_200GAUI_2_200GBASE_CR2_KR2);
	CONSTANT(MLX5E_400GAUI_8_400GBASE_CR8);
	CONSTANT(MLX5E_400GAUI_4_400GBASE_CR4_KR4);
	CONSTANT(MLX5E_800GAUI_8_800GBASE_CR8_KR8);
}

static void __used events(void)
{
	CONSTANT(MLX5_PORT_CHANGE_SUBTYPE_DOWN);
	CONSTANT(MLX5_PORT_CHANGE_SUBTYPE_ACTIVE);
	CONSTANT(MLX5_PORT_CHANGE_SUBTYPE_INITIALIZED);
	CONSTANT(MLX5_PORT_CHANGE_SUBTYPE_LID);
	CONSTANT(MLX5_PORT_CHANGE_SUBTYPE_PKEY);
	CONSTANT(MLX5_PORT_CHANGE_SUBTYPE_GUID);
	CONSTANT(MLX5_PORT_CHANGE_SUBTYPE_CLIENT_REREG);

	CONSTANT(MLX5_EVENT_TYPE_COMM_EST);
	CONSTANT(MLX5_EVENT_TYPE_PATH_MIG);
	CONSTANT(MLX5_EVENT_TYPE_PATH_MIG_FAILED);
	CONSTANT(MLX5_EVENT_TYPE_SQ_DRAINED);
	CONSTANT(MLX5_EVENT_TYPE_DCT_DRAINED);
	CONSTANT(MLX5_EVENT_TYPE_WQ_CATAS_ERROR);
	CONSTANT(MLX5_EVENT_TYPE_WQ_INVAL_REQ_ERROR);
	CONSTANT(MLX5_EVENT_TYPE_WQ_ACCESS_ERROR);
	CONSTANT(MLX5_EVENT_TYPE_SRQ_CATAS_ERROR);
	CONSTANT(MLX5_EVENT_TYPE_SRQ_LAST_WQE);
	CONSTANT(MLX5_EVENT_TYPE_SRQ_RQ_LIMIT);
	CONSTANT(MLX5_EVENT_QUEUE_TYPE_QP);
	CONSTANT(MLX5_EVENT_QUEUE_TYPE_RQ);
	CONSTANT(MLX5_EVENT_QUEUE_TYPE_SQ);
	CONSTANT(MLX5_EVENT_QUEUE_TYPE_DCT);
}

static void __used queue_contexts(void)
{
	CONSTANT(MLX5_QP_STATE_RST);
	CONSTANT(MLX5_QP_STATE_INIT);
	CONSTANT(MLX5_QP_STATE_RTR);
	CONSTANT(MLX5_QP_STATE_RTS);
	CONSTANT(MLX5_QP_STATE_SQER);
	CONSTANT(MLX5_QP_STATE_SQD);
	CONSTANT(MLX5_QP_STATE_ERR);
	CONSTANT(MLX5_QP_STATE_SQ_DRAINING);
	CONSTANT(MLX5_QP_OPTPAR_RRE);
	CONSTANT(MLX5_QP_OPTPAR_ALT_ADDR_PATH);
	CONSTANT(MLX5_QP_OPTPAR_PM_STATE);
	CONSTANT(MLX5_QP_OPTPAR_RAE);
	CONSTANT(MLX5_QP_OPTPAR_RWE);
	CONSTANT(MLX5_QP_OPTPAR_PKEY_INDEX);
	CONSTANT(MLX5_QP_OPTPAR_Q_KEY);
	CONSTANT(MLX5_QP_OPTPAR_RNR_TIMEOUT);
	CONSTANT(MLX5_QP_OPTPAR_PRI_PORT);
	CONSTANT(MLX5_QP_OPTPAR_LAG_TX_AFF);
	CONSTANT(MLX5_QP_OPTPAR_COUNTER_SET_ID);

	CONSTANT(MLX5_NON_ZERO_RQ);
	CONSTANT(MLX5_SRQ_RQ);
	CONSTANT(MLX5_ZERO_LEN_RQ);
	CONSTANT(MLX5_ATOMIC_MODE_IB_COMP);
	CONSTANT(MLX5_ATOMIC_MODE_8B);
	CONSTANT(MLX5_ATOMIC_MODE_256B);
	CONSTANT(MLX5_RCV_DBR);
	CONSTANT(MLX5_SND_DBR);
	CONSTANT(MLX5_24BIT_MASK);
	CONSTANT(MLX5_MODIFY_CQ_MASK_LOG_SIZE);
	CONSTANT(MLX5_MODIFY_CQ_MASK_PG_OFFSET);
	CONSTANT(MLX5_MODIFY_CQ_MASK_PG_SIZE);
	CONSTANT(MLX5_CQ_MODIFY_PERIOD);
	CONSTANT(MLX5_CQ_MODIFY_COUNT);
	CONSTANT(CQE_STRIDE_64);
	CONSTANT(CQE_STRIDE_128);
	CONSTANT(CQE_STRIDE_128_PAD);
	CONSTANT(MLX5_CQE_FORMAT_CSUM);
	CONSTANT(MLX5_CQE_FORMAT_CSUM_STRIDX);
}

static void __used wqes(void)
{
	CONSTANT(MLX5_OPCODE_NOP);
	CONSTANT(MLX5_OPCODE_SEND_INVAL);
	CONSTANT(MLX5_OPCODE_RDMA_WRITE);
	CONSTANT(MLX5_OPCODE_RDMA_WRITE_IMM);
	CONSTANT(MLX5_OPCODE_SEND);
	CONSTANT(MLX5_OPCODE_SEND_IMM);
	CONSTANT(MLX5_OPCODE_RDMA_READ);
	CONSTANT(MLX5_OPCODE_ATOMIC_CS);
	CONSTANT(MLX5_OPCODE_ATOMIC_FA);
	CONSTANT(MLX5_OPCODE_UMR);
	CONSTANT(MLX5_FENCE_MODE_NONE);
	CONSTANT(MLX5_FENCE_MODE_INITIATOR_SMALL);
	CONSTANT(MLX5_FENCE_MODE_FENCE);
	CONSTANT(MLX5_FENCE_MODE_STRONG_ORDERING);
	CONSTANT(MLX5_FENCE_MODE_SMALL_AND_FENCE);

	CONSTANT(MLX5_WQE_CTRL_CQ_UPDATE);
	CONSTANT(MLX5_WQE_CTRL_SOLICITED);
	CONSTANT(MLX5_SEND_WQE_DS);
	CONSTANT(MLX5_SEND_WQE_BB);
	CONSTANT(MLX5_SEND_WQEBB_NUM_DS);
	CONSTANT(MLX5_INLINE_SEG);
	CONSTANT(MLX5_EXTENDED_UD_AV);
	BE32_CONSTANT(MLX5_TERMINATE_SCATTER_LIST_LKEY);

	STRUCT(mlx5_wqe_ctrl_seg);
	BIG_ENDIAN_MEMBER(mlx5_wqe_ctrl_seg, opmod_idx_opcode);
	BIG_ENDIAN_MEMBER(mlx5_wqe_ctrl_seg, qpn_ds);
	BIG_ENDIAN_MEMBER(mlx5_wqe_ctrl_seg, fm_ce_se);
	BIG_ENDIAN_MEMBER(mlx5_wqe_ctrl_seg, imm);
	PAD(mlx5_wqe_ctrl_seg);
	END();

	STRUCT(mlx5_wqe_data_seg);
	BIG_ENDIAN_MEMBER(mlx5_wqe_data_seg, byte_count);
	BIG_ENDIAN_MEMBER(mlx5_wqe_data_seg, lkey);
	BIG_ENDIAN_MEMBER(mlx5_wqe_data_seg, addr);
	PAD(mlx5_wqe_data_seg);
	END();

	STRUCT(mlx5_wqe_raddr_seg);
	BIG_ENDIAN_MEMBER(mlx5_wqe_raddr_seg, raddr);
	BIG_ENDIAN_MEMBER(mlx5_wqe_raddr_seg, rkey);
	PAD(mlx5_wqe_raddr_seg);
	END();

	STRUCT(mlx5_wqe_atomic_seg);
	BIG_ENDIAN_MEMBER(mlx5_wqe_atomic_seg, swap_add);
	BIG_ENDIAN_MEMBER(mlx5_wqe_atomic_seg, compare);
	PAD(mlx5_wqe_atomic_seg);
	END();

	STRUCT(mlx5_wqe_xrc_seg);
	BIG_ENDIAN_MEMBER(mlx5_wqe_xrc_seg, xrc_srqn);
	PAD(mlx5_wqe_xrc_seg);
	END();

	STRUCT(mlx5_wqe_srq_next_seg);
	BIG_ENDIAN_MEMBER(mlx5_wqe_srq_next_seg, next_wqe_index);
	PAD(mlx5_wqe_srq_next_seg);
	END();

	STRUCT(mlx5_av);
	BIG_ENDIAN_MEMBER(mlx5_av, key.qkey.qkey);
	BIG_ENDIAN_MEMBER(mlx5_av, dqp_dct);
	BIG_ENDIAN_MEMBER(mlx5_av, stat_rate_sl);
	BIG_ENDIAN_MEMBER(mlx5_av, fl_mlid);
	BIG_ENDIAN_MEMBER(mlx5_av, rlid);
	BIG_ENDIAN_MEMBER(mlx5_av, rmac);
	BIG_ENDIAN_MEMBER(mlx5_av, tclass);
	BIG_ENDIAN_MEMBER(mlx5_av, hop_limit);
	BIG_ENDIAN_MEMBER(mlx5_av, grh_gid_fl);
	BIG_ENDIAN_MEMBER(mlx5_av, rgid);
	PAD(mlx5_av);
	END();
}

static void __used umr_wqes(void)
{
	CONSTANT(MLX5_UMR_TRANSLATION_OFFSET_EN);
	CONSTANT(MLX5_UMR_CHECK_NOT_FREE);
	CONSTANT(MLX5_UMR_CHECK_FREE);
	CONSTANT(MLX5_UMR_INLINE);
	CONSTANT(MLX5_UMR_MTT_NUM_ENTRIES_ALIGNMENT);
	CONSTANT(MLX5_MKEY_MASK_LEN);
	CONSTANT(MLX5_MKEY_MASK_PAGE_SIZE);
	CONSTANT(MLX5_MKEY_MASK_START_ADDR);
	CONSTANT(MLX5_MKEY_MASK_PD);
	CONSTANT(MLX5_MKEY_MASK_EN_RINVAL);
	CONSTANT(MLX5_MKEY_MASK_KEY);
	CONSTANT(MLX5_MKEY_MASK_LR);
	CONSTANT(MLX5_MKEY_MASK_LW);
	CONSTANT(MLX5_MKEY_MASK_RR);
	CONSTANT(MLX5_MKEY_MASK_RW);
	CONSTANT(MLX5_MKEY_MASK_A);
	CONSTANT(MLX5_MKEY_MASK_SMALL_FENCE);
	CONSTANT(MLX5_MKEY_MASK_FREE);

	STRUCT(mlx5_klm);
	BIG_ENDIAN_MEMBER(mlx5_klm, bcount);
	BIG_ENDIAN_MEMBER(mlx5_klm, key);
	BIG_ENDIAN_MEMBER(mlx5_klm, va);
	PAD(mlx5_klm);
	END();

	STRUCT(mlx5_wqe_umr_ctrl_seg);
	BIG_ENDIAN_MEMBER(mlx5_wqe_umr_ctrl_seg, flags);
	BIG_ENDIAN_MEMBER(mlx5_wqe_umr_ctrl_seg, xlt_octowords);
	BIG_ENDIAN_MEMBER(mlx5_wqe_umr_ctrl_seg, xlt_offset);
	BIG_ENDIAN_MEMBER(mlx5_wqe_umr_ctrl_seg, mkey_mask);
	BIG_ENDIAN_MEMBER(mlx5_wqe_umr_ctrl_seg, xlt_offset_47_16);
	PAD(mlx5_wqe_umr_ctrl_seg);
	END();
}

static void __used cqes(void)
{
	CONSTANT(MLX5_CQE_OWNER_MASK);
	CONSTANT(MLX5_CQE_REQ);
	CONSTANT(MLX5_CQE_RESP_WR_IMM);
	CONSTANT(MLX5_CQE_RESP_SEND);
	CONSTANT(MLX5_CQE_RESP_SEND_IMM);
	CONSTANT(MLX5_CQE_RESP_SEND_INV);
	CONSTANT(MLX5_CQE_REQ_ERR);
	CONSTANT(MLX5_CQE_RESIZE_CQ);
	CONSTANT(MLX5_CQE_RESP_ERR);
	CONSTANT(MLX5_CQE_INVALID);
	CONSTANT(MLX5_CQE_ROCE_L3_HEADER_TYPE_GRH);
	CONSTANT(MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV6);

	CONSTANT(MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_MW_BIND_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_BAD_RESP_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_REMOTE_OP_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR);
	CONSTANT(MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR);

	STRUCT(mlx5_cqe64);
	BIG_ENDIAN_MEMBER(mlx5_cqe64, ml_path);
	BIG_ENDIAN_MEMBER(mlx5_cqe64, slid);
	BIG_ENDIAN_MEMBER(mlx5_cqe64, flags_rqpn);
	BIG_ENDIAN_MEMBER(mlx5_cqe64, l4_l3_hdr_type);
	BIG_ENDIAN_MEMBER(mlx5_cqe64, vlan_info);
	BIG_ENDIAN_MEMBER(mlx5_cqe64, immediate);
	BIG_ENDIAN_MEMBER(mlx5_cqe64, byte_cnt);
	BIG_ENDIAN_MEMBER(mlx5_cqe64, sop_drop_qpn);
	BIG_ENDIAN_MEMBER(mlx5_cqe64, wqe_counter);
	BIG_ENDIAN_MEMBER(mlx5_cqe64, op_own);
	PAD(mlx5_cqe64);
	END();

	STRUCT(mlx5_err_cqe);
	BIG_ENDIAN_MEMBER(mlx5_err_cqe, vendor_err_synd);
	BIG_ENDIAN_MEMBER(mlx5_err_cqe, syndrome);
	PAD(mlx5_err_cqe);
	END();
}

static void __used ucontext_abi(void)
{
	CONSTANT(MLX5_LIB_CAP_DYN_UAR);
	CONSTANT(MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET);
	CONSTANT(MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY);
	CONSTANT(MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_ECE);
	CONSTANT(MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_REAL_TIME_TS);
	CONSTANT(MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_MKEY_UPDATE_TAG);
	CONSTANT(MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE);
	CONSTANT(MLX5_USER_CMDS_SUPP_UHW_CREATE_AH);
	CONSTANT(MLX5_USER_INLINE_MODE_NA);
	CONSTANT(MLX5_USER_INLINE_MODE_NONE);
	CONSTANT(MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF);
	CONSTANT(MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC);
	CONSTANT(MLX5_IB_MMAP_CORE_CLOCK);
	CONSTANT(MLX5_IB_MMAP_CLOCK_INFO);
	CONSTANT(MLX5_IB_MMAP_DEVICE_MEM);
	CONSTANT(MLX5_IB_UAPI_DM_TYPE_MEMIC);
	CONSTANT(MLX5_IB_QUERY_DEV_RESP_FLAGS_SCAT2CQE_DCT);
	CONSTANT(MLX5_IB_PP_SUPPORT_BURST);
	CONSTANT(MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_COMP);
	CONSTANT(MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_PAD);

	STRUCT(mlx5_ib_alloc_ucontext_req_v2);
	MEMBER(mlx5_ib_alloc_ucontext_req_v2, flags);
	MEMBER(mlx5_ib_alloc_ucontext_req_v2, comp_mask);
	MEMBER(mlx5_ib_alloc_ucontext_req_v2, max_cqe_version);
	MEMBER(mlx5_ib_alloc_ucontext_req_v2, reserved0);
	MEMBER(mlx5_ib_alloc_ucontext_req_v2, reserved1);
	MEMBER(mlx5_ib_alloc_ucontext_req_v2, reserved2);
	MEMBER(mlx5_ib_alloc_ucontext_req_v2, lib_caps);
	END();

	STRUCT(mlx5_ib_alloc_ucontext_resp);
	MEMBER(mlx5_ib_alloc_ucontext_resp, qp_tab_size);
	MEMBER(mlx5_ib_alloc_ucontext_resp, bf_reg_size);
	MEMBER(mlx5_ib_alloc_ucontext_resp, cache_line_size);
	MEMBER(mlx5_ib_alloc_ucontext_resp, max_sq_desc_sz);
	MEMBER(mlx5_ib_alloc_ucontext_resp, max_rq_desc_sz);
	MEMBER(mlx5_ib_alloc_ucontext_resp, max_send_wqebb);
	MEMBER(mlx5_ib_alloc_ucontext_resp, max_recv_wr);
	MEMBER(mlx5_ib_alloc_ucontext_resp, max_srq_recv_wr);
	MEMBER(mlx5_ib_alloc_ucontext_resp, num_ports);
	MEMBER(mlx5_ib_alloc_ucontext_resp, comp_mask);
	MEMBER(mlx5_ib_alloc_ucontext_resp, response_length);
	MEMBER(mlx5_ib_alloc_ucontext_resp, cqe_version);
	MEMBER(mlx5_ib_alloc_ucontext_resp, cmds_supp_uhw);
	MEMBER(mlx5_ib_alloc_ucontext_resp, eth_min_inline);
	MEMBER(mlx5_ib_alloc_ucontext_resp, clock_info_versions);
	MEMBER(mlx5_ib_alloc_ucontext_resp, log_uar_size);
	MEMBER(mlx5_ib_alloc_ucontext_resp, num_uars_per_page);
	MEMBER(mlx5_ib_alloc_ucontext_resp, dump_fill_mkey);
	END();

	STRUCT(mlx5_ib_query_device_resp);
	MEMBER(mlx5_ib_query_device_resp, comp_mask);
	MEMBER(mlx5_ib_query_device_resp, response_length);
	MEMBER(mlx5_ib_query_device_resp, tso_caps.max_tso);
	MEMBER_AS(mlx5_ib_query_device_resp, tso_caps.supported_qpts, tso_qpts);
	MEMBER(mlx5_ib_query_device_resp, rss_caps.rx_hash_fields_mask);
	MEMBER(mlx5_ib_query_device_resp, rss_caps.rx_hash_function);
	MEMBER(mlx5_ib_query_device_resp, cqe_comp_caps.max_num);
	MEMBER(mlx5_ib_query_device_resp, cqe_comp_caps.supported_format);
	MEMBER(mlx5_ib_query_device_resp, packet_pacing_caps.qp_rate_limit_min);
	MEMBER(mlx5_ib_query_device_resp, packet_pacing_caps.qp_rate_limit_max);
	MEMBER_AS(mlx5_ib_query_device_resp, packet_pacing_caps.supported_qpts, pacing_qpts);
	MEMBER_AS(mlx5_ib_query_device_resp, packet_pacing_caps.cap_flags, pacing_flags);
	MEMBER(mlx5_ib_query_device_resp, flags);
	END();
}

static void __used verbs_abi(void)
{
	CONSTANT(MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX);
	CONSTANT(MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD);
	CONSTANT(MLX5_IB_CREATE_CQ_FLAGS_REAL_TIME_TS);
	CONSTANT(MLX5_IB_CQE_RES_FORMAT_HASH);
	CONSTANT(MLX5_IB_CQE_RES_FORMAT_CSUM);
	CONSTANT(MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX);
	CONSTANT(MLX5_SRQ_FLAG_SIGNATURE);
	CONSTANT(MLX5_QP_FLAG_SIGNATURE);
	CONSTANT(MLX5_QP_FLAG_SCATTER_CQE);
	CONSTANT(MLX5_QP_FLAG_ALLOW_SCATTER_CQE);
	CONSTANT(MLX5_QP_FLAG_UAR_PAGE_INDEX);
	CONSTANT(MLX5_QP_FLAG_TYPE_DCI);
	CONSTANT(MLX5_QP_FLAG_TYPE_DCT);
	CONSTANT(MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC);
	CONSTANT(MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC);

	STRUCT(mlx5_ib_create_cq);
	MEMBER(mlx5_ib_create_cq, buf_addr);
	MEMBER(mlx5_ib_create_cq, db_addr);
	MEMBER(mlx5_ib_create_cq, cqe_size);
	MEMBER(mlx5_ib_create_cq, cqe_comp_en);
	MEMBER(mlx5_ib_create_cq, cqe_comp_res_format);
	MEMBER(mlx5_ib_create_cq, flags);
	MEMBER(mlx5_ib_create_cq, uar_page_index);
	MEMBER(mlx5_ib_create_cq, reserved0);
	MEMBER(mlx5_ib_create_cq, reserved1);
	END();

	STRUCT(mlx5_ib_resize_cq);
	MEMBER(mlx5_ib_resize_cq, buf_addr);
	MEMBER(mlx5_ib_resize_cq, cqe_size);
	MEMBER(mlx5_ib_resize_cq, reserved0);
	MEMBER(mlx5_ib_resize_cq, reserved1);
	END();

	STRUCT(mlx5_ib_create_srq);
	MEMBER(mlx5_ib_create_srq, buf_addr);
	MEMBER(mlx5_ib_create_srq, db_addr);
	MEMBER(mlx5_ib_create_srq, flags);
	MEMBER(mlx5_ib_create_srq, reserved0);
	MEMBER(mlx5_ib_create_srq, uidx);
	MEMBER(mlx5_ib_create_srq, reserved1);
	END();

	STRUCT(mlx5_ib_create_qp);
	MEMBER(mlx5_ib_create_qp, buf_addr);
	MEMBER(mlx5_ib_create_qp, db_addr);
	MEMBER(mlx5_ib_create_qp, sq_wqe_count);
	MEMBER(mlx5_ib_create_qp, rq_wqe_count);
	MEMBER(mlx5_ib_create_qp, rq_wqe_shift);
	MEMBER(mlx5_ib_create_qp, flags);
	MEMBER(mlx5_ib_create_qp, uidx);
	MEMBER(mlx5_ib_create_qp, bfreg_index);
	MEMBER(mlx5_ib_create_qp, sq_buf_addr);
	MEMBER(mlx5_ib_create_qp, ece_options);
	MEMBER(mlx5_ib_create_qp, dci_streams);
	MEMBER(mlx5_ib_create_qp, reserved);
	END();

	STRUCT(mlx5_ib_create_qp_resp);
	MEMBER(mlx5_ib_create_qp_resp, bfreg_index);
	MEMBER(mlx5_ib_create_qp_resp, ece_options);
	END();

	STRUCT(mlx5_ib_modify_qp);
	MEMBER(mlx5_ib_modify_qp, comp_mask);
	MEMBER(mlx5_ib_modify_qp, burst_info.max_burst_sz);
	MEMBER(mlx5_ib_modify_qp, burst_info.typical_pkt_sz);
	MEMBER(mlx5_ib_modify_qp, burst_info.reserved);
	MEMBER(mlx5_ib_modify_qp, ece_options);
	END();

	STRUCT(mlx5_ib_modify_qp_resp);
	MEMBER(mlx5_ib_modify_qp_resp, response_length);
	MEMBER(mlx5_ib_modify_qp_resp, dctn);
	MEMBER(mlx5_ib_modify_qp_resp, ece_options);
	PAD(mlx5_ib_modify_qp_resp);
	END();

	STRUCT(mlx5_ib_create_ah_resp);
	MEMBER(mlx5_ib_create_ah_resp, response_length);
	MEMBER(mlx5_ib_create_ah_resp, dmac);
	MEMBER(mlx5_ib_create_ah_resp, reserved);
	END();

	STRUCT(mlx5_ib_alloc_mw);
	MEMBER(mlx5_ib_alloc_mw, comp_mask);
	MEMBER(mlx5_ib_alloc_mw, num_klms);
	MEMBER(mlx5_ib_alloc_mw, reserved1);
	MEMBER(mlx5_ib_alloc_mw, reserved2);
	END();
}

static void __used ethernet_abi(void)
{
	CONSTANT(MLX5_WQ_FLAG_SIGNATURE);
	CONSTANT(MLX5_L3_PROT_TYPE_IPV6);
	CONSTANT(MLX5_L4_PROT_TYPE_UDP);
	CONSTANT(MLX5_HASH_FIELD_SEL_SRC_IP);
	CONSTANT(MLX5_HASH_FIELD_SEL_DST_IP);
	CONSTANT(MLX5_HASH_FIELD_SEL_L4_SPORT);
	CONSTANT(MLX5_HASH_FIELD_SEL_L4_DPORT);
	CONSTANT(MLX5_RX_HASH_FUNC_TOEPLITZ);
	CONSTANT(MLX5_RX_HASH_SRC_IPV4);
	CONSTANT(MLX5_RX_HASH_DST_IPV4);
	CONSTANT(MLX5_RX_HASH_SRC_IPV6);
	CONSTANT(MLX5_RX_HASH_DST_IPV6);
	CONSTANT(MLX5_RX_HASH_SRC_PORT_TCP);
	CONSTANT(MLX5_RX_HASH_DST_PORT_TCP);
	CONSTANT(MLX5_RX_HASH_SRC_PORT_UDP);
	CONSTANT(MLX5_RX_HASH_DST_PORT_UDP);

	STRUCT(mlx5_ib_create_qp_rss);
	MEMBER(mlx5_ib_create_qp_rss, rx_hash_fields_mask);
	MEMBER(mlx5_ib_create_qp_rss, rx_hash_function);
	MEMBER(mlx5_ib_create_qp_rss, rx_key_len);
	MEMBER(mlx5_ib_create_qp_rss, rx_hash_key);
	MEMBER(mlx5_ib_create_qp_rss, comp_mask);
	MEMBER(mlx5_ib_create_qp_rss, flags);
	END();

	STRUCT(mlx5_ib_create_wq);
	MEMBER(mlx5_ib_create_wq, buf_addr);
	MEMBER(mlx5_ib_create_wq, db_addr);
	MEMBER(mlx5_ib_create_wq, rq_wqe_count);
	MEMBER(mlx5_ib_create_wq, rq_wqe_shift);
	MEMBER(mlx5_ib_create_wq, user_index);
	MEMBER(mlx5_ib_create_wq, flags);
	MEMBER(mlx5_ib_create_wq, comp_mask);
	END();

	STRUCT(mlx5_ib_flow_counters_desc);
	MEMBER(mlx5_ib_flow_counters_desc, description);
	MEMBER(mlx5_ib_flow_counters_desc, index);
	END();

	STRUCT(mlx5_ib_flow_counters_data);
	MEMBER(mlx5_ib_flow_counters_data, counters_data);
	MEMBER(mlx5_ib_flow_counters_data, ncounters);
	MEMBER(mlx5_ib_flow_counters_data, reserved);
	END();

	STRUCT(mlx5_ib_create_flow);
	MEMBER(mlx5_ib_create_flow, ncounters_data);
	MEMBER(mlx5_ib_create_flow, reserved);
	END();
}
