// SPDX-License-Identifier: GPL-2.0
#include "fake_function.hpp"

using namespace planar;
using namespace planar::mlx5;

namespace {

constexpr u32 page_shift = 12, max_pages = 16;

struct FakeBuffer : pmlx_buffer {
    mlx5_core_dev* function;
    Array<u8> memory[max_pages]; // apart, so that KASAN sees a write across a page
    pmlx_page list[max_pages];
};

struct FakeRecord : pmlx_record {
    mlx5_core_dev* function;
    u32 memory[2];
};

template <typename Visible> struct Counted : Visible {
    mlx5_core_dev* function;
};

struct Nothing {};

template <typename T> Result<T*> make(mlx5_core_dev& function) {
    TRY(from_errno(function.step()));
    T* made = TRY(make_box<T>()).release();
    made->function = &function;
    ++function.live_memory;
    return made;
}

template <typename T> void unmake(T* made) {
    mlx5_core_dev& function = *made->function;
    --function.live_memory;
    for (auto& queue : function.queues) {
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
    case MLX5_CMD_OP_DETACH_FROM_MCG:
        return -1;
    default:
        return 0;
    }
}

// P_Key N is 0x8000 + N.
int answer_pkeys(const mlx5_core_dev& function, std::span<Be32> reply) {
    const u16 index = function.last_word(12) & 0xffff;
    if (index == 0xffff && !function.gives_whole_tables)
        return -PLANAR_EINVAL;
    for (u32 next = index == 0xffff ? 0 : index; Be32 & entry : reply.subspan(4))
        entry = 0x8000 + next++;
    return 0;
}

} // namespace

mlx5_core_dev::mlx5_core_dev() {
    set_capability(CAPABILITY(ib_virt), 1);
    set_capability(CAPABILITY(num_ports), 1);
    set_capability(CAPABILITY(max_qp_cnt), 16);
    set_capability(CAPABILITY(vport_counters), 1);
    set_capability(CAPABILITY(log_max_qp_sz), 8);
    set_capability(CAPABILITY(log_max_cq_sz), 8);
    set_capability(CAPABILITY(log_max_srq_sz), 8);
    set_capability(CAPABILITY(cqe_version), 1);
    set_capability(CAPABILITY(imaicl), 1);
    set_capability(CAPABILITY(cq_resize), 1);
    set_capability(CAPABILITY(max_wqe_sz_sq), 256);
    set_capability(CAPABILITY(max_wqe_sz_rq), 128);
    set_capability(CAPABILITY(log_bf_reg_size), 9);
    set_capability(IFC(cmd_hca_cap_2, multiplane), 1);
    set_capability(IFC(cmd_hca_cap_2, multiplane_qp_ud), 1);
}

void mlx5_core_dev::make_ethernet() {
    Result<> outcome;
    const Writer<LAYOUT(roce_cap)> roce{roce_capabilities, outcome};
    set_capability(CAPABILITY(port_type), 1);
    roce.set(IFC(roce_cap, l3_type), 7);
    roce.set(IFC(roce_cap, roce_version), 5);
    roce.set(IFC(roce_cap, roce_address_table_size), 1000);
    has_roce = true;
}

// A driver that binds after a reset frees what the last one left in quarantine.
mlx5_core_dev::~mlx5_core_dev() {
    ++starts;
    const Quarantine next{this, nullptr};
}

pmlx_function_facts pmlx_describe(mlx5_core_dev* function) {
    static constexpr u32 none[1024]{};
    return {.capabilities = function->capabilities,
            .capabilities2 = function->capabilities2,
            .atomics = none,
            .offloads = none,
            .roce = function->roce_capabilities,
            .flow_tables = none,
            .completion_vectors = 2,
            .cache_line = 64,
            .page_shift = page_shift,
            .is_virtual = function->is_virtual,
            .has_roce = function->has_roce,
            .bond_ports = function->bond_ports};
}

bool pmlx_is_down(mlx5_core_dev* function) { return function->is_down; }
u64 pmlx_count_starts(mlx5_core_dev* function) { return function->starts; }

int pmlx_quarantine_keep(mlx5_core_dev* function, pmlx_quarantined* list) {
    function->kept = list;
    return 0;
}

pmlx_quarantined* pmlx_quarantine_resume(mlx5_core_dev* function) {
    return std::exchange(function->kept, nullptr);
}

bool pmlx_combines_writes(mlx5_core_dev*) { return false; }

int pmlx_execute(mlx5_core_dev* function, void* in, size_t in_size, void* out, size_t out_size) {
    ++function->commands;
    __builtin_memcpy(function->last_command, in,
                     in_size < sizeof(function->last_command) ? in_size
                                                              : sizeof(function->last_command));
    const u16 opcode = function->last_word(0) >> 16;
    const int made = objects_made_by(opcode);
    if (opcode == function->awaited_opcode) {
        __builtin_memcpy(function->awaited, function->last_command, sizeof(function->awaited));
        function->awaited_opcode = 0;
    }
    if (opcode == function->refused_opcode && function->refusals_left > 0) {
        --function->refusals_left;
        return -static_cast<int>(function->refusal);
    }
    if (const int status = made < 0 ? 0 : function->step())
        return status;
    function->live_objects += made;
    const std::span reply{static_cast<Be32*>(out), out_size / 4};
    Result<> outcome;
    if (made > 0)
        reply[2] = opcode == MLX5_CMD_OP_ALLOC_Q_COUNTER ? 9 : function->next_number++;
    if (std::exchange(function->cuts_next_reply_short, false))
        return 0;
    if (opcode == MLX5_CMD_OP_MAD_IFC)
        reply[4] = 1U << 24; // the base version
    if (opcode == MLX5_CMD_OP_QUERY_HCA_VPORT_CONTEXT) {
        const Writer<LAYOUT(hca_vport_context)> context{&reply[4], outcome};
        context.set(IFC(hca_vport_context, num_port_plane), function->planes);
        context.set(IFC(hca_vport_context, vport_state), 1);
        context.set(IFC(hca_vport_context, has_smi), function->has_smi);
    }
    if (opcode == MLX5_CMD_OP_QUERY_QP)
        Writer<LAYOUT(query_qp_out)>{out, outcome}.set(IFC(query_qp_out, qpc.state),
                                                       function->qp_state);
    return opcode == MLX5_CMD_OP_QUERY_HCA_VPORT_PKEY ? answer_pkeys(*function, reply) : 0;
}

