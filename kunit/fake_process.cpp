// SPDX-License-Identifier: GPL-2.0
#include "fake_process.hpp"

using namespace planar;
using namespace planar::mlx5;

namespace {

constexpr u32 updates_completed = 32;

struct DriverQp : pmlx_driver_qp {
    Box<Pd> pd;
    Box<Cq> own_cq;
    Box<Qp> own_qp;
};

Result<Box<DriverQp>> make_driver_qp(ib_device& process, u32 type, u32 depth) {
    const Firmware& firmware = process.adapter.firmware();
    auto made = TRY(make_box<DriverQp>());
    made->pd = TRY(Pd::create(firmware));
    made->own_cq = TRY(Cq::create(firmware, {.entries = updates_completed}));
    mlx5_core_dev& function = process.function;
    auto* entries =
        static_cast<Be32*>(function.queues[(function.queue_count - 1) % 8].buffer->pages[0].memory);
    const u32 number = function.next_number;
    made->cq = made->own_cq.get();
    made->own_qp = TRY(Qp::create(process.adapter.qp_resources(), {.type = type,
                                                                   .pd = made->pd.get(),
                                                                   .send_cq = made->cq,
                                                                   .receive_cq = made->cq,
                                                                   .sizes = {depth}}));
    made->qp = made->own_qp.get();
    function.completer = {entries, number};
    return made;
}

} // namespace

pmlx_context* pmlx_user_context(const pmlx_user* user) { return user->device->context; }

int pmlx_user_read(const pmlx_user* user, void* to, size_t size) {
    __builtin_memcpy(to, user->device->input, size);
    return user->device->function.step();
}

bool pmlx_user_rest_is_zero(const pmlx_user* user, size_t from) {
    while (from < user->in_size && user->device->input[from] == 0)
        ++from;
    return from == user->in_size;
}

int pmlx_user_write(const pmlx_user* user, const void*, size_t) {
    return user->device->function.step();
}

int pmlx_pin(ib_device* process, pmlx_span span, u32 access, u64, pmlx_pinned** pinned) {
    if (const int status = process->function.step())
        return status;
    const u64 pages = (span.size + 4095) / 4096;
    const u32& caller = process->function.caller;
    for (auto& pin : process->function.pins) {
        if (pin.holders == 0) {
            pin = {{pages, pages, 12, (access & writing_access) != 0}, 1, caller, &caller};
            *pinned = &pin;
            return 0;
        }
    }
    return -PLANAR_ENOMEM;
}

u64 pmlx_pinned_next(pmlx_pinned*) { return 0x1000; }
void pmlx_pinned_list(pmlx_pinned* pinned, void* list, u32 count, u64 low_bits) {
    for (Be64& address : std::span{static_cast<Be64*>(list), count})
        address = pmlx_pinned_next(pinned) | low_bits;
}
pmlx_pinned* pmlx_pinned_share(pmlx_pinned* pinned) {
    ++static_cast<mlx5_core_dev::Pin*>(pinned)->holders;
    return pinned;
}
bool pmlx_pinned_is_callers(const pmlx_pinned* pinned) {
    const auto& pin = *static_cast<const mlx5_core_dev::Pin*>(pinned);
    return pin.process == *pin.caller;
}
void pmlx_unpin(pmlx_pinned* pinned) { --static_cast<mlx5_core_dev::Pin*>(pinned)->holders; }

int pmlx_driver_qp_create(ib_device* process, u32 type, u32 depth, pmlx_driver_qp** qp) {
    return hand_over(make_driver_qp(*process, type, depth), qp);
}

void pmlx_driver_qp_destroy(pmlx_driver_qp* qp) { destroy(static_cast<DriverQp*>(qp)); }
