// SPDX-License-Identifier: GPL-2.0
#include "fake_process.hpp"

using namespace planar;
using namespace planar::mlx5;

namespace {

constexpr u32 umr_cqes = 32;

struct DriverQp : pmlx_driver_qp {
    Box<Pd> pd;
    Box<Cq> own_cq;
    Box<Qp> own_qp;
};

Result<Box<DriverQp>> make_driver_qp(ib_device& process, u32 type, u32 depth) {
    const Firmware& fw = process.adapter.fw();
    auto made = TRY(make_box<DriverQp>());
    made->pd = TRY(Pd::create(fw));
    made->own_cq = TRY(Cq::create(fw, {.cqe = umr_cqes}));
    mlx5_core_dev& mdev = process.mdev;
    auto* entries =
        static_cast<Be32*>(mdev.queues[(mdev.queue_count - 1) % 8].buffer->frags[0].buf);
    const u32 number = mdev.next_number;
    made->cq = made->own_cq.get();
    made->own_qp = TRY(Qp::create(process.adapter.qp_resources(), {.qp_type = type,
                                                                   .pd = made->pd.get(),
                                                                   .send_cq = made->cq,
                                                                   .recv_cq = made->cq,
                                                                   .cap = {depth}}));
    made->qp = made->own_qp.get();
    mdev.completer = {entries, number};
    return made;
}

} // namespace

pmlx_ucontext* pmlx_udata_to_ucontext(const pmlx_udata* udata) { return udata->device->ucontext; }

int pmlx_copy_from_udata(const pmlx_udata* udata, void* to, size_t size) {
    __builtin_memcpy(to, udata->device->input, size);
    return udata->device->mdev.step();
}

int pmlx_copy_from_user(void* to, u64 from, size_t size) {
    __builtin_memcpy(to, std::bit_cast<const void*>(from), size);
    return 0;
}

bool pmlx_is_udata_cleared(const pmlx_udata* udata, size_t from) {
    while (from < udata->inlen && udata->device->input[from] == 0)
        ++from;
    return from == udata->inlen;
}

int pmlx_copy_to_udata(const pmlx_udata* udata, const void* from, size_t size) {
    __builtin_memcpy(udata->device->output, from, size);
    return udata->device->mdev.step();
}

int pmlx_umem_get(ib_device* process, pmlx_range range, u32 access, u64 pgsz_bitmap,
                  pmlx_umem** umem) {
    process->last_pgsz_bitmap = pgsz_bitmap;
    if (const int status = process->mdev.step())
        return status;
    const u64 pages = (range.length + 4095) / 4096;
    const u32& caller = process->mdev.caller;
    for (auto& pin : process->mdev.umems) {
        if (pin.refcount == 0) {
            pin = {{pages, pages, 12, (access & writable_access) != 0}, 1, caller, &caller};
            *umem = &pin;
            return 0;
        }
    }
    return -PLANAR_ENOMEM;
}

int pmlx_umem_get_dmabuf(ib_device* process, int, pmlx_range range, u32 access, u64 pgsz_bitmap,
                         pmlx_umem** umem) {
    return pmlx_umem_get(process, range, access, pgsz_bitmap, umem);
}

u64 pmlx_umem_next_block(pmlx_umem*) { return 0x1000; }
void pmlx_umem_populate_pas(pmlx_umem* umem, void* list, u32 count, u64 low_bits) {
    for (Be64& address : std::span{static_cast<Be64*>(list), count})
        address = pmlx_umem_next_block(umem) | low_bits;
}
pmlx_umem* pmlx_umem_share(pmlx_umem* umem) {
    ++static_cast<mlx5_core_dev::Umem*>(umem)->refcount;
    return umem;
}
bool pmlx_umem_is_of_current_mm(const pmlx_umem* umem) {
    const auto& pin = *static_cast<const mlx5_core_dev::Umem*>(umem);
    return pin.process == *pin.caller;
}
void pmlx_umem_release(pmlx_umem* umem) { --static_cast<mlx5_core_dev::Umem*>(umem)->refcount; }

int pmlx_driver_qp_create(ib_device* process, u32 type, u32 depth, pmlx_driver_qp** qp) {
    return hand_over(make_driver_qp(*process, type, depth), qp);
}

void pmlx_driver_qp_destroy(pmlx_driver_qp* qp) { destroy(static_cast<DriverQp*>(qp)); }
