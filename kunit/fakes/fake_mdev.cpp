// SPDX-License-Identifier: GPL-2.0
#include "fake_mdev.hpp"

using namespace planar;
using namespace planar::mlx5;

namespace {

constexpr u32 max_pages = 16;

struct FakeFragBuf : pmlx_frag_buf {
    mlx5_core_dev* mdev;
    Array<u8> memory[max_pages]; // apart, so that KASAN sees a write across a page
    pmlx_frag list[max_pages];
};

struct FakeDescs : pmlx_descs {
    mlx5_core_dev* mdev;
    Array<u8> memory;
};

struct FakeDbRecord : pmlx_db_record {
    mlx5_core_dev* mdev;
    u32 memory[2];
};

template <typename Visible> struct Counted : Visible {
    mlx5_core_dev* mdev;
};

struct Nothing {};

template <typename T> Result<T*> make(mlx5_core_dev& mdev) {
    TRY(from_errno(mdev.step()));
    T* made = TRY(make_box<T>()).release();
    made->mdev = &mdev;
    ++mdev.live_memory;
    return made;
}

template <typename T> void unmake(T* made) {
    mlx5_core_dev& mdev = *made->mdev;
    --mdev.live_memory;
    for (auto& queue : mdev.queues) {
        if (static_cast<void*>(queue.buffer) == made)
            queue.buffer = nullptr;
        if (static_cast<void*>(queue.record) == made)
            queue.record = nullptr;
    }
    destroy(made);
}

int objects_made_by(u16 opcode) {
    switch (opcode) {
    case MLX5_CMD_OP_ALLOC_PD:
    case MLX5_CMD_OP_ALLOC_Q_COUNTER:
    case MLX5_CMD_OP_CREATE_MKEY:
    case MLX5_CMD_OP_CREATE_CQ:
    case MLX5_CMD_OP_CREATE_QP:
    case MLX5_CMD_OP_ALLOC_UAR:
    case MLX5_CMD_OP_ALLOC_XRCD:
    case MLX5_CMD_OP_CREATE_RMP:
    case MLX5_CMD_OP_CREATE_XRC_SRQ:
    case MLX5_CMD_OP_ALLOC_TRANSPORT_DOMAIN:
    case MLX5_CMD_OP_CREATE_TIS:
    case MLX5_CMD_OP_CREATE_SQ:
    case MLX5_CMD_OP_CREATE_RQ:
    case MLX5_CMD_OP_CREATE_TIR:
    case MLX5_CMD_OP_CREATE_RQT:
    case MLX5_CMD_OP_CREATE_DCT:
    case MLX5_CMD_OP_ALLOC_MEMIC:
    case MLX5_CMD_OP_ATTACH_TO_MCG:
        return 1;
    case MLX5_CMD_OP_DEALLOC_PD:
    case MLX5_CMD_OP_DEALLOC_Q_COUNTER:
    case MLX5_CMD_OP_DESTROY_MKEY:
    case MLX5_CMD_OP_DESTROY_CQ:
    case MLX5_CMD_OP_DESTROY_QP:
    case MLX5_CMD_OP_DEALLOC_UAR:
    case MLX5_CMD_OP_DEALLOC_XRCD:
    case MLX5_CMD_OP_DESTROY_RMP:
    case MLX5_CMD_OP_DESTROY_XRC_SRQ:
    case MLX5_CMD_OP_DEALLOC_TRANSPORT_DOMAIN:
    case MLX5_CMD_OP_DESTROY_TIS:
    case MLX5_CMD_OP_DESTROY_SQ:
    case MLX5_CMD_OP_DESTROY_RQ:
    case MLX5_CMD_OP_DESTROY_TIR:
    case MLX5_CMD_OP_DESTROY_RQT:
    case MLX5_CMD_OP_DESTROY_DCT:
    case MLX5_CMD_OP_DEALLOC_MEMIC:
    case MLX5_CMD_OP_DETACH_FROM_MCG:
        return -1;
    default:
        return 0;
    }
}

// P_Key N is 0x8000 + N.
int answer_pkeys(const mlx5_core_dev& mdev, std::span<Be32> reply) {
    const u16 index = mdev.last_word(12) & 0xffff;
    if (index == 0xffff && !mdev.gives_whole_tables)
        return -PLANAR_EINVAL;
    for (u32 next = index == 0xffff ? 0 : index; Be32 & entry : reply.subspan(4))
        entry = 0x8000 + next++;
    return 0;
}

} // namespace

