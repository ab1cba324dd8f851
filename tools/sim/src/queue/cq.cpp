// SPDX-License-Identifier: GPL-2.0
#include "queue/objects.h"

namespace sim {
namespace {

// MODIFY_CQ has its context at the same offset.
#define CQC(member) IFC(create_cq_in, cq_context.member)

std::size_t cqe_size(const Command& command) {
    const u64 code = command.get(CQC(cqe_sz));
    require(code <= MLX5_CQC_CQE_SZ_128_BYTES, rule::bad_field, "cqe_sz is {}", code);
    require(!command.get(CQC(cqe_comp_en)) && !command.get(CQC(cc)), rule::unmodelled_feature,
            "compressed and collapsed CQs");
    return cqe::size << code;
}

u64 log_cq_size(const Vhca& vhca, const Command& command) {
    return vhca.within(command.get(CQC(log_cq_size)), IFC(cmd_hca_cap, log_max_cq_sz),
                       "log_cq_size");
}

} // namespace

Cq::Cq(u32 cqn, QueueObjects& objects, const Command& create)
    : cqn_{cqn}, objects_{objects}, vhca_{objects.vhca},
      uar_{objects.uars.at(create.get(CQC(uar_page)))},
      eq_{objects.eqs.at(create.get(CQC(c_eqn_or_apu_element)))},
      log_size_(log_cq_size(vhca_, create)), ignores_overrun_(create.get(CQC(oi))),
      cqe_size_{cqe_size(create)},
      db_record_{checked_db_record(vhca_.bus, create.get(CQC(dbr_addr)))},
      buffer_{vhca_.bus,
              Dma::write,
              create.input_from(IFC(create_cq_in, pas)),
              create.get(CQC(log_page_size)),
              create.get(CQC(page_offset)),
              cqe_size_ << log_size_} {}

u32 Cq::unpolled() const {
    return entries_between(read_db_record(vhca_.bus, db_record_), producer_index_);
}

// In a CQ of 128-byte entries, the CQE is the second half of its entry.
void Cq::write(Cqe entry) {
    set(entry, cqe::owner, producer_index_ >> log_size_);
    buffer_.publish((producer_index_++ % (1U << log_size_) + 1) * cqe_size_ - cqe::size, entry);
    vhca_.observer.cqe(cqn_, entry);
}

// The old buffer gets a last CQE, which tells the driver to copy those before it to the new one.
void Cq::resize(const Command& command) {
    const u64 log_size = log_cq_size(vhca_, command);
    QueueBuffer buffer{vhca_.bus,
                       Dma::write,
                       command.input_from(IFC(modify_cq_in, pas)),
                       command.get(CQC(log_page_size)),
                       command.get(CQC(page_offset)),
                       cqe_size(command) << log_size};
    const u32 to_copy = unpolled();
    if (has_overrun_ || is_full() || to_copy >= 1U << log_size)
        throw Refusal{Status::bad_parameter};
    Cqe last{};
    set(last, cqe::opcode, cqe::resize_cq);
    write(last);
    log_size_ = log_size;
    cqe_size_ = cqe_size(command);
    buffer_ = std::move(buffer);
}

void Cq::push(Cqe entry) {
    if (has_overrun_)
        return;
    if (!ignores_overrun_ && is_full()) {
        overrun();
        return;
    }
    write(entry);
    const bool solicited = get(entry, cqe::solicited) || get(entry, cqe::opcode) >= cqe::req_err;
    if (solicited)
        solicit_producer_index_ = producer_index_;
    if (armed_ == Armed::for_any || (armed_ == Armed::for_solicited && solicited))
        notify();
}

// A CQE that the driver has not polled yet raises the event at once.
void Cq::arm(const Uar& uar, u32 consumer_index, bool solicited_only) {
    require(&uar == uar_.get(), rule::doorbell, "CQ {:#x} was armed through another's UAR", cqn_);
    armed_ = std::max(armed_, solicited_only ? Armed::for_solicited : Armed::for_any);
    const u32 unseen = entries_between(consumer_index, producer_index_);
    if (solicited_only ? entries_between(solicit_producer_index_, producer_index_) < unseen
                       : unseen > 0)
        notify();
}

void Cq::notify() {
    armed_ = Armed::no;
    Eqe event{};
    set(event, eqe::type, eqe::comp);
    set(event, eqe::comp_cqn, cqn_);
    eq_->push(event);
}

void Cq::overrun() {
    has_overrun_ = true;
    vhca_.blame(is_kernel(), {rule::queue_overrun, std::format("CQ {:#x} is full", cqn_)});
    Eqe event{};
    set(event, eqe::type, eqe::cq_error);
    set(event, eqe::cq_err_cqn, cqn_);
    set(event, eqe::cq_err_syndrome, MLX5_CQ_ERROR_SYNDROME_CQ_OVERRUN);
    objects_.raise(event);
}

} // namespace sim
