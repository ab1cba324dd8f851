// SPDX-License-Identifier: GPL-2.0
#include "cq.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 cqe_64 = sizeof(mlx5_cqe64), cqe_128 = 2 * cqe_64;

Result<u32> nent_for(const Firmware& fw, u32 cqe) {
    const u32 max_cqe = fw.limit(CAP_GEN(log_max_cq_sz)) - 1;
    if (cqe > max_cqe)
        return REFUSE(Error::invalid, "cqe %u is above max_cqe %u", cqe, max_cqe);
    return std::bit_ceil(cqe + 1);
}

// Unlike a work queue, a CQ must start on a page.
template <typename Ucmd> Result<> check_cq_buffer(const Ucmd& ucmd) {
    if (ucmd.buf_addr % MLX5_ADAPTER_PAGE_SIZE != 0)
        return REFUSE(Error::invalid, "a CQ's buf_addr %#llx is not on a page", ucmd.buf_addr);
    if (ucmd.cqe_size != cqe_64 && ucmd.cqe_size != cqe_128)
        return REFUSE(Error::invalid, "cqe_size %u is neither 64 nor 128", ucmd.cqe_size);
    if (ucmd.reserved0 || ucmd.reserved1)
        return REFUSE(Error::invalid, "a reserved field of a CQ's udata is not zero");
    return {};
}

void set_cq_size(Writer<LAYOUT(cqc)> cqc, const QueueMemory& memory, u32 nent, u32 cqe_size,
                 bool is_padded) {
    cqc.set(IFC(cqc, cqe_sz), cqe_size == cqe_64 ? CQE_STRIDE_64
                              : is_padded        ? CQE_STRIDE_128_PAD
                                                 : CQE_STRIDE_128);
    cqc.set(IFC(cqc, log_cq_size), std::countr_zero(nent));
    cqc.set(IFC(cqc, log_page_size), memory.log_page_size());
}

} // namespace

