// SPDX-License-Identifier: GPL-2.0
#include "request_writer.hpp"

#include "mkey.hpp"
#include "segments.hpp"

namespace planar::mlx5 {
namespace {

enum class Needs : u8 { nothing, connection, reliability };

struct Operation {
    pmlx_operation operation;
    u8 opcode;
    pmlx_result result;
    Needs needs;
};

constexpr Operation operations[] = {
    {PMLX_WR_SEND, 0x0a, PMLX_WC_SEND, Needs::nothing},
    {PMLX_WR_SEND_WITH_IMM, 0x0b, PMLX_WC_SEND, Needs::nothing},
    {PMLX_WR_RDMA_WRITE, 0x08, PMLX_WC_RDMA_WRITE, Needs::connection},
    {PMLX_WR_RDMA_WRITE_WITH_IMM, 0x09, PMLX_WC_RDMA_WRITE, Needs::connection},
    {PMLX_WR_SEND_WITH_INV, 0x01, PMLX_WC_SEND, Needs::reliability},
    {PMLX_WR_RDMA_READ, 0x10, PMLX_WC_RDMA_READ, Needs::reliability},
    {PMLX_WR_ATOMIC_CMP_AND_SWP, 0x11, PMLX_WC_COMP_SWAP, Needs::reliability},
    {PMLX_WR_ATOMIC_FETCH_AND_ADD, 0x12, PMLX_WC_FETCH_ADD, Needs::reliability},
    {PMLX_WR_LOCAL_INV, ControlSegment::key_update, PMLX_WC_LOCAL_INV, Needs::reliability},
    {PMLX_WR_REG_MR, ControlSegment::key_update, PMLX_WC_REG_MR, Needs::reliability},
};

Result<Operation> operation_of(const pmlx_work& work, u32 qp_type) {
    const Needs offered = qp_type == PLANAR_QPT_RC   ? Needs::reliability
                          : qp_type == PLANAR_QPT_UC ? Needs::connection
                                                     : Needs::nothing;
    for (const Operation& each : operations)
        if (each.operation == work.operation && each.needs <= offered)
            return each;
    return Error::invalid;
}

} // namespace

Result<RequestWriter::Head> RequestWriter::write(const Firmware& firmware, u32 qp_type,
                                                 const pmlx_work& work) {
    const auto [operation, opcode, result, needs] = TRY(operation_of(work, qp_type));
    if (result == PMLX_WC_LOCAL_INV)
        return write(work.immediate, Mkey::invalidation(), result);
    if (result == PMLX_WC_REG_MR)
        return write(
            work.region.value,
            TRY(static_cast<const Mkey*>(work.region.key)->registration(firmware, work.region)),
            result);

    const bool is_atomic = result == PMLX_WC_COMP_SWAP || result == PMLX_WC_FETCH_ADD;
    TRY(check_segments(work, is_atomic ? 1 : shape_.sizes.send_segments));
    if (is_datagram(qp_type))
        TRY(put_destination(work));
    if (result != PMLX_WC_SEND)
        put(RemoteSegment{work.remote_address, work.remote_key});
    if (is_atomic)
        put(result == PMLX_WC_COMP_SWAP ? AtomicSegment{work.swap, work.compare_or_add}
                                        : AtomicSegment{work.compare_or_add});
    if (work.flags & PMLX_SEND_INLINE && result <= PMLX_WC_RDMA_WRITE)
        TRY(put_inline_data(work));
    else
        used_ += write_segments(
            work, [&](u32 index) -> DataSegment& { return at<DataSegment>(used_ + index); });
    return Head{opcode, result, work.immediate};
}

Result<RequestWriter::Head> RequestWriter::write(u32 key, const KeyUpdate& update,
                                                 pmlx_result result) {
    put(update.control);
    put(update.context);
    if (update.control.octwords != 0)
        put(update.pages);
    return Head{ControlSegment::key_update, result, key};
}

Result<> RequestWriter::put_destination(const pmlx_work& work) {
    if (!work.address || work.remote_qp > number_mask)
        return Error::invalid;
    AddressVector& vector = put(std::bit_cast<AddressVector>(*work.address));
    vector.qkey = work.remote_key;
    vector.remote_qp = work.remote_qp | AddressVector::extended;
    return {};
}

// Here a segment's address is a pointer.
Result<> RequestWriter::put_inline_data(const pmlx_work& work) {
    u64 total = 0;
    for (const pmlx_segment& segment : segments_of(work))
        total += segment.length;
    if (total > shape_.sizes.inline_size)
        return Error::no_memory;
    at<Be32>(used_) = static_cast<u32>(total) | DataSegment::is_inline;
    u32 offset = sizeof(Be32);
    for (const pmlx_segment& segment : segments_of(work)) {
        const auto* from = std::bit_cast<const u8*>(static_cast<size_t>(segment.address));
        for (u32 left = segment.length, part = 0; left > 0;
             left -= part, from += part, offset += part) {
            part = at_most(left, segment_size - offset % segment_size);
            __builtin_memcpy(&at<u8>(used_ + offset / segment_size) + offset % segment_size, from,
                             part);
        }
    }
    used_ += segments_for(offset);
    return {};
}

} // namespace planar::mlx5