mlx5_core_dev::mlx5_core_dev() {
    set_cap(CAP_GEN(ib_virt), 1);
    set_cap(CAP_GEN(num_ports), 1);
    set_cap(CAP_GEN(max_qp_cnt), 16);
    set_cap(CAP_GEN(vport_counters), 1);
    set_cap(CAP_GEN(log_max_qp_sz), 8);
    set_cap(CAP_GEN(log_max_cq_sz), 8);
    set_cap(CAP_GEN(log_max_srq_sz), 8);
    set_cap(CAP_GEN(log_max_klm_list_size), 16);
    set_cap(CAP_GEN(cqe_version), 1);
    set_cap(CAP_GEN(imaicl), 1);
    set_cap(CAP_GEN(xrc), 1);
    set_cap(CAP_GEN(cq_resize), 1);
    set_cap(CAP_GEN(max_wqe_sz_sq), 256);
    set_cap(CAP_GEN(max_wqe_sz_rq), 128);
    set_cap(CAP_GEN(log_bf_reg_size), 9);
    set_cap(CAP_GEN_2(multiplane), 1);
    set_cap(CAP_GEN_2(multiplane_qp_ud), 1);
}

void mlx5_core_dev::make_ethernet() {
    set_cap(CAP_GEN(port_type), 1);
    set_cap(CAP_ROCE(l3_type), 7);
    set_cap(CAP_ROCE(roce_version), 5);
    set_cap(CAP_ROCE(roce_address_table_size), 1000);
    has_roce = true;
}

// A driver that binds after a reset frees what the last one left in quarantine.
mlx5_core_dev::~mlx5_core_dev() {
    ++init_hca_count;
    const Quarantine next{this, nullptr};
}

pmlx_mdev_info pmlx_query_mdev(mlx5_core_dev* mdev) {
    static constexpr u32 none[1024]{};
    return {.cmd_hca_cap = mdev->capabilities,
            .cmd_hca_cap_2 = mdev->capabilities2,
            .atomic_caps = mdev->atomic_capabilities,
            .eth_offload_caps = none,
            .roce_caps = mdev->roce_capabilities,
            .flow_table_caps = none,
            .port_selection_caps = mdev->port_selection_capabilities,
            .odp_caps = mdev->odp_capabilities,
            .qos_caps = mdev->qos_capabilities,
            .device_mem_caps = mdev->device_mem_capabilities,
            .pcam = mdev->pcam,
            .num_comp_vectors = 2,
            .cache_line_size = 64,
            .page_shift = mdev->page_shift,
            .has_odp = true,
            .has_roce = mdev->has_roce,
            .is_lacp_owner = mdev->is_lacp_owner,
            .is_lag_hash = mdev->is_lag_hash,
            .lag_ports = mdev->lag_ports,
            .total_vfs = mdev->total_vfs,
            .total_vports = mdev->total_vports};
}

bool pmlx_in_internal_error(mlx5_core_dev* mdev) { return mdev->in_internal_error; }
u64 pmlx_init_hca_count(mlx5_core_dev* mdev) { return mdev->init_hca_count; }

int pmlx_quarantine_save(mlx5_core_dev* mdev, pmlx_quarantined* list) {
    mdev->kept = list;
    return 0;
}

pmlx_quarantined* pmlx_quarantine_restore(mlx5_core_dev* mdev) {
    return std::exchange(mdev->kept, nullptr);
}

bool pmlx_wc_support_get(mlx5_core_dev*) { return false; }
bool pmlx_pcie_relaxed_ordering_enabled(mlx5_core_dev* mdev) { return mdev->has_relaxed_ordering; }