Result<Box<Cq>> Cq::create(const Firmware& fw, const pmlx_cq_init_attr& attr) {
    if (attr.flags & ~(IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION | IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN))
        return REFUSE(Error::unsupported, "CQ flags %#x are not all known", attr.flags);
    if (attr.comp_vector >= fw.info().num_comp_vectors)
        return REFUSE(Error::invalid, "comp_vector %u of %u", attr.comp_vector,
                      fw.info().num_comp_vectors);
    auto cq = TRY(make_box<Cq>(fw, TRY(nent_for(fw, attr.cqe))));
    if (attr.flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
        cq->timestamps_ = Timestamps::free_running;
    const u32 uar_page = TRY(attr.udata ? cq->pin_user_memory(attr) : cq->alloc_kernel_memory());
    TRY(cq->create_in_firmware(attr, uar_page));
    if (attr.udata)
        TRY(write_resp(*attr.udata, cq->cqn()));
    return cq;
}

Result<u32> Cq::alloc_kernel_memory() {
    // A CQE that fills a cache line saves the adapter from reading the line first.
    cqe_size_ = fw_.info().cache_line_size == cqe_128 ? cqe_128 : cqe_64;
    memory_ = TRY(QueueMemory::alloc(fw_, size_t{nent_} * cqe_size_));
    mark_invalid(memory_, nent_);
    return fw_.info().cq_uar;
}

Result<u32> Cq::pin_user_memory(const pmlx_cq_init_attr& attr) {
    const pmlx_udata& udata = *attr.udata;
    const auto ucmd =
        TRY(read_ucmd<mlx5_ib_create_cq>(udata, offsetof(mlx5_ib_create_cq, cqe_comp_en)));
    if (ucmd.flags & ~(MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX |
                       MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD | MLX5_IB_CREATE_CQ_FLAGS_REAL_TIME_TS))
        return REFUSE(Error::unsupported, "a CQ's udata flags %#x are not all known", ucmd.flags);
    TRY(check_cq_buffer(ucmd));
    TRY(choose_cqe_format(ucmd));
    if (!attr.has_uar_index && !(ucmd.flags & MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX))
        return REFUSE(Error::invalid, "a process's CQ must name its UAR");
    const u32 uar_page = attr.has_uar_index ? attr.uar_index : ucmd.uar_page_index;
    uar_ = TRY(Ucontext::of(udata).get_uar(uar_page));
    memory_ = TRY(QueueMemory::pin(udata, ucmd.buf_addr, size_t{nent_} * cqe_size_, ucmd.db_addr));
    return uar_page;
}

u32 Cq::mini_cqe_formats(const Firmware& fw) {
    return MLX5_IB_CQE_RES_FORMAT_HASH | MLX5_IB_CQE_RES_FORMAT_CSUM |
           (fw.cap(CAP_GEN(mini_cqe_resp_stride_index)) ? MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX : 0);
}

// Only the process reads its CQEs, so we just pass on how it wants them.
Result<> Cq::choose_cqe_format(const mlx5_ib_create_cq& ucmd) {
    cqe_size_ = ucmd.cqe_size;
    if (ucmd.flags & MLX5_IB_CREATE_CQ_FLAGS_REAL_TIME_TS)
        timestamps_ = Timestamps::real_time;
    is_padded_ = ucmd.flags & MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD;
    if (is_padded_ && (cqe_size_ != cqe_128 || !fw_.cap(CAP_GEN(cqe_128_always))))
        return REFUSE(Error::unsupported, "CQEs of %u bytes cannot be padded", cqe_size_);
    if (!ucmd.cqe_comp_en)
        return {};
    if (!(cqe_size_ == cqe_128 ? fw_.cap(CAP_GEN(cqe_compression_128))
                               : fw_.cap(CAP_GEN(cqe_compression))))
        return REFUSE(Error::unsupported, "CQEs of %u bytes cannot be compressed", cqe_size_);
    const u32 format = ucmd.cqe_comp_res_format;
    if (format == 0 || format & (format - 1) || format > MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX)
        return REFUSE(Error::invalid, "cqe_comp_res_format %#x is not one format", format);
    if (!(format & mini_cqe_formats(fw_)))
        return REFUSE(Error::unsupported, "firmware lacks cqe_comp_res_format %#x", format);
    constexpr u8 hash = 0;
    mini_cqe_res_format_ = format == MLX5_IB_CQE_RES_FORMAT_HASH ? hash
                           : format == MLX5_IB_CQE_RES_FORMAT_CSUM
                               ? u8{MLX5_CQE_FORMAT_CSUM}
                               : u8{MLX5_CQE_FORMAT_CSUM_STRIDX};
    return {};
}

Result<> Cq::create_in_firmware(const pmlx_cq_init_attr& attr, u32 uar_page) {
    u32 eqn = 0;
    TRY(from_errno(pmlx_comp_eqn_get(fw_.mdev(), attr.comp_vector, &eqn)));
    COMMAND(create_cq, CREATE_CQ) command{memory_.pas_size()};
    const auto cqc = command.in().at(IFC(create_cq_in, cq_context));
    set_cq_size(cqc, memory_, nent_, cqe_size_, is_padded_);
    cqc.set(IFC(cqc, cqe_comp_en), mini_cqe_res_format_.has_value());
    cqc.set(IFC(cqc, mini_cqe_res_format), mini_cqe_res_format_.value_or(0));
    cqc.set(IFC(cqc, oi), (attr.flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN) != 0);
    cqc.set(IFC(cqc, uar_page), uar_page);
    cqc.set(IFC(cqc, c_eqn_or_apu_element), eqn);
    cqc.set(IFC(cqc, dbr_addr), memory_.dbr_addr());
    memory_.set_pas(command.in(), IFC(create_cq_in, pas));
    const std::span<u8> in = TRY(command.checked_input());
    TRY(memory_.quarantine_if_timed_out(
        fw_, from_errno(pmlx_core_cq_create(fw_.mdev(), in.data(), in.size(), memory_.db(),
                                            attr.ibcq, &core_))));
    cqn_ = core_->cqn;
    watcher_.cq = core_;
    return {};
}

// Three callers use core_. `arm` finds is_dying under the lock, and Health has let go once we have
// left its list. `wake_if_dead` comes from a post, and ib_core destroys no CQ that has a QP.
void Cq::pre_destroy() {
    auto modifying = modify_.lock();
    if (!core_)
        return;
    consumer_.lock()->is_dying = true;
    if (was_armed_.load()) {
        was_armed_.store(false);
        fw_.health().unwatch(watcher_);
    }
    orphan_.take_over(fw_, cqn_, from_errno(pmlx_core_cq_destroy(std::exchange(core_, nullptr))));
}

Result<> Cq::destroy() {
    pre_destroy();
    return orphan_.destroy();
}

Cq::~Cq() {
    pre_destroy();
    if (!orphan_.destroy_finally())
        memory_.quarantine(fw_);
}

Result<> Cq::moderate(u16 count, u16 period) {
    if (!fw_.cap(CAP_GEN(cq_moderation)))
        return REFUSE(Error::unsupported, "moderation needs the capability cq_moderation");
    // ib_core stops its adaptive moderation only after `pre_destroy`.
    auto modifying = modify_.lock();
    if (!core_)
        return REFUSE(Error::invalid, "CQ %#x is destroyed, and may be another's", cqn_);
    COMMAND(modify_cq, MODIFY_CQ) command;
    command.in().set(IFC(modify_cq_in, cqn), cqn_);
    command.in().set(
        IFC(modify_cq_in,
            modify_field_select_resize_field_select.modify_field_select.modify_field_select),
        MLX5_CQ_MODIFY_PERIOD | MLX5_CQ_MODIFY_COUNT);
    command.in().set(IFC(modify_cq_in, cq_context.cq_max_count), count);
    command.in().set(IFC(modify_cq_in, cq_context.cq_period), period);
    return command.exec(fw_);
}

Result<> Cq::resize(u32 cqe, const pmlx_udata* udata) {
    if (!fw_.cap(CAP_GEN(cq_resize)))
        return REFUSE(Error::unsupported, "resizing needs the capability cq_resize");
    const u32 nent = TRY(nent_for(fw_, cqe));
    if (cqe == 0)
        return REFUSE(Error::invalid, "a CQ cannot be resized to no entries");
    return udata ? resize_for_user(nent, *udata) : resize_for_kernel(nent);
}

// The process then moves the CQEs that it has not read.
Result<> Cq::resize_for_user(u32 nent, const pmlx_udata& udata) {
    const auto ucmd = TRY(read_ucmd<mlx5_ib_resize_cq>(udata, sizeof(mlx5_ib_resize_cq)));
    TRY(check_cq_buffer(ucmd));
    auto modifying = modify_.lock();
    if (nent == nent_)
        return {};
    auto memory = TRY(QueueMemory::pin_buf(udata, ucmd.buf_addr, size_t{nent} * ucmd.cqe_size));
    TRY(resize_in_firmware(memory, nent, ucmd.cqe_size));
    memory_.swap_buf(memory);
    nent_ = nent;
    cqe_size_ = ucmd.cqe_size;
    return {};
}

Result<> Cq::resize_for_kernel(u32 nent) {
    auto modifying = modify_.lock();
    if (nent == nent_)
        return {};
    auto memory = TRY(QueueMemory::alloc_buf(fw_, size_t{nent} * cqe_size_));
    mark_invalid(memory, nent);
    TRY(resize_in_firmware(memory, nent, cqe_size_));
    move_to(memory, nent);
    return {};
}

Result<> Cq::resize_in_firmware(QueueMemory& memory, u32 nent, u32 cqe_size) const {
    COMMAND(modify_cq, MODIFY_CQ) command{memory.pas_size()};
    command.in().set(IFC(modify_cq_in, op_mod), MLX5_MODIFY_CQ_IN_OP_MOD_RESIZE_CQ);
    command.in().set(IFC(modify_cq_in, cqn), cqn_);
    command.in().set(
        IFC(modify_cq_in,
            modify_field_select_resize_field_select.resize_field_select.resize_field_select),
        MLX5_MODIFY_CQ_MASK_LOG_SIZE | MLX5_MODIFY_CQ_MASK_PG_OFFSET | MLX5_MODIFY_CQ_MASK_PG_SIZE);
    set_cq_size(command.in().at(IFC(modify_cq_in, cq_context)), memory, nent, cqe_size, is_padded_);
    memory.set_pas(command.in(), IFC(modify_cq_in, pas));
    return memory.quarantine_if_timed_out(fw_, command.exec(fw_));
}

} // namespace planar::mlx5
