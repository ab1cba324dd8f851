// SPDX-License-Identifier: GPL-2.0
// A process with a ucontext, a PD and a UAR on the fake mlx5_core.
#pragma once

#include "../fakes/fake_process.hpp"

namespace planar::test {

using namespace mlx5;

inline constexpr pmlx_range large{.length = 600 << 12}, small{.length = 8};

struct Session : Pinned {
    static Result<Box<Session>> open(mlx5_core_dev& mdev) {
        auto session = TRY(make_box<Session>());
        session->adapter = TRY(Adapter::create(&mdev));
        TRY(session->adapter->qp_resources().placeholders.get(session->fw(),
                                                              session->adapter->queue_events()));
        session->process = TRY(make_box<ib_device>(mdev, *session->adapter));
        session->ucontext = TRY(session->alloc_ucontext());
        session->process->ucontext = session->ucontext.get();
        session->pd = TRY(Pd::create(session->fw()));
        session->uar = TRY(session->ucontext->alloc_uar(MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC));
        return session;
    }
    ~Session() { free_uar(); }

    const Firmware& fw() const { return adapter->fw(); }
    Mkey::Params mkey_params() const { return {fw(), *pd, 1}; }

    Result<Box<UcontextWithCache>> alloc_ucontext() const {
        auto made = TRY(make_box<UcontextWithCache>(fw()));
        TRY(made->init(process->asks(mlx5_ib_alloc_ucontext_req_v2{
                           .max_cqe_version = 1, .lib_caps = MLX5_LIB_CAP_DYN_UAR}),
                       adapter->local_loopback()));
        return made;
    }

    void free_uar() {
        if (uar.uar)
            ucontext->free_uar(*to_uar(std::exchange(uar.uar, nullptr)));
    }

    Result<Box<Cq>> make_cq(u32 flags = 0) const {
        return Cq::create(fw(), {.cqe = 7,
                                 .flags = flags,
                                 .udata = &process->asks(mlx5_ib_create_cq{.cqe_size = 64}),
                                 .has_uar_index = true,
                                 .uar_index = uar.index});
    }

    Result<Box<Mkey>> reg_mr(pmlx_range range, u32 access = 0) const {
        return adapter->registrar().reg_user_mr(mkey_params(), process->asks(), range, access);
    }

    void dereg_mr(Box<Mkey> key) const { adapter->registrar().dereg_mr(std::move(key)); }

    [[gnu::noinline]] Result<Box<Qp>> make_qp(u32 type, Cq& cq) const {
        const mlx5_ib_create_qp own{
            .sq_wqe_count = 4, .flags = MLX5_QP_FLAG_UAR_PAGE_INDEX, .bfreg_index = uar.index};
        return Qp::create(adapter->qp_resources(), {.qp_type = type,
                                                    .pd = pd.get(),
                                                    .send_cq = &cq,
                                                    .recv_cq = &cq,
                                                    .udata = &process->asks(own)});
    }

    [[gnu::noinline]] Result<Box<Qp>> make_raw_qp(Cq& cq, u32 flags = 0) const {
        const mlx5_ib_create_qp own{.sq_wqe_count = 4,
                                    .rq_wqe_count = 4,
                                    .rq_wqe_shift = 4,
                                    .flags = MLX5_QP_FLAG_UAR_PAGE_INDEX,
                                    .bfreg_index = uar.index};
        return Qp::create(adapter->qp_resources(), {.qp_type = IB_QPT_RAW_PACKET,
                                                    .create_flags = flags,
                                                    .pd = pd.get(),
                                                    .send_cq = &cq,
                                                    .recv_cq = &cq,
                                                    .cap = {.max_recv_wr = 4},
                                                    .udata = &process->asks(own)});
    }

    [[gnu::noinline]] Result<> use_everything() const {
        const auto cq = TRY(make_cq());
        TRY(cq->resize(100, &process->asks(mlx5_ib_resize_cq{.cqe_size = 128})));
        const auto srq = TRY(Srq::create(
            fw(), adapter->queue_events(),
            {.pd = pd.get(), .max_wr = 3, .udata = &process->asks(mlx5_ib_create_srq{})}));
        const auto window = TRY(Mkey::create_mw(mkey_params(), IB_MW_TYPE_2, process->asks()));
        TRY(make_qp(IB_QPT_RC, *cq));
        TRY(make_qp(IB_QPT_XRC_INI, *cq));
        TRY(reg_mr(small));
        TRY(reg_mr(large));
        return {};
    }

    Box<Adapter> adapter;
    Box<ib_device> process;
    Box<UcontextWithCache> ucontext;
    Box<Pd> pd;
    pmlx_uar_entry uar{};
};

} // namespace planar::test