int pmlx_cmd_exec(mlx5_core_dev* mdev, void* in, size_t inlen, void* out, size_t outlen) {
    ++mdev->commands;
    __builtin_memcpy(mdev->last_command, in,
                     inlen < sizeof(mdev->last_command) ? inlen : sizeof(mdev->last_command));
    const u16 opcode = mdev->last_word(0) >> 16;
    const int made = objects_made_by(opcode);
    if (opcode == mdev->awaited_opcode) {
        __builtin_memcpy(mdev->awaited, mdev->last_command, sizeof(mdev->awaited));
        mdev->awaited_opcode = 0;
    }
    if (opcode == mdev->refused_opcode && mdev->refusals_left > 0) {
        --mdev->refusals_left;
        return -static_cast<int>(mdev->refusal);
    }
    const bool is_closing =
        made < 0 || opcode == MLX5_CMD_OP_DRAIN_DCT || opcode == MLX5_CMD_OP_QUERY_DCT;
    if (const int status = is_closing ? 0 : mdev->step())
        return status;
    mdev->live_objects += made;
    const std::span reply{static_cast<Be32*>(out), outlen / 4};
    Result<> outcome;
    if (made > 0)
        reply[2] =
            opcode == MLX5_CMD_OP_ALLOC_Q_COUNTER ? mdev->next_counter++ : mdev->next_number++;
    if (std::exchange(mdev->cuts_next_reply_short, false))
        return 0;
    if (opcode == mdev->answer.opcode)
        reply[mdev->answer.offset / 4] = mdev->answer.value;
    if (opcode == MLX5_CMD_OP_MAD_IFC)
        reply[4] = 1U << 24; // the base version
    if (opcode == MLX5_CMD_OP_QUERY_HCA_VPORT_CONTEXT) {
        const Writer<LAYOUT(hca_vport_context)> context{&reply[4], outcome};
        context.set(IFC(hca_vport_context, num_port_plane), mdev->planes);
        context.set(IFC(hca_vport_context, vport_state), 1);
        context.set(IFC(hca_vport_context, has_smi), mdev->has_smi);
    }
    if (opcode == MLX5_CMD_OP_ALLOC_MEMIC)
        Writer<LAYOUT(alloc_memic_out)>{out, outcome}.set(
            IFC(alloc_memic_out, memic_start_addr),
            Reader<LAYOUT(alloc_memic_in)>{in}.get(IFC(alloc_memic_in, range_start_addr)));
    if (opcode == MLX5_CMD_OP_QUERY_DCT)
        Writer<LAYOUT(query_dct_out)>{out, outcome}.set(IFC(query_dct_out, dct_context_entry.state),
                                                        MLX5_DCTC_STATE_DRAINED);
    if (opcode == MLX5_CMD_OP_QUERY_QP)
        Writer<LAYOUT(query_qp_out)>{out, outcome}.set(IFC(query_qp_out, qpc.state),
                                                       mdev->qp_state);
    return opcode == MLX5_CMD_OP_QUERY_HCA_VPORT_PKEY ? answer_pkeys(*mdev, reply) : 0;
}

struct pmlx_async_cmd {
    mlx5_core_dev* mdev;
    int status;
};

pmlx_async_cmd* pmlx_cmd_start(mlx5_core_dev* mdev, void* in, size_t inlen, void* out,
                               size_t outlen) {
    auto started = make_box<pmlx_async_cmd>(mdev);
    if (!started || mdev->refuses_to_start)
        return nullptr;
    (*started)->status = pmlx_cmd_exec(mdev, in, inlen, out, outlen);
    mdev->most_started_commands = at_least(mdev->most_started_commands, ++mdev->started_commands);
    return started->release();
}

int pmlx_cmd_finish(pmlx_async_cmd* cmd) {
    --cmd->mdev->started_commands;
    return Box<pmlx_async_cmd> { cmd } -> status;
}