int pmlx_buffer_allocate(mlx5_core_dev* function, size_t size, pmlx_buffer** result) {
    FakeBuffer* buffer = nullptr;
    if (const int status = to_errno(make<FakeBuffer>(*function), &buffer))
        return status;
    buffer->pages = buffer->list;
    buffer->page_shift = page_shift;
    for (u32& count = buffer->page_count; size > 0; size -= buffer->memory[count++].size()) {
        if (count == max_pages ||
            to_errno(Array<u8>::create(size < 1U << page_shift ? size : 1U << page_shift),
                     &buffer->memory[count])) {
            unmake(buffer);
            return -PLANAR_ENOMEM;
        }
        buffer->list[count] = {buffer->memory[count].span().data(), u64{count + 1} << page_shift};
    }
    *result = function->queues[function->queue_count % 8].buffer = buffer;
    return 0;
}

void pmlx_buffer_free(pmlx_buffer* buffer) { unmake(static_cast<FakeBuffer*>(buffer)); }

int pmlx_record_allocate(mlx5_core_dev* function, pmlx_record** result) {
    FakeRecord* record = nullptr;
    if (const int status = to_errno(make<FakeRecord>(*function), &record))
        return status;
    record->counters = record->memory;
    *result = function->queues[function->queue_count++ % 8].record = record;
    return 0;
}

void pmlx_record_free(pmlx_record* record) { unmake(static_cast<FakeRecord*>(record)); }

int pmlx_doorbell_allocate(mlx5_core_dev* function, pmlx_doorbell** doorbell) {
    return to_errno(make<Counted<pmlx_doorbell>>(*function),
                    reinterpret_cast<Counted<pmlx_doorbell>**>(doorbell));
}

void pmlx_doorbell_free(pmlx_doorbell* doorbell) {
    unmake(static_cast<Counted<pmlx_doorbell>*>(doorbell));
}

void pmlx_doorbell_ring(pmlx_doorbell* doorbell, u32 offset, const void* control) {
    mlx5_core_dev& function = *static_cast<Counted<pmlx_doorbell>*>(doorbell)->function;
    ++function.rings;
    function.last_ring_offset = offset;
    const auto* request = static_cast<const Be32*>(control);
    auto& [entry, qp_number, opcode] = function.completer;
    if (entry && request[1] >> 8 == qp_number && request[2] & 8) {
        entry[14] = qp_number;
        entry[15] = (request[0] >> 8 & 0xffff) << 16 | opcode << 4;
        entry += 16;
    }
}

int pmlx_event_queue_of(mlx5_core_dev* function, u32 vector, u32* number) {
    *number = 0x10 + vector;
    return function->step();
}

int pmlx_core_cq_create(mlx5_core_dev* function, void* in, size_t in_size, u32*, void*,
                        pmlx_core_cq** result) {
    Counted<pmlx_core_cq>* cq = nullptr;
    if (const int status = to_errno(make<Counted<pmlx_core_cq>>(*function), &cq))
        return status;
    Be32 out[4]{};
    if (const int status = pmlx_execute(function, in, in_size, out, sizeof(out))) {
        unmake(cq);
        return status;
    }
    cq->number = out[2];
    *result = cq;
    return 0;
}

int pmlx_core_cq_destroy(pmlx_core_cq* visible) {
    auto* cq = static_cast<Counted<pmlx_core_cq>*>(visible);
    Be32 in[4]{u32{MLX5_CMD_OP_DESTROY_CQ} << 16};
    Be32 out[4]{};
    const int status = pmlx_execute(cq->function, in, sizeof(in), out, sizeof(out));
    unmake(cq);
    return status;
}

void pmlx_core_cq_arm(pmlx_core_cq*, bool, u32) {}

void pmlx_core_cq_wake(pmlx_core_cq* cq) {
    ++static_cast<Counted<pmlx_core_cq>*>(cq)->function->wakes;
}

int pmlx_listen(mlx5_core_dev* function, planar_provider*, pmlx_listener** listener) {
    return to_errno(make<Counted<Nothing>>(*function),
                    reinterpret_cast<Counted<Nothing>**>(listener));
}

void pmlx_stop_listening(pmlx_listener* listener) {
    unmake(reinterpret_cast<Counted<Nothing>*>(listener));
}

// Cases post and poll these structures as they are.
pmlx_work pmlx_unpack_send(const void* request, bool) {
    return *static_cast<const pmlx_work*>(request);
}

pmlx_work pmlx_unpack_receive(const void* request) { return pmlx_unpack_send(request, false); }

void pmlx_pack_completion(void* array, u32 index, const pmlx_completion* completion) {
    static_cast<pmlx_completion*>(array)[index] = *completion;
}

// An owner is the place for its latest event.
void pmlx_report_qp_event(void* owner, pmlx_event event) {
    *static_cast<pmlx_event*>(owner) = event;
}
void pmlx_report_srq_event(void* owner, pmlx_event event) { pmlx_report_qp_event(owner, event); }
