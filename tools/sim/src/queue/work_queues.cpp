// SPDX-License-Identifier: GPL-2.0
#include "queue/work_queues.h"

namespace sim {
namespace {

// The two counters of a doorbell record.
constexpr unsigned rcv_dbr = 0, snd_dbr = 1;

View qpc_of(const Command& create_qp) { return create_qp.input(IFC(create_qp_in, qpc)); }

std::size_t bbs_in(std::size_t size) { return (size + wqe::bb_size - 1) / wqe::bb_size; }

} // namespace

WorkQueues::Wq WorkQueues::rq_of_qp(const Vhca& vhca, View qpc) {
    if (get(qpc, IFC(qpc, rq_type)) != non_zero_rq)
        return {0, 0};
    const u64 log_size = vhca.within(get(qpc, IFC(qpc, log_rq_size)),
                                     IFC(cmd_hca_cap, log_max_qp_sz), "log_rq_size");
    const u64 stride = wqe::ds_size << get(qpc, IFC(qpc, log_rq_stride));
    require(stride << log_size >= wqe::bb_size, rule::bad_field,
            "the receive queue is smaller than one send block");
    return {1U << log_size,
            vhca.within(stride, IFC(cmd_hca_cap, max_wqe_sz_rq), "the receive stride")};
}

WorkQueues::Wq WorkQueues::sq_of_qp(const Vhca& vhca, View qpc) {
    if (get(qpc, IFC(qpc, no_sq)))
        return {0, 0};
    return {1U << vhca.within(get(qpc, IFC(qpc, log_sq_size)), IFC(cmd_hca_cap, log_max_qp_sz),
                              "log_sq_size"),
            wqe::bb_size};
}

WorkQueues::WorkQueues(u32 qpn, Vhca& vhca, const Command& create_qp)
    : number_{qpn}, vhca_{vhca}, rq_{rq_of_qp(vhca, qpc_of(create_qp))},
      sq_{sq_of_qp(vhca, qpc_of(create_qp))},
      db_record_{
          size() ? checked_db_record(vhca.bus, create_qp.get(IFC(create_qp_in, qpc.dbr_addr))) : 0},
      buffer_{vhca.bus,
              Dma::read,
              create_qp.input_from(IFC(create_qp_in, pas)),
              create_qp.get(IFC(create_qp_in, qpc.log_page_size)),
              create_qp.get(IFC(create_qp_in, qpc.page_offset)),
              size()},
      is_signed_{checked_wq_signature(vhca, create_qp.get(IFC(create_qp_in, qpc.wq_signature)))} {}

WorkQueues::Wq WorkQueues::cyclic_wq(const Vhca& vhca, View wq, bool is_send) {
    require(get(wq, IFC(wq, wq_type)) == MLX5_WQ_TYPE_CYCLIC, rule::unmodelled_feature,
            "wq_type {}", get(wq, IFC(wq, wq_type)));
    const u64 stride = u64{1} << get(wq, IFC(wq, log_wq_stride));
    require(is_send ? stride == wqe::bb_size : stride >= wqe::ds_size, rule::bad_field,
            "the stride is {}", stride);
    return {1U << vhca.within(get(wq, IFC(wq, log_wq_sz)), IFC(cmd_hca_cap, log_max_wq_sz),
                              "log_wq_sz"),
            vhca.within(stride, IFC(cmd_hca_cap, max_wqe_sz_rq), "the stride")};
}

WorkQueues::WorkQueues(u32 number, Vhca& vhca, View wq, bool is_send)
    : number_{number}, vhca_{vhca}, rq_{is_send ? Wq{} : cyclic_wq(vhca, wq, false)},
      sq_{is_send ? cyclic_wq(vhca, wq, true) : Wq{}},
      db_record_{checked_db_record(vhca.bus, get(wq, IFC(wq, dbr_addr)))},
      buffer_{vhca.bus,
              Dma::read,
              wq.subspan(IFC_BYTES(wq)),
              get(wq, IFC(wq, log_wq_pg_sz)),
              get(wq, IFC(wq, page_offset)),
              size()},
      is_signed_{checked_wq_signature(vhca, get(wq, IFC(wq, wq_signature)))} {}

std::size_t WorkQueues::size() const {
    return rq_.wqe_count * rq_.stride + sq_.wqe_count * sq_.stride;
}

u16 WorkQueues::posted(const Wq& wq, unsigned dbr) const {
    if (wq.wqe_count == 0)
        return 0;
    const u16 count = read_db_record(vhca_.bus, db_record_ + sizeof(u32) * dbr) - wq.wqe_counter;
    require(count <= wq.wqe_count, rule::queue_overrun,
            "QP {:#x} has {} entries posted to a queue of {}", number_, count, wq.wqe_count);
    return count;
}

void WorkQueues::read_send_db_record() { posted_bbs_ = posted(sq_, snd_dbr); }

void WorkQueues::ring(View blueflame) {
    if (blueflame.empty()) {
        read_send_db_record();
        return;
    }
    const u16 index = get(blueflame, wqe::index), all = posted(sq_, snd_dbr);
    const auto ahead = static_cast<std::int16_t>(index - sq_.wqe_counter);
    if (ahead < 0) // an earlier doorbell found this WQE in memory
        return;
    const std::size_t end = ahead + bbs_in(blueflame.size());
    if (end <= all)
        blueflame_copies_[index] = owned(blueflame);
    posted_bbs_ = std::max<u16>(posted_bbs_, std::min<std::size_t>(end, all));
}

// A counter is that of a basic block which has been posted and not yet fetched.
View WorkQueues::send_bb(u16 counter) const {
    const auto copy = blueflame_copies_.find(sq_.wqe_counter);
    if (copy != blueflame_copies_.end())
        return slice(View{copy->second}, static_cast<u16>(counter - copy->first) * wqe::bb_size,
                     wqe::bb_size);
    return buffer_.at(rq_.wqe_count * rq_.stride + counter % sq_.wqe_count * wqe::bb_size,
                      wqe::bb_size);
}

std::size_t WorkQueues::next_send_size() const {
    return get(send_bb(sq_.wqe_counter), wqe::ds) * wqe::ds_size;
}

bool WorkQueues::has_send_wqe() const {
    return posted_bbs_ > 0 && next_send_size() > 0 && bbs_in(next_send_size()) <= posted_bbs_;
}

std::optional<WorkQueues::Wqe> WorkQueues::fetch_send_wqe() {
    if (posted_bbs_ == 0) {
        blueflame_copies_.clear();
        return std::nullopt;
    }
    const u16 index = sq_.wqe_counter;
    Bytes bytes(next_send_size());
    const std::size_t bbs = bbs_in(bytes.size());
    // The count stays at 0 if the check below fails, so a malformed WQE stalls the queue.
    const u16 available = std::exchange(posted_bbs_, 0);
    require(bbs > 0 && bbs <= available, rule::work_request,
            "request {} of QP {:#x} has {} bytes, which is not what was posted", index, number_,
            bytes.size());
    for (std::size_t i = 0; i < bbs; ++i)
        copy(Span{bytes}.subspan(i * wqe::bb_size), send_bb(index + i));
    blueflame_copies_.erase(index);
    sq_.wqe_counter += bbs;
    posted_bbs_ = available - bbs;
    return Wqe{index, std::move(bytes)};
}

// A signed WQE starts with a segment for its signature. That is not checked, because libmlx5 gets
// it wrong for all but the first WQE of a chain.
std::optional<WorkQueues::Wqe> WorkQueues::fetch_recv_wqe() {
    if (posted(rq_, rcv_dbr) == 0)
        return std::nullopt;
    const u16 index = rq_.wqe_counter++;
    const std::size_t skipped = is_signed_ ? wqe::ds_size : 0;
    return Wqe{index,
               buffer_.read(index % rq_.wqe_count * rq_.stride + skipped, rq_.stride - skipped)};
}

void WorkQueues::reset() {
    rq_.wqe_counter = sq_.wqe_counter = posted_bbs_ = 0;
    blueflame_copies_.clear();
}

} // namespace sim
