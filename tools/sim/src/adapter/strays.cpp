// SPDX-License-Identifier: GPL-2.0
// `simctl stray`: CQEs and EQEs that name queues and ports which do not exist.
#include "adapter/function.h"

#include <ranges>

namespace sim {
namespace {

// Only the CQs of QPs get them. The netdev's CQs have no QP, and a CQE for its drop RQ makes
// mlx5_core oops. A full CQ gets none either, because the overrun would be blamed on the driver.
void send_stray_cqes(const Objects& objects, u32 qpn) {
    for (const auto& cq : objects.queue.cqs | std::views::values) {
        const auto uses_it = [&](const auto& qp) { return qp.second->uses(*cq); };
        if (!cq->is_kernel() || std::ranges::none_of(objects.qp.qps, uses_it))
            continue;
        for (const u8 opcode : {cqe::req, cqe::resp_send, cqe::resp_err}) {
            Cqe entry{};
            set(entry, cqe::opcode, opcode);
            set(entry, cqe::qpn, qpn);
            if (!cq->is_full())
                cq->push(entry);
        }
    }
}

// Each of these fatal events has the number of a live queue, but names another type of queue.
// A driver that ignores the type takes it for an event of the live one.
void send_eqes_of_wrong_type(const Objects& objects) {
    constexpr std::size_t few_enough_for_an_eq = 64;
    const auto borrow_numbers = [&](const auto& owners, const auto& others, eqe::QueueType type) {
        for (const u32 number : owners | std::views::keys | std::views::take(few_enough_for_an_eq))
            if (!others.find(number))
                objects.queue.raise(eqe::wq_catas_error, number, type);
    };
    borrow_numbers(objects.qp.qps, objects.nic.rqs, eqe::QueueType::rq);
    borrow_numbers(objects.qp.qps, objects.nic.sqs, eqe::QueueType::sq);
    borrow_numbers(objects.nic.rqs, objects.qp.qps, eqe::QueueType::qp);
    borrow_numbers(objects.nic.sqs, objects.qp.qps, eqe::QueueType::qp);
}

} // namespace

void Function::send_strays() {
    constexpr u32 unused_qpn = 0xfffff0;
    constexpr u8 unused_port_num = 15;
    refereed([&] {
        send_stray_cqes(*objects_, unused_qpn);
        for (const u8 type : {eqe::wq_catas_error, eqe::srq_last_wqe, eqe::srq_rq_limit})
            objects_->queue.raise(type, unused_qpn);
        send_eqes_of_wrong_type(*objects_);
        vport_.notify(PortEvent::active, unused_port_num);
    });
}

} // namespace sim
