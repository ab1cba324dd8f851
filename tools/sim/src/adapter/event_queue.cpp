// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

namespace sim {

#define EQC(member) IFC(create_eq_in, eq_context_entry.member)

EventQueue::EventQueue(u32 number, Hca& hca, const Command& create)
    : number_{number}, hca_{hca}, uar_{hca.objects->uars.at(create.get(EQC(uar_page)))},
      log_size_(
          hca.within(create.get(EQC(log_eq_size)), IFC(cmd_hca_cap, log_max_eq_sz), "log_eq_size")),
      vector_(create.get(EQC(intr))),
      subscriptions_{create.get(IFC(create_eq_in, event_bitmask[0]))},
      buffer_{hca.bus,
              Dma::write,
              create.input_from(IFC(create_eq_in, pas)),
              create.get(EQC(log_page_size)),
              create.get(EQC(page_offset)),
              eqe::size << log_size_} {
    require(vector_ < PciFunction::vectors, rule::bad_field, "there is no interrupt vector {}",
            vector_);
    uar_->is_kernels = true;
}

void EventQueue::push(Event event) {
    if (distance(produced_, consumed_) >= 1U << log_size_) {
        hca_.observer.violation({rule::queue_overrun, std::format("EQ {:#x} is full", number_)});
        return;
    }
    set(event, eqe::owner, produced_ >> log_size_);
    buffer_.publish(produced_++ % (1U << log_size_) * eqe::size, event);
    hca_.observer.event(number_, event);
    interrupt_if_due();
}

void EventQueue::ring(const Uar& uar, u32 consumed, bool arm) {
    require(&uar == uar_.get(), rule::doorbell, "EQ {:#x} was rung through another's UAR", number_);
    consumed_ = consumed;
    armed_ |= arm;
    interrupt_if_due();
}

void EventQueue::interrupt_if_due() {
    if (armed_ && distance(produced_, consumed_) != 0) {
        armed_ = false;
        hca_.bus.interrupt(vector_);
    }
}

} // namespace sim
