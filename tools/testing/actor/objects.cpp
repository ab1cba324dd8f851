// SPDX-License-Identifier: GPL-2.0
// One verbs object of each kind, made and destroyed a step at a time.
#include "objects.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdio>
#include <fstream>

namespace actor {
namespace {

void make_mr(std::size_t size) {
    keep("mr", ibv_reg_mr(the<ibv_pd>("pd"), memory.data(), size, probe::all_access), ibv_dereg_mr);
}

void make_srq(bool is_xrc) {
    ibv_srq_init_attr_ex init_attr{.attr = {.max_wr = 8, .max_sge = 1},
                                   .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
                                   .srq_type = is_xrc ? IBV_SRQT_XRC : IBV_SRQT_BASIC,
                                   .pd = the<ibv_pd>("pd")};
    if (is_xrc) {
        init_attr.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
        init_attr.xrcd = the<ibv_xrcd>("xrcd");
        init_attr.cq = the<ibv_cq>("cq");
    }
    keep("srq", ibv_create_srq_ex(the<ibv_context>("context"), &init_attr), ibv_destroy_srq);
}

// Takes the QP to RTS, or only to INIT if it would need a peer.
void start(ibv_qp* qp) {
    const ibv_qp_type type = qp->qp_type;
    const bool is_raw = type == IBV_QPT_RAW_PACKET;
    ibv_qp_attr attr{.qp_state = IBV_QPS_INIT, .port_num = 1};
    const int needed = IBV_QP_PKEY_INDEX | (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
    check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PORT | (is_raw ? 0 : needed)), "to INIT");
    if (type != IBV_QPT_UD && !is_raw)
        return;
    attr.qp_state = IBV_QPS_RTR;
    check(ibv_modify_qp(qp, &attr, IBV_QP_STATE), "to RTR");
    attr.qp_state = IBV_QPS_RTS;
    check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | (is_raw ? 0 : IBV_QP_SQ_PSN)), "to RTS");
}

void make_qp(ibv_qp_type type) {
    ibv_qp_init_attr_ex init_attr{.qp_type = type};
    if (type == IBV_QPT_XRC_RECV) {
        init_attr.comp_mask = IBV_QP_INIT_ATTR_XRCD;
        init_attr.xrcd = the<ibv_xrcd>("xrcd");
    } else {
        init_attr.comp_mask = IBV_QP_INIT_ATTR_PD;
        init_attr.pd = the<ibv_pd>("pd");
        init_attr.send_cq = init_attr.recv_cq = the<ibv_cq>("cq");
        init_attr.cap = {8, type == IBV_QPT_XRC_SEND ? 0U : 8U, 1, 1};
    }
    auto qp =
        probe::own(ibv_create_qp_ex(the<ibv_context>("context"), &init_attr), ibv_destroy_qp, "qp");
    start(qp.get());
    keep("qp", qp.release(), ibv_destroy_qp);
}

void close_all(const Words&) {
    for (; !objects.empty(); objects.pop_back())
        objects.back().destroy();
}

// Like an exit. libmlx5 leaves mapped the UAR of a QP that it could not destroy, and that mapping
// would keep the context open.
void abandon(const Words& words) {
    close_all(words);
    std::ifstream maps{"/proc/self/maps"};
    for (std::string line; std::getline(maps, line);) {
        void *start = nullptr, *end = nullptr;
        if (line.contains("/dev/infiniband/uverbs") &&
            std::sscanf(line.c_str(), "%p-%p", &start, &end) == 2)
            check(::munmap(start, static_cast<char*>(end) - static_cast<char*>(start)), "munmap");
    }
}

void make_xrcd() {
    ibv_xrcd_init_attr init_attr{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
    keep("xrcd", ibv_open_xrcd(the<ibv_context>("context"), &init_attr), ibv_close_xrcd);
}

void attach_mcast() {
    static constexpr ibv_gid mgid{{0xff, 0x12}};
    constexpr std::uint16_t lid = 0xc001;
    auto* qp = the<ibv_qp>("qp");
    check(ibv_attach_mcast(qp, &mgid, lid), "attach");
    keep<ibv_qp>("mcast", qp, [](ibv_qp* member) { return ibv_detach_mcast(member, &mgid, lid); });
}

void make_flow() {
    struct {
        ibv_flow_attr head{.size = sizeof(*this), .num_of_specs = 1, .port = 1};
        ibv_flow_spec_eth match{
            IBV_FLOW_SPEC_ETH, sizeof(match), {.ether_type = 0x1111}, {.ether_type = 0xffff}};
    } init_attr;
    keep("flow", ibv_create_flow(the<ibv_qp>("qp"), &init_attr.head), ibv_destroy_flow);
}

void rereg_mr(int flags) {
    check(ibv_rereg_mr(the<ibv_mr>("mr"), flags, nullptr, memory.data(), 8192,
                       flags & IBV_REREG_MR_CHANGE_ACCESS ? IBV_ACCESS_LOCAL_WRITE : 0),
          "rereg_mr");
}

const Makers plain_makers{
    {"pd", [] { keep("pd", ibv_alloc_pd(the<ibv_context>("context")), ibv_dealloc_pd); }},
    {"cq",
     [] {
         keep("cq", ibv_create_cq(the<ibv_context>("context"), 31, nullptr, nullptr, 0),
              ibv_destroy_cq);
     }},
    {"larger-cq", [] { check(ibv_resize_cq(the<ibv_cq>("cq"), 255), "resize_cq"); }},
    {"mr", [] { make_mr(4096); }},
    {"large-mr", [] { make_mr(memory.size()); }},
    {"moved-mr", [] { rereg_mr(IBV_REREG_MR_CHANGE_TRANSLATION); }},
    {"local-mr", [] { rereg_mr(IBV_REREG_MR_CHANGE_ACCESS); }},
    {"mw", [] { keep("mw", ibv_alloc_mw(the<ibv_pd>("pd"), IBV_MW_TYPE_2), ibv_dealloc_mw); }},
    {"xrcd", make_xrcd},
    {"srq", [] { make_srq(false); }},
    {"xrc-srq", [] { make_srq(true); }},
    {"rc", [] { make_qp(IBV_QPT_RC); }},
    {"uc", [] { make_qp(IBV_QPT_UC); }},
    {"ud", [] { make_qp(IBV_QPT_UD); }},
    {"xrc-ini", [] { make_qp(IBV_QPT_XRC_SEND); }},
    {"xrc-tgt", [] { make_qp(IBV_QPT_XRC_RECV); }},
    {"raw", [] { make_qp(IBV_QPT_RAW_PACKET); }},
    {"mcast", attach_mcast},
    {"flow", make_flow}};

} // namespace

Steps object_steps() {
    Makers makers = offload_makers();
    makers.insert(plain_makers.begin(), plain_makers.end());
    return {{"open",
             [](const Words& device) {
                 keep("context", probe::open_device(device.at(0)).release(), ibv_close_device);
             }},
            {"make",
             [makers](const Words& kinds) {
                 for (const std::string& kind : kinds)
                     makers.at(kind)();
             }},
            {"touch", [](const Words& bytes) { memory.resize(std::stoul(bytes.at(0))); }},
            {"reg-mr", [](const Words& bytes) { make_mr(std::stoul(bytes.at(0))); }},
            {"destroy", // the newest
             [](const Words&) {
                 check(objects.at(objects.size() - 1).destroy(), "destroy");
                 objects.pop_back();
             }},
            {"close", close_all},
            {"abandon", abandon}};
}

} // namespace actor
