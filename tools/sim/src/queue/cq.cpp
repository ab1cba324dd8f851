// SPDX-License-Identifier: GPL-2.0
#include "queue/objects.h"

namespace sim {
namespace {

// MODIFY_CQ has its context at the same offset.
#define CQC(member) IFC(create_cq_in, cq_context.member)

constexpr u64 cqe_sz_128_padded = 2;

std::size_t cqe_size(const Vhca& vhca, const Command& command) {
    const u64 code = command.get(CQC(cqe_sz));
    require(code <= cqe_sz_128_padded, rule::bad_field, "cqe_sz is {}", code);
    REQUIRE_CAPABILITY(vhca, code == cqe_sz_128_padded, cqe_128_always);
    require(!command.get(CQC(cc)), rule::unmodelled_feature, "collapsed CQs");
    return code == MLX5_CQC_CQE_SZ_64_BYTES ? cqe::size : 2 * cqe::size;
}

std::optional<MiniCqeFormat> compression(const Vhca& vhca, const Command& create) {
    if (!create.get(CQC(cqe_comp_en)))
        return std::nullopt;
    REQUIRE_CAPABILITY(vhca, cqe_size(vhca, create) == cqe::size, cqe_compression);
    REQUIRE_CAPABILITY(vhca, cqe_size(vhca, create) > cqe::size, cqe_compression_128);
    const auto format = static_cast<MiniCqeFormat>(create.get(CQC(mini_cqe_res_format)));
    require(format <= MiniCqeFormat::checksum && !create.get(CQC(cqe_compression_layout)),
            rule::unmodelled_feature, "mini CQEs with a stride index, and enhanced compression");
    return format;
}

bool restarts_at_each_cqe(const Vhca& vhca, const Command& command) {
    const bool restarts = command.get(CQC(cq_period_mode)) == MLX5_CQ_PERIOD_MODE_START_FROM_CQE;
    REQUIRE_CAPABILITY(vhca, restarts, cq_period_start_from_cqe);
    return restarts;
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
      cqe_size_{cqe_size(vhca_, create)}, is_padded_{create.get(CQC(cqe_sz)) == cqe_sz_128_padded},
      compression_{compression(vhca_, create)},
      moderation_{std::chrono::microseconds(create.get(CQC(cq_period))),
                  static_cast<u32>(create.get(CQC(cq_max_count))),
                  restarts_at_each_cqe(vhca_, create)},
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

bool Cq::has_room_for(std::size_t entries) const { return unpolled() + entries <= 1U << log_size_; }

// In a CQ of 128-byte entries, the CQE is the second half of its entry.
std::size_t Cq::offset_of(u32 index) const {
    return (index % (1U << log_size_) + 1) * cqe_size_ - cqe::size;
}

void Cq::write(Cqe entry, View first_half) {
    const std::size_t offset = offset_of(producer_index_);
    if (is_padded_ || !first_half.empty()) {
        const Span before = buffer_.at(offset - cqe::size, cqe::size);
        std::ranges::fill(before, 0);
        copy(before, first_half);
    }
    set(entry, cqe::owner, producer_index_++ >> log_size_);
    buffer_.publish(offset, entry);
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
                       cqe_size(vhca_, command) << log_size};
    const u32 to_copy = unpolled();
    if (has_overrun_ || is_full() || to_copy >= 1U << log_size)
        throw Refusal{Status::bad_parameter};
    Cqe last{};
    set(last, cqe::opcode, cqe::resize_cq);
    write(last);
    log_size_ = log_size;
    cqe_size_ = cqe_size(vhca_, command);
    is_padded_ = command.get(CQC(cqe_sz)) == cqe_sz_128_padded;
    buffer_ = std::move(buffer);
}

void Cq::moderate(const Command& command) {
    // The bits of modify_field_select, as the kernel's cq.h has them.
    constexpr u64 period = 1 << 0, count = 1 << 1, period_mode = 1 << 4;
    const u64 selected = command.get(IFC(modify_cq_in, modify_field_select_resize_field_select));
    require(vhca_.capability(IFC(cmd_hca_cap, cq_moderation)), rule::unknown_opcode,
            "the adapter lacks cq_moderation");
    require(!(selected & ~(period | count | period_mode)), rule::unmodelled_feature,
            "modify_field_select {:#x}", selected);
    REQUIRE_CAPABILITY(vhca_, selected & period_mode, cq_period_mode_modify);
    if (selected & period_mode)
        moderation_.restarts_at_each_cqe = restarts_at_each_cqe(vhca_, command);
    if (selected & period)
        moderation_.period = std::chrono::microseconds(command.get(CQC(cq_period)));
    if (selected & count)
        moderation_.max_count = command.get(CQC(cq_max_count));
}

// The CQ may be destroyed before the step is due. No step does harm to the next of its number.
std::function<void()> Cq::later(void (Cq::*step)()) const {
    return [&objects = objects_, cqn = cqn_, step] {
        try {
            if (Cq* cq = objects.cqs.find(cqn))
                (cq->*step)();
        } catch (const Violation& violation) {
            objects.vhca.observer.violation(violation);
        }
    };
}

// A session holds only the CQEs of packets that arrive together, so compression delays nothing.
void Cq::push(Cqe entry, View scattered) {
    const bool fits_in_cqe = scattered.size() <= cqe::size / 2;
    if (!scattered.empty())
        set(entry, cqe::format, fits_in_cqe ? cqe::inline_data_32 : cqe::inline_data_64);
    if (fits_in_cqe)
        copy(entry, std::exchange(scattered, {}));
    if (!session_.empty() &&
        (!continues_session(session_.back(), entry) ||
         session_.size() >= vhca_.capability(IFC(cmd_hca_cap, cqe_compression_max_num))))
        end_session();
    if (!compression_ || !is_compressible(entry)) {
        deliver(entry, scattered);
        return;
    }
    if (session_.empty())
        vhca_.fabric.after_delivery(later(&Cq::end_session));
    session_.push_back(entry);
}

void Cq::deliver(const Cqe& entry, View first_half) {
    if (has_overrun_)
        return;
    if (!ignores_overrun_ && is_full()) {
        overrun();
        return;
    }
    write(entry, first_half);
    const bool solicited = get(entry, cqe::solicited) || get(entry, cqe::opcode) >= cqe::req_err;
    if (solicited)
        solicit_producer_index_ = producer_index_;
    announce(1, solicited);
}

void Cq::end_session() {
    const std::vector<Cqe> session = std::exchange(session_, {});
    if (session.size() < 2 || has_overrun_ || !has_room_for(session.size())) {
        for (const Cqe& entry : session)
            deliver(entry);
        return;
    }
    for (auto& [place, slot] : compress(session, *compression_)) {
        if (place == 0)
            set(slot, cqe::owner, producer_index_ >> log_size_);
        buffer_.publish(offset_of(producer_index_ + place), slot);
    }
    producer_index_ += session.size();
    for (const Cqe& entry : session)
        vhca_.observer.cqe(cqn_, entry);
    announce(session.size(), false);
}

void Cq::announce(u32 entries, bool solicited) {
    if (armed_ == Armed::no || (armed_ == Armed::for_solicited && !solicited))
        return;
    const bool is_first = std::exchange(unannounced_, unannounced_ + entries) == 0;
    if (moderation_.period.count() == 0 || unannounced_ >= moderation_.max_count) {
        notify();
        return;
    }
    Timers& timers = vhca_.fabric.timers();
    if (is_first || moderation_.restarts_at_each_cqe) {
        period_end_ = timers.now() + moderation_.period;
        timers.after(moderation_.period, later(&Cq::on_period_end));
    }
}

void Cq::on_period_end() {
    if (unannounced_ > 0 && vhca_.fabric.timers().now() >= period_end_)
        notify();
}

// A CQE that the driver has not polled yet counts as a new one.
void Cq::arm(const Uar& uar, u32 consumer_index, bool solicited_only) {
    require(&uar == uar_.get(), rule::doorbell, "CQ {:#x} was armed through another's UAR", cqn_);
    armed_ = std::max(armed_, solicited_only ? Armed::for_solicited : Armed::for_any);
    const u32 unseen = entries_between(consumer_index, producer_index_);
    const bool solicited = entries_between(solicit_producer_index_, producer_index_) < unseen;
    if (unseen > 0 && unannounced_ == 0)
        announce(unseen, solicited);
}

void Cq::notify() {
    armed_ = Armed::no;
    unannounced_ = 0;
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
