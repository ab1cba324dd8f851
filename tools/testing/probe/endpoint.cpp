// SPDX-License-Identifier: GPL-2.0
#include "endpoint.h"

#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <poll.h>
#include <random>
#include <thread>

namespace probe {
namespace {

constexpr int patience_ms = 30'000, depth = 64;

std::uint16_t lid_of(ibv_context* context) {
    ibv_port_attr port{};
    check(ibv_query_port(context, 1, &port), "query_port");
    return port.lid;
}

} // namespace

void check(int status, const char* what) {
    if (status != 0)
        throw std::system_error{status < 0 ? errno : status, std::generic_category(), what};
}

Owned<ibv_context> open_device(const std::string& name) {
    const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list{ibv_get_device_list(nullptr),
                                                                    ibv_free_device_list};
    for (ibv_device** each = list.get(); each && *each; ++each)
        if (name == ibv_get_device_name(*each))
            return own(ibv_open_device(*each), ibv_close_device, "open_device");
    throw std::runtime_error{"no device " + name};
}

bool is_stock() { return std::filesystem::exists("/sys/module/mlx5_ib"); }

long device_attribute(const std::string& name) {
    long value = -1;
    std::ifstream{"/sys/class/infiniband/mlx5_0/" + name} >> value;
    return value;
}

void fill(std::vector<std::uint8_t>& memory, unsigned seed) {
    std::mt19937_64 random{seed};
    for (std::size_t at = 0; at < memory.size(); at += 512) {
        const std::uint64_t word = random();
        std::memcpy(&memory[at], &word, std::min(sizeof(word), memory.size() - at));
    }
}

Endpoint::Endpoint(const std::string& device, EndpointAttr config)
    : memory(config.bytes), context{open_device(device)}, port_num{config.port_num},
      lid{lid_of(context.get())}, pd{own(ibv_alloc_pd(context.get()), ibv_dealloc_pd, "alloc_pd")},
      cq{own(ibv_create_cq(context.get(), depth - 1, nullptr, nullptr, 0), ibv_destroy_cq,
             "create_cq")},
      mr{own(ibv_reg_mr(pd.get(), memory.data(), memory.size(), all_access), ibv_dereg_mr,
             "reg_mr")} {
    ibv_srq_init_attr srq_attr{.attr = {.max_wr = depth, .max_sge = 1}};
    if (config.has_srq)
        srq = own(ibv_create_srq(pd.get(), &srq_attr), ibv_destroy_srq, "create_srq");
    create_qp(config);
}

void Endpoint::create_qp(const EndpointAttr& config) {
    ibv_qp_init_attr wanted = qp_init_attr(config.type);
    wanted.sq_sig_all = config.signals_all;
    qp = own(ibv_create_qp(pd.get(), &wanted), ibv_destroy_qp, "create_qp");
    ibv_qp_attr attr{.qp_state = IBV_QPS_INIT,
                     .qkey = qkey,
                     .qp_access_flags = all_access,
                     .port_num = port_num};
    const int needed =
        config.type == IBV_QPT_RAW_PACKET
            ? 0
            : IBV_QP_PKEY_INDEX | (config.type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
    check(ibv_modify_qp(qp.get(), &attr, IBV_QP_STATE | IBV_QP_PORT | needed), "to INIT");
}

ibv_qp_init_attr Endpoint::qp_init_attr(ibv_qp_type type) const {
    return {.send_cq = cq.get(),
            .recv_cq = cq.get(),
            .srq = srq.get(),
            .cap = {depth, srq ? 0U : depth, 2, 1, 64},
            .qp_type = type};
}

// The PSNs start just before they wrap.
void Endpoint::connect(const Endpoint& peer, bool to_rts, std::uint8_t rnr_retry) {
    ibv_qp_attr attr{.qp_state = IBV_QPS_RTR,
                     .path_mtu = IBV_MTU_1024,
                     .rq_psn = 0xfffffe,
                     .sq_psn = 0xfffffe,
                     .dest_qp_num = peer.qp->qp_num,
                     .ah_attr = {.dlid = peer.lid, .port_num = 1},
                     .max_rd_atomic = 4,
                     .max_dest_rd_atomic = 4,
                     .min_rnr_timer = 12,
                     .timeout = 14,
                     .retry_cnt = 1,
                     .rnr_retry = rnr_retry};
    const bool reliable = qp->qp_type == IBV_QPT_RC;
    const int path = qp->qp_type == IBV_QPT_UD
                         ? 0
                         : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    check(ibv_modify_qp(qp.get(), &attr,
                        IBV_QP_STATE | path |
                            (reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0)),
          "to RTR");
    attr.qp_state = IBV_QPS_RTS;
    const int retries =
        IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    if (to_rts)
        check(
            ibv_modify_qp(qp.get(), &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | (reliable ? retries : 0)),
            "to RTS");
}

void Endpoint::move_to(ibv_qp_state state) {
    ibv_qp_attr attr{.qp_state = state};
    check(ibv_modify_qp(qp.get(), &attr, IBV_QP_STATE), "modify_qp");
}

ibv_qp_attr Endpoint::query() const {
    ibv_qp_attr attr{};
    ibv_qp_init_attr created{};
    check(ibv_query_qp(qp.get(), &attr, IBV_QP_STATE | IBV_QP_AV, &created), "query_qp");
    return attr;
}

ibv_sge Endpoint::sge(std::size_t offset, std::size_t size) const {
    return {reinterpret_cast<std::uintptr_t>(memory.data()) + offset,
            static_cast<std::uint32_t>(size), mr->lkey};
}

void Endpoint::post_recv(std::uint64_t id, std::size_t offset, std::size_t size) {
    ibv_sge sg_entry = sge(offset, size);
    ibv_recv_wr wr{.wr_id = id, .sg_list = &sg_entry, .num_sge = 1}, *bad_wr = nullptr;
    check(srq ? ibv_post_srq_recv(srq.get(), &wr, &bad_wr) : ibv_post_recv(qp.get(), &wr, &bad_wr),
          "post_recv");
}

void Endpoint::post_send(ibv_wr_opcode opcode, std::size_t size, const Endpoint& peer,
                         const std::function<void(ibv_send_wr&)>& adjust) {
    ibv_sge sg_entry = sge(0, size);
    ibv_send_wr wr{.sg_list = &sg_entry,
                   .num_sge = size > 0,
                   .opcode = opcode,
                   .send_flags = IBV_SEND_SIGNALED},
        *bad_wr = nullptr;
    if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
        wr.wr.atomic = {.remote_addr = peer.sge(0, 0).addr, .rkey = peer.mr->rkey};
    else
        wr.wr.rdma = {peer.sge(0, 0).addr, peer.mr->rkey};
    if (adjust)
        adjust(wr);
    check(ibv_post_send(qp.get(), &wr, &bad_wr), "post_send");
}

ibv_wc Endpoint::poll_cq() {
    ibv_wc found{};
    for (int tries = 0; tries < patience_ms; ++tries) {
        if (ibv_poll_cq(cq.get(), 1, &found) == 1)
            return found;
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    throw std::runtime_error{"no completion"};
}

ibv_event_type Endpoint::async_event() {
    pollfd wait{context->async_fd, POLLIN, 0};
    if (::poll(&wait, 1, patience_ms) != 1)
        throw std::runtime_error{"no event"};
    ibv_async_event found{};
    check(ibv_get_async_event(context.get(), &found), "get_async_event");
    ibv_ack_async_event(&found);
    return found.event_type;
}

Pair::Pair(EndpointAttr config, std::uint8_t rnr_retry)
    : near{"mlx5_0", config}, far{"mlx5_1", config} {
    near.connect(far, true, rnr_retry);
    far.connect(near);
}

} // namespace probe