int pmlx_clear_bar(mlx5_core_dev* mdev, u64, u64 size) {
    mdev->cleared_bytes += size;
    return mdev->step();
}

int pmlx_frag_buf_alloc(mlx5_core_dev* mdev, size_t size, pmlx_frag_buf** result) {
    FakeFragBuf* buffer = nullptr;
    if (const int status = to_errno(make<FakeFragBuf>(*mdev), &buffer))
        return status;
    buffer->frags = buffer->list;
    const u32 page_shift = buffer->page_shift = mdev->page_shift;
    for (u32& count = buffer->npages; size > 0; size -= buffer->memory[count++].size()) {
        if (count == max_pages ||
            to_errno(Array<u8>::create(size < 1U << page_shift ? size : 1U << page_shift),
                     &buffer->memory[count])) {
            unmake(buffer);
            return -PLANAR_ENOMEM;
        }
        buffer->list[count] = {buffer->memory[count].span().data(), u64{count + 1} << page_shift};
    }
    *result = mdev->queues[mdev->queue_count % 8].buffer = buffer;
    return 0;
}

void pmlx_frag_buf_free(pmlx_frag_buf* buffer) { unmake(static_cast<FakeFragBuf*>(buffer)); }

int pmlx_descs_alloc(mlx5_core_dev* mdev, size_t size, pmlx_descs** result) {
    Array<u8> memory;
    FakeDescs* descs = nullptr;
    if (const int status =
            to_errno(Array<u8>::create(size), &memory) ?: to_errno(make<FakeDescs>(*mdev), &descs))
        return status;
    descs->buf = memory.span().data();
    descs->dma = 1U << mdev->page_shift;
    descs->npages = (size >> mdev->page_shift) + 1;
    descs->memory = std::move(memory);
    *result = descs;
    return 0;
}

pmlx_descs* pmlx_descs_try_alloc(mlx5_core_dev* mdev, size_t size) {
    pmlx_descs* descs = nullptr;
    if (mdev->has_memory_to_spare)
        pmlx_descs_alloc(mdev, size, &descs);
    return descs;
}

void pmlx_descs_free(pmlx_descs* descs) { unmake(static_cast<FakeDescs*>(descs)); }
void pmlx_descs_sync_for_cpu(pmlx_descs* descs) {
    static_cast<FakeDescs*>(descs)->mdev->cpu_owns_descs = true;
}
void pmlx_descs_sync_for_device(pmlx_descs* descs) {
    static_cast<FakeDescs*>(descs)->mdev->cpu_owns_descs = false;
    static_cast<FakeDescs*>(descs)->mdev->last_descs = descs->buf;
}

int pmlx_db_record_alloc(mlx5_core_dev* mdev, pmlx_db_record** result) {
    FakeDbRecord* record = nullptr;
    if (const int status = to_errno(make<FakeDbRecord>(*mdev), &record))
        return status;
    record->db = record->memory;
    *result = mdev->queues[mdev->queue_count++ % 8].record = record;
    return 0;
}

void pmlx_db_record_free(pmlx_db_record* record) { unmake(static_cast<FakeDbRecord*>(record)); }

int pmlx_bfreg_alloc(mlx5_core_dev* mdev, bool fast_path, pmlx_bfreg** result) {
    Counted<pmlx_bfreg>* bfreg = nullptr;
    if (const int status = to_errno(make<Counted<pmlx_bfreg>>(*mdev), &bfreg))
        return status;
    bfreg->uar_index = fast_path ? mlx5_core_dev::fast_path_uar : 0;
    *result = bfreg;
    return 0;
}

void pmlx_bfreg_free(pmlx_bfreg* bfreg) { unmake(static_cast<Counted<pmlx_bfreg>*>(bfreg)); }

