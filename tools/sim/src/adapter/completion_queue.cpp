// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

namespace sim {
namespace {

#define CQC(member) IFC(create_cq_in, cq_context.member)

std::size_t stride(const Command& create) {
    const u64 code = create.get(CQC(cqe_sz));
    require(code <= 1, rule::bad_field, "cqe_sz is {}", code);
    require(!create.get(CQC(cqe_comp_en)) && !create.get(CQC(cc)), rule::unmodelled_feature,
            "compressed and collapsed CQs");
    return cqe::size << code;
}

} // namespace

CompletionQueue::CompletionQueue(u32 number, Hca& hca, const Command& create)
    : number_{number}, hca_{hca}, uar_{hca.objects->uars.at(create.get(CQC(uar_page)))},
      events_{hca.objects->eqs.at(create.get(CQC(c_eqn_or_apu_element)))},
      log_size_(
          hca.within(create.get(CQC(log_cq_size)), IFC(cmd_hca_cap, log_max_cq_sz), "log_cq_size")),
      ignores_overrun_(create.get(CQC(oi))), stride_{stride(create)},
      record_{checked_doorbell_record(hca.bus, create.get(CQC(dbr_addr)))},
      buffer_{hca.bus,
              Dma::write,
              create.input_from(IFC(create_cq_in, pas)),
              create.get(CQC(log_page_size)),
              create.get(CQC(page_offset)),
              stride_ << log_size_} {}

bool CompletionQueue::is_full() const {
    return distance(produced_, read_doorbell_record(hca_.bus, record_)) >= 1U << log_size_;
}

void CompletionQueue::write(Completion completion) {
    set(completion, cqe::owner, produced_ >> log_size_);
    buffer_.publish((produced_++ % (1U << log_size_) + 1) * stride_ - cqe::size, completion);
    hca_.observer.completion(number_, completion);
}

// A last entry in the old buffer tells its reader to move what is before it to the new one.
void CompletionQueue::resize(const Command& command) {
    // Its context and pages lie where CREATE_CQ has them.
    const u64 log_size =
        hca_.within(command.get(CQC(log_cq_size)), IFC(cmd_hca_cap, log_max_cq_sz), "log_cq_size");
    QueueBuffer buffer{hca_.bus,
                       Dma::write,
                       command.input_from(IFC(modify_cq_in, pas)),
                       command.get(CQC(log_page_size)),
                       command.get(CQC(page_offset)),
                       stride(command) << log_size};
    const u32 unread = distance(produced_, read_doorbell_record(hca_.bus, record_));
    if (failed_ || is_full() || unread >= 1U << log_size)
        throw Refusal{Status::bad_parameter};
    Completion marker{};
    set(marker, cqe::opcode, cqe::resized);
    write(marker);
    log_size_ = log_size;
    stride_ = stride(command);
    buffer_ = std::move(buffer);
}

void CompletionQueue::push(Completion completion) {
    if (failed_)
        return;
    if (!ignores_overrun_ && is_full()) {
        overrun();
        return;
    }
    write(completion);
    const bool solicited =
        get(completion, cqe::solicited) || get(completion, cqe::opcode) >= cqe::requester_error;
    if (solicited)
        after_last_solicited_ = produced_;
    if (armed_ == Armed::for_any || (armed_ == Armed::for_solicited && solicited))
        notify();
}

// Entries that the driver has not seen yet count as new.
void CompletionQueue::arm(const Uar& uar, u32 consumed, bool solicited_only) {
    require(&uar == uar_.get(), rule::doorbell, "CQ {:#x} was armed through another's UAR",
            number_);
    armed_ = std::max(armed_, solicited_only ? Armed::for_solicited : Armed::for_any);
    const u32 unseen = distance(produced_, consumed);
    if (solicited_only ? distance(produced_, after_last_solicited_) < unseen : unseen > 0)
        notify();
}

void CompletionQueue::notify() {
    armed_ = Armed::no;
    Event event{};
    set(event, eqe::type, eqe::completion);
    set(event, eqe::queue, number_);
    events_->push(event);
}

void CompletionQueue::overrun() {
    failed_ = true;
    hca_.blame(uar_->is_kernels, {rule::queue_overrun, std::format("CQ {:#x} is full", number_)});
    Event event{};
    set(event, eqe::type, eqe::cq_error);
    set(event, eqe::failed_cqn, number_);
    set(event, eqe::cq_syndrome, 1);
    hca_.raise(event);
}

} // namespace sim
