// SPDX-License-Identifier: GPL-2.0
// A process with a context, a PD and a doorbell page on the fake mlx5_core.
#pragma once

#include "../hw/mlx5/raw_qp.hpp"
#include "fake_process.hpp"

namespace planar::test {

using namespace mlx5;

inline constexpr pmlx_span large{.size = 600 << 12}, small{.size = 8};

struct Session : Pinned {
    static Result<Box<Session>> open(mlx5_core_dev& function) {
        auto session = TRY(make_box<Session>());
        session->adapter = TRY(Adapter::create(&function));
        session->process = TRY(make_box<ib_device>(function, *session->adapter));
        session->context = TRY(Context::create(
            session->firmware(), session->process->asks(pmlx_abi_context{
                                     .max_cqe_version = 1, .lib_caps = PMLX_LIB_CAP_DYN_UAR})));
        session->process->context = session->context.get();
        session->pd = TRY(Pd::create(session->firmware()));
        session->page = TRY(session->context->add_page(PMLX_IB_UAPI_UAR_ALLOC_TYPE_NC));
        return session;
    }
    ~Session() { drop_page(); }

    const Firmware& firmware() const { return adapter->firmware(); }
    Mkey::Owner owner() const { return {firmware(), *pd, 1}; }

    void drop_page() {
        if (page.page)
            context->remove_page(*static_cast<UserPage*>(std::exchange(page.page, nullptr)));
    }

    Result<Box<Cq>> make_cq() const {
        return Cq::create(firmware(), {.entries = 7,
                                       .user = &process->asks(pmlx_abi_cq{.cqe_size = 64}),
                                       .has_uar = true,
                                       .uar = page.index});
    }

    Result<Box<Mkey>> make_region(pmlx_span span, u32 access = 0) const {
        return adapter->keys().register_region(owner(), process->asks(), span, access);
    }

    void free_region(Box<Mkey> key) const { adapter->keys().deregister(std::move(key)); }

    [[gnu::noinline]] Result<Box<Qp>> make_qp(u32 type, Cq& cq) const {
        const pmlx_abi_qp own{
            .sq_wqe_count = 4, .flags = PMLX_QP_FLAG_UAR_PAGE_INDEX, .bfreg_index = page.index};
        return Qp::create(adapter->qp_resources(), {.type = type,
                                                    .pd = pd.get(),
                                                    .send_cq = &cq,
                                                    .receive_cq = &cq,
                                                    .user = &process->asks(own)});
    }

    [[gnu::noinline]] Result<Box<RawQp>> make_raw_qp(Cq& cq, u32 flags = 0) const {
        const pmlx_abi_qp own{.sq_wqe_count = 4,
                              .rq_wqe_count = 4,
                              .rq_wqe_shift = 4,
                              .flags = PMLX_QP_FLAG_UAR_PAGE_INDEX,
                              .bfreg_index = page.index};
        return RawQp::create(adapter->qp_resources(), {.type = PLANAR_QPT_RAW_PACKET,
                                                       .flags = flags,
                                                       .pd = pd.get(),
                                                       .send_cq = &cq,
                                                       .receive_cq = &cq,
                                                       .sizes = {.receives = 4},
                                                       .user = &process->asks(own)});
    }

    [[gnu::noinline]] Result<> use_everything() const {
        const auto cq = TRY(make_cq());
        TRY(cq->resize(100, process->asks(pmlx_abi_resize_cq{.cqe_size = 128})));
        const auto srq = TRY(
            Srq::create(firmware(), adapter->events(),
                        {.pd = pd.get(), .receives = 3, .user = &process->asks(pmlx_abi_srq{})}));
        const auto window = TRY(Mkey::create_window(owner(), true, process->asks()));
        TRY(make_qp(PLANAR_QPT_RC, *cq));
        TRY(make_qp(PLANAR_QPT_XRC_INI, *cq));
        TRY(make_region(small));
        TRY(make_region(large));
        return {};
    }

    Box<Adapter> adapter;
    Box<ib_device> process;
    Box<Context> context;
    Box<Pd> pd;
    pmlx_page_facts page{};
};

} // namespace planar::test
