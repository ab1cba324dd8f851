// SPDX-License-Identifier: GPL-2.0
// Reading the kernel's completion queues.
#include "cq.hpp"

namespace planar::mlx5 {
namespace {

using Opcode = CompletionEntry::Opcode;

constexpr u32 consumed_counter = 0;
constexpr u8 owner_bit = 1;

pmlx_status status_of(u8 syndrome) {
    constexpr std::pair<u8, pmlx_status> statuses[] = {
        {0x01, PMLX_WC_LOC_LEN_ERR},    {0x02, PMLX_WC_LOC_QP_OP_ERR},
        {0x04, PMLX_WC_LOC_PROT_ERR},   {0x05, PMLX_WC_WR_FLUSH_ERR},
        {0x06, PMLX_WC_MW_BIND_ERR},    {0x10, PMLX_WC_BAD_RESP_ERR},
        {0x11, PMLX_WC_LOC_ACCESS_ERR}, {0x12, PMLX_WC_REM_INV_REQ_ERR},
        {0x13, PMLX_WC_REM_ACCESS_ERR}, {0x14, PMLX_WC_REM_OP_ERR},
        {0x15, PMLX_WC_RETRY_EXC_ERR},  {0x16, PMLX_WC_RNR_RETRY_EXC_ERR},
        {0x22, PMLX_WC_REM_ABORT_ERR}};
    for (const auto& [code, status] : statuses)
        if (code == syndrome)
            return status;
    return PMLX_WC_GENERAL_ERR;
}

void describe_arrival(const CompletionEntry& entry, bool reports_pkey,
                      pmlx_completion& completion) {
    const Opcode opcode = entry.opcode();
    const u32 flags = entry.flags_and_source_qp;
    completion.source_qp = flags & number_mask;
    completion.sl = flags >> 24 & 0xf;
    completion.has_grh = flags >> 28 & 3;
    completion.source_lid = entry.source_lid;
    completion.path_bits = entry.path_bits;
    completion.extra = entry.extra;
    completion.has_pkey = reports_pkey && opcode == Opcode::received;
    completion.has_immediate =
        opcode == Opcode::received_with_immediate || opcode == Opcode::written_with_immediate;
    completion.has_invalidated = opcode == Opcode::received_and_invalidated;
    if (opcode == Opcode::written_with_immediate)
        completion.result = PMLX_WC_RECV_RDMA_WITH_IMM;
}

// These take the place of the LID and the SL.
void describe_ethernet(const CompletionEntry& entry, pmlx_completion& completion) {
    constexpr pmlx_network networks[] = {PMLX_NETWORK_ROCE_V1, PMLX_NETWORK_IPV6, PMLX_NETWORK_IPV4,
                                         PMLX_NETWORK_IPV4};
    completion.network = networks[completion.sl & 3];
    completion.source_lid = 0;
    completion.has_vlan = entry.header_types & 1;
    completion.vlan = entry.vlan & 0xfff;
    completion.sl = completion.has_vlan ? entry.vlan >> 13 : 0;
}

} // namespace

// In a wide slot, the entry is the second half.
CompletionEntry& Cq::entry(u32 index) const {
    return memory_.at<CompletionEntry>((size_t{index & (slots_ - 1)} + 1) * stride_ -
                                       sizeof(CompletionEntry));
}

// The adapter flips the owner bit on each lap.
bool Cq::is_ours(u32 index) const {
    const u8 last_byte = __atomic_load_n(&entry(index).opcode_and_owner, __ATOMIC_RELAXED);
    if (static_cast<Opcode>(last_byte >> 4) == Opcode::invalid ||
        (last_byte & owner_bit) != ((index & slots_) != 0))
        return false;
    planar_dma_read_barrier(); // otherwise we could see the last lap's payload
    return true;
}

void Cq::give_back(const Consumer& consumer) const {
    __atomic_thread_fence(__ATOMIC_RELEASE); // we are done with the entries before they are reused
    memory_.set_counter(consumed_counter, consumer.consumed & number_mask);
}

Result<pmlx_completion> Cq::decode(const Consumer& consumer, const CompletionEntry& entry) {
    Completable* queue = consumer.queues[entry.is_receive()].find(entry.qp_number());
    if (!queue)
        return Error::invalid;
    const auto [id, result] = TRY(queue->retire(entry.counter));
    pmlx_completion completion{.id = id, .owner = queue->owner, .result = result};
    const Opcode opcode = entry.opcode();
    if (opcode > Opcode::received_and_invalidated) {
        const bool is_error = opcode == Opcode::send_error || opcode == Opcode::receive_error;
        completion.status = is_error ? status_of(entry.syndrome) : PMLX_WC_GENERAL_ERR;
        completion.vendor_error = entry.vendor_syndrome;
        return completion;
    }
    const bool is_atomic = result == PMLX_WC_COMP_SWAP || result == PMLX_WC_FETCH_ADD;
    completion.length = is_atomic ? sizeof(u64) : u32{entry.length};
    if (opcode != Opcode::sent)
        describe_arrival(entry, queue->reports_pkey, completion);
    if (opcode != Opcode::sent && queue->is_on_ethernet)
        describe_ethernet(entry, completion);
    return completion;
}

template <typename Take> u32 Cq::drain(u32 most, Take take) {
    auto consumer = consumer_.lock();
    const u32 first = consumer->consumed;
    u32 count = 0;
    for (; count < most && is_ours(consumer->consumed); ++consumer->consumed) {
        const CompletionEntry& next = entry(consumer->consumed);
        if (const auto completion = decode(*consumer, next))
            take(count++, *completion);
        else
            planar_warn(firmware_.facts().device, "CQ %#x: QP %#x has no request to complete",
                        number(), next.qp_number());
    }
    if (consumer->consumed != first)
        give_back(*consumer);
    if (!firmware_.health().is_dead()) [[likely]]
        return count;
    for (const auto& queues : consumer->queues) {
        queues.each([&](Completable& queue) {
            for (Result<Completable::Retired> lost; count < most && (lost = queue.flush_oldest());)
                take(count++, {.id = lost->id,
                               .owner = queue.owner,
                               .result = lost->result,
                               .status = queue.status_when_dead});
        });
    }
    return count;
}

u32 Cq::poll(u32 most, void* array) {
    return drain(most, [&](u32 index, const pmlx_completion& completion) {
        pmlx_pack_completion(array, index, &completion);
    });
}

Result<pmlx_completion> Cq::poll_one() {
    Result<pmlx_completion> found = Error::timed_out;
    drain(1, [&](u32, const pmlx_completion& completion) { found = completion; });
    return found;
}

void Cq::arm(bool solicited_only) {
    auto consumer = consumer_.lock();
    if (consumer->is_silenced)
        return;
    if (!was_armed_.load()) {
        firmware_.health().watch(watcher_);
        was_armed_.store(true);
    }
    if (!firmware_.health().is_dead()) {
        pmlx_core_cq_arm(core_, solicited_only, consumer->consumed);
        return;
    }
    for (const auto& queues : consumer->queues) {
        queues.each([&](const Completable& queue) {
            if (queue.has_outstanding())
                pmlx_core_cq_wake(core_);
        });
    }
}

void Cq::attach(Completable& queue) { consumer_.lock()->queues[queue.is_receive()].insert(queue); }
void Cq::detach(Completable& queue) { consumer_.lock()->queues[queue.is_receive()].erase(queue); }

// From the newest entry back, those that stay move up over those that go.
void Cq::purge(u32 qp_number) {
    auto consumer = consumer_.lock();
    u32 end = consumer->consumed;
    while (end - consumer->consumed < slots_ && is_ours(end))
        ++end;
    u32 dropped = 0;
    while (end-- != consumer->consumed) {
        if (entry(end).qp_number() == qp_number) {
            if (entry(end).is_receive()) // a shared queue needs its entry back
                static_cast<void>(decode(*consumer, entry(end)));
            ++dropped;
        } else if (dropped != 0) {
            CompletionEntry& to = entry(end + dropped);
            const u8 lap = to.opcode_and_owner & owner_bit;
            to = entry(end);
            to.opcode_and_owner = (to.opcode_and_owner & ~owner_bit) | lap;
        }
    }
    consumer->consumed += dropped;
    give_back(*consumer);
}

} // namespace planar::mlx5
