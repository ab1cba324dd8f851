// SPDX-License-Identifier: GPL-2.0
#include "fake_process.hpp"

using namespace planar;
using namespace planar::mlx5;

namespace {

struct DriverPd : pmlx_driver_pd {
    ib_device* process;
    Box<Pd> own;
};

struct DriverQp : pmlx_driver_qp {
    Box<Cq> own_cq;
    Box<Qp> own_qp;
};

Result<Box<DriverPd>> make_driver_pd(ib_device& process) {
    auto made = TRY(make_box<DriverPd>());
    made->process = &process;
    made->own = TRY(Pd::create(process.adapter.fw()));
    made->pd = made->own.get();
    return made;
}

Result<Box<DriverQp>> make_driver_qp(const DriverPd& pd, u32 type, u32 depth,
                                     pmlx_umr_queue* owner) {
    ib_device& process = *pd.process;
    auto made = TRY(make_box<DriverQp>());
    made->own_cq = TRY(Cq::create(process.adapter.fw(), {.cqe = depth}));
    mlx5_core_dev& mdev = process.mdev;
    auto* entries =
        static_cast<Be32*>(mdev.queues[(mdev.queue_count - 1) % 8].buffer->frags[0].buf);
    const u32 number = mdev.next_number;
    made->cq = made->own_cq.get();
    made->own_qp = TRY(Qp::create(
        process.adapter.qp_resources(),
        {.qp_type = type, .pd = pd.pd, .send_cq = made->cq, .recv_cq = made->cq, .cap = {depth}}));
    made->qp = made->own_qp.get();
    mdev.completer = {.entries = entries, .qp_number = number, .owner = owner, .cq = made->cq};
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
            pin = {{pages, pages, 0x1000, &pin.whole, 12, (access & writable_access) != 0},
                   1,
                   caller,
                   &caller,
                   {0x1000, pages * 4096}};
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

pmlx_dma_range pmlx_unpack_sg(const scatterlist* sg) { return {sg->dma, sg->length, sg->next}; }
pmlx_umem* pmlx_umem_share(pmlx_umem* umem) {
    ++static_cast<mlx5_core_dev::Umem*>(umem)->refcount;
    return umem;
}
bool pmlx_umem_is_of_current_mm(const pmlx_umem* umem) {
    const auto& pin = *static_cast<const mlx5_core_dev::Umem*>(umem);
    return pin.process == *pin.caller;
}
void pmlx_umem_release(pmlx_umem* umem) { --static_cast<mlx5_core_dev::Umem*>(umem)->refcount; }

int pmlx_driver_pd_alloc(ib_device* process, pmlx_driver_pd** pd) {
    return hand_over(make_driver_pd(*process), pd);
}

void pmlx_driver_pd_dealloc(pmlx_driver_pd* pd) { destroy(static_cast<DriverPd*>(pd)); }

int pmlx_driver_qp_create(pmlx_driver_pd* pd, u32 type, u32 depth, pmlx_umr_queue* owner,
                          pmlx_driver_qp** qp) {
    return hand_over(make_driver_qp(*static_cast<DriverPd*>(pd), type, depth, owner), qp);
}

void pmlx_driver_qp_destroy(pmlx_driver_qp* qp) { destroy(static_cast<DriverQp*>(qp)); }
