// SPDX-License-Identifier: GPL-2.0
#include "queue/objects.h"

namespace sim {

#define EQC(member) IFC(create_eq_in, eq_context_entry.member)

Eq::Eq(u32 eqn, QueueObjects& objects, const Command& create)
    : eqn_{eqn}, vhca_{objects.vhca}, uar_{objects.uars.at(create.get(EQC(uar_page)))},
      log_size_(vhca_.within(create.get(EQC(log_eq_size)), IFC(cmd_hca_cap, log_max_eq_sz),
                             "log_eq_size")),
      vector_(create.get(EQC(intr))),
      event_bitmask_{create.get(IFC(create_eq_in, event_bitmask[0]))},
      buffer_{vhca_.bus,
              Dma::write,
              create.input_from(IFC(create_eq_in, pas)),
              create.get(EQC(log_page_size)),
              create.get(EQC(page_offset)),
              eqe::size << log_size_} {
    require(vector_ < PciFunction::vectors, rule::bad_field, "there is no interrupt vector {}",
            vector_);
    uar_->is_kernel = true;
}

void Eq::push(Eqe event) {
    if (entries_between(consumer_index_, producer_index_) >= 1U << log_size_) {
        vhca_.observer.violation({rule::queue_overrun, std::format("EQ {:#x} is full", eqn_)});
        return;
    }
    set(event, eqe::owner, producer_index_ >> log_size_);
    buffer_.publish(producer_index_++ % (1U << log_size_) * eqe::size, event);
    vhca_.observer.eqe(eqn_, event);
    interrupt_if_due();
}

void Eq::ring(const Uar& uar, u32 consumer_index, bool arm) {
    require(&uar == uar_.get(), rule::doorbell, "EQ {:#x} was rung through another's UAR", eqn_);
    consumer_index_ = consumer_index;
    armed_ |= arm;
    interrupt_if_due();
}

void Eq::interrupt_if_due() {
    if (armed_ && entries_between(consumer_index_, producer_index_) != 0) {
        armed_ = false;
        vhca_.bus.interrupt(vector_);
    }
}

} // namespace sim
