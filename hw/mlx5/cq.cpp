// SPDX-License-Identifier: GPL-2.0
#include "cq.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 narrow = sizeof(CompletionEntry), wide = 2 * narrow;

Result<u32> slots_for(const Firmware& firmware, u32 entries) {
    if (entries >= firmware.limit(CAPABILITY(log_max_cq_sz)))
        return Error::invalid;
    return std::bit_ceil(entries + 1);
}

// Unlike a work queue, a CQ must start on a page.
bool is_layout(u64 address, u32 stride) {
    return address % 4096 == 0 && (stride == narrow || stride == wide);
}

void describe_size(Writer<LAYOUT(cqc)> context, const QueueMemory& memory, u32 slots, u32 stride) {
    context.set(IFC(cqc, cqe_sz), stride == wide);
    context.set(IFC(cqc, log_cq_size), std::countr_zero(slots));
    context.set(IFC(cqc, log_page_size), memory.log_page_size());
}

} // namespace

Result<Box<Cq>> Cq::create(const Firmware& firmware, const pmlx_cq_request& request) {
    if (request.flags &
        ~(PMLX_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION | PMLX_UVERBS_CQ_FLAGS_IGNORE_OVERRUN))
        return Error::unsupported;
    if (request.vector >= firmware.facts().completion_vectors)
        return Error::invalid;
    auto cq = TRY(make_box<Cq>(firmware, TRY(slots_for(firmware, request.entries))));
    TRY(cq->start(request,
                  TRY(request.user ? cq->take_user_memory(request) : cq->take_kernel_memory())));
    if (request.user)
        TRY(write_reply(*request.user, cq->number()));
    return cq;
}

// Both return the UAR through which the CQ is armed.
Result<u32> Cq::take_kernel_memory() {
    // An entry that fills a cache line saves the adapter from reading it first.
    stride_ = firmware_.facts().cache_line == wide ? wide : narrow;
    memory_ = TRY(QueueMemory::create(firmware_, size_t{slots_} * stride_));
    for (u32 index = 0; index < slots_; ++index)
        entry(index).opcode_and_owner = static_cast<u8>(CompletionEntry::Opcode::invalid) << 4;
    return firmware_.facts().cq_uar;
}

Result<u32> Cq::take_user_memory(const pmlx_cq_request& request) {
    const pmlx_user& user = *request.user;
    const auto given = TRY(read_request<pmlx_abi_cq>(user, offsetof(pmlx_abi_cq, cqe_comp_en)));
    if (given.cqe_comp_en || given.flags & ~PMLX_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX)
        return Error::unsupported;
    if (!is_layout(given.buf_addr, given.cqe_size) || given.reserved0 || given.reserved1 ||
        !(request.has_uar || given.flags))
        return Error::invalid;
    const u32 uar = request.has_uar ? request.uar : given.uar_page_index;
    page_ = TRY(Context::of(user).hold_page(uar));
    stride_ = given.cqe_size;
    memory_ = TRY(QueueMemory::pin(user, given.buf_addr, size_t{slots_} * stride_, given.db_addr));
    return uar;
}

Result<> Cq::start(const pmlx_cq_request& request, u32 uar) {
    wants_timestamps_ = request.flags & PMLX_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
    u32 event_queue = 0;
    TRY(from_errno(pmlx_event_queue_of(firmware_.function(), request.vector, &event_queue)));
    COMMAND(create_cq, CREATE_CQ) command{memory_.page_list_size()};
    const auto context = command.in().at(IFC(create_cq_in, cq_context));
    describe_size(context, memory_, slots_, stride_);
    context.set(IFC(cqc, oi), (request.flags & PMLX_UVERBS_CQ_FLAGS_IGNORE_OVERRUN) != 0);
    context.set(IFC(cqc, uar_page), uar);
    context.set(IFC(cqc, c_eqn_or_apu_element), event_queue);
    context.set(IFC(cqc, dbr_addr), memory_.record_address());
    memory_.list_pages(command.in(), IFC(create_cq_in, pas));
    const std::span<u8> in = TRY(command.finished_input());
    TRY(memory_.quarantine_if_late(
        firmware_, from_errno(pmlx_core_cq_create(firmware_.function(), in.data(), in.size(),
                                                  memory_.counters(), request.consumer, &core_))));
    watcher_ = {core_->number, core_};
    return {};
}

// mlx5_core forgets the CQ whatever firmware says, so each further try is ours to make.
void Cq::silence() {
    if (!core_)
        return;
    consumer_.lock()->is_silenced = true;
    was_armed_.store(false);
    firmware_.health().unwatch(watcher_);
    destroyed_ = from_errno(pmlx_core_cq_destroy(std::exchange(core_, nullptr)));
}

Result<> Cq::destroy_again() const {
    COMMAND(destroy_cq, DESTROY_CQ) command;
    command.in().set(IFC(destroy_cq_in, cqn), number());
    return command.give_back(firmware_, number());
}

Result<> Cq::try_destroy() {
    const auto is_refused = [&] { return !destroyed_ && destroyed_.error() != Error::timed_out; };
    silence();
    if (is_refused() || (!destroyed_ && pmlx_is_down(firmware_.function())))
        destroyed_ = destroy_again();
    return is_refused() ? destroyed_ : Result<>{};
}

Cq::~Cq() {
    if (!try_destroy() || !destroyed_)
        memory_.quarantine(firmware_);
}

// The process then moves the entries that it has not read.
Result<> Cq::resize(u32 entries, const pmlx_user& user) {
    constexpr u32 size_offset_and_page = 7;
    if (!firmware_.capability(CAPABILITY(cq_resize)))
        return Error::unsupported;
    const u32 slots = TRY(slots_for(firmware_, entries));
    const auto given = TRY(read_request<pmlx_abi_resize_cq>(user, sizeof(pmlx_abi_resize_cq)));
    if (entries == 0 || !is_layout(given.buf_addr, given.cqe_size) || given.reserved0 ||
        given.reserved1)
        return Error::invalid;
    auto resizing = resizing_.lock();
    if (slots == slots_)
        return {};
    auto memory =
        TRY(QueueMemory::pin_entries(user, given.buf_addr, size_t{slots} * given.cqe_size));
    COMMAND(modify_cq, MODIFY_CQ) command{memory.page_list_size()};
    command.in().set(IFC(modify_cq_in, op_mod), MLX5_MODIFY_CQ_IN_OP_MOD_RESIZE_CQ);
    command.in().set(IFC(modify_cq_in, cqn), number());
    command.in().set(
        IFC(modify_cq_in,
            modify_field_select_resize_field_select.resize_field_select.resize_field_select),
        size_offset_and_page);
    describe_size(command.in().at(IFC(modify_cq_in, cq_context)), memory, slots, given.cqe_size);
    memory.list_pages(command.in(), IFC(modify_cq_in, pas));
    TRY(memory.quarantine_if_late(firmware_, command.Mailbox::run(firmware_)));
    memory_.swap_entries(memory);
    slots_ = slots;
    stride_ = given.cqe_size;
    return {};
}

} // namespace planar::mlx5