void pmlx_ring_doorbell(pmlx_bfreg* bfreg, u32 offset, const void* control) {
    mlx5_core_dev& mdev = *static_cast<Counted<pmlx_bfreg>*>(bfreg)->mdev;
    mdev.last_bf_offset = offset;
    mdev.last_doorbell_uar = bfreg->uar_index;
    const auto* request = static_cast<const Be32*>(control);
    mdev.earlier_imm = std::exchange(mdev.last_imm, request[3]);
    mdev.rung[mdev.doorbells % std::size(mdev.rung)] = {
        request[1] >> 8, static_cast<u16>(request[0] >> 8), static_cast<u8>(request[0])};
    __atomic_add_fetch(&mdev.doorbells, 1, __ATOMIC_RELEASE);
    mdev.last_fence = request[2] & 0xe0;
    auto& completer = mdev.completer;
    if (completer.entries && request[1] >> 8 == completer.qp_number && !completer.is_paused)
        completer.complete(request[0] >> 8);
}

void mlx5_core_dev::Completer::complete(u16 wqebb) {
    Be32* entry = entries + size_t{produced % nent} * 16;
    entry[14] = qp_number;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    entry[15] = u32{wqebb} << 16 | opcode << 4 | (produced++ / nent & 1);
}

int pmlx_comp_eqn_get(mlx5_core_dev* mdev, u32 vector, u32* number) {
    *number = 0x10 + vector;
    return mdev->step();
}

int pmlx_core_cq_create(mlx5_core_dev* mdev, void* in, size_t inlen, u32*, ib_cq*,
                        pmlx_core_cq** result) {
    Counted<pmlx_core_cq>* cq = nullptr;
    if (const int status = to_errno(make<Counted<pmlx_core_cq>>(*mdev), &cq))
        return status;
    Be32 out[4]{};
    if (const int status = pmlx_cmd_exec(mdev, in, inlen, out, sizeof(out))) {
        unmake(cq);
        return status;
    }
    cq->cqn = out[2];
    *result = cq;
    return 0;
}

int pmlx_core_cq_destroy(pmlx_core_cq* visible) {
    auto* cq = static_cast<Counted<pmlx_core_cq>*>(visible);
    Be32 in[4]{u32{MLX5_CMD_OP_DESTROY_CQ} << 16};
    Be32 out[4]{};
    const int status = pmlx_cmd_exec(cq->mdev, in, sizeof(in), out, sizeof(out));
    unmake(cq);
    return status;
}

void pmlx_core_cq_arm(pmlx_core_cq* cq, bool, u32) {
    __atomic_add_fetch(&static_cast<Counted<pmlx_core_cq>*>(cq)->mdev->arms, 1, __ATOMIC_RELEASE);
}

void pmlx_core_cq_wake(pmlx_core_cq* cq) { ++static_cast<Counted<pmlx_core_cq>*>(cq)->mdev->wakes; }

int pmlx_notifier_register(mlx5_core_dev* mdev, planar_provider*, pmlx_notifier** notifier) {
    return to_errno(make<Counted<Nothing>>(*mdev), reinterpret_cast<Counted<Nothing>**>(notifier));
}

void pmlx_notifier_unregister(pmlx_notifier* notifier) {
    unmake(reinterpret_cast<Counted<Nothing>*>(notifier));
}

pmlx_ah pmlx_unpack_ah(const ib_ah* ah) { return {&ah->av, ah->xmit_port}; }
pmlx_mapped_mr pmlx_unpack_mr(const ib_mr* mr) { return *mr; }
u16 pmlx_find_pkey_index(ib_qp*, u16 pkey) { return pkey - 0x8001; }

int pmlx_query_pkey(ib_qp* ibqp, u16 index, u16* pkey) {
    *pkey = index < ibqp->valid_pkeys ? 0x8001 + index : 0;
    return 0;
}

void pmlx_dispatch_qp_event(ib_qp* ibqp, u32 event) { ibqp->last_event = event; }
void pmlx_dispatch_srq_event(ib_srq* ibsrq, u32 event) { ibsrq->last_event = event; }
void pmlx_dispatch_wq_event(ib_wq* ibwq, u32 event) { ibwq->last_event = event; }
pmlx_wq* pmlx_unpack_wq(const void* wqs, u32 index) {
    return static_cast<pmlx_wq* const*>(wqs)[index];
}
