// SPDX-License-Identifier: GPL-2.0
#include "queue_shape.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 max_request_segments = 60; // whole blocks, in a field of six bits
constexpr u32 datagram_header = 1 + sizeof(AddressVector) / segment_size, connected_header = 2;
constexpr u32 key_update_segments = 1 + sizeof(KeyUpdate) / segment_size;
constexpr u32 inline_header = sizeof(u32);

u32 depth(const Firmware& firmware) {
    return at_most(firmware.limit(CAPABILITY(log_max_qp_sz)), 1U << 15); // counters have 16 bits
}

u32 request_segments(const Firmware& firmware) {
    return at_most(firmware.capability(CAPABILITY(max_wqe_sz_sq)) / segment_size,
                   max_request_segments);
}

} // namespace

// 30 segments make a request of 512 bytes, which is as far as libmlx5 goes for a read.
pmlx_queue_sizes QueueShape::largest(const Firmware& firmware) {
    return {.sends = depth(firmware) / std::bit_ceil(blocks_for(key_update_segments)),
            .send_segments = at_most(
                at_least(request_segments(firmware), datagram_header) - datagram_header, 30U),
            .receives = depth(firmware),
            .receive_segments =
                std::bit_floor(firmware.capability(CAPABILITY(max_wqe_sz_rq)) / segment_size)};
}

Result<QueueShape> QueueShape::parse(const Firmware& firmware, u32 type,
                                     const pmlx_queue_sizes& wanted) {
    const pmlx_queue_sizes most = largest(firmware);
    const u32 room = request_segments(firmware);
    if (wanted.sends > depth(firmware) || wanted.send_segments > room ||
        wanted.inline_size > room * segment_size || wanted.receives > most.receives ||
        wanted.receive_segments > most.receive_segments)
        return Error::invalid;
    const u32 header = is_datagram(type) ? datagram_header : connected_header;
    const u32 data =
        at_least(wanted.send_segments,
                 wanted.inline_size ? segments_for(inline_header + wanted.inline_size) : 0);
    const bool updates_keys = type == PLANAR_QPT_RC || type == umr_qp_type;
    const u32 needed = at_least(header + data, updates_keys ? key_update_segments : 0);
    const u32 blocks_each = blocks_for(needed);
    const u32 send_blocks = std::bit_ceil(wanted.sends * blocks_each);
    if (needed > room || send_blocks > depth(firmware))
        return Error::invalid;
    const u32 data_room = at_most(blocks_each * segments_per_block, room) - header;
    const u32 receive_segments = wanted.receives ? std::bit_ceil(wanted.receive_segments) : 0;
    const u32 stride = receive_segments * segment_size;
    return QueueShape{
        .sizes = {.sends = wanted.sends ? send_blocks / blocks_each : 0,
                  .send_segments = data_room,
                  // The send queue must start on a block.
                  .receives =
                      stride ? at_least(std::bit_ceil(wanted.receives), send_block_size / stride)
                             : 0,
                  .receive_segments = receive_segments,
                  .inline_size = data_room ? data_room * segment_size - inline_header : 0},
        .send_blocks = send_blocks,
        .receive_stride = stride};
}

Result<QueueShape> QueueShape::parse(const Firmware& firmware, const pmlx_queue_sizes& wanted,
                                     const pmlx_abi_qp& given) {
    const u32 most = firmware.limit(CAPABILITY(log_max_qp_sz));
    const auto is_size = [&](u32 count) { return count <= most && (count & (count - 1)) == 0; };
    if (!is_size(given.sq_wqe_count) || !is_size(given.rq_wqe_count) || wanted.receives > most ||
        (wanted.receives == 0) != (given.rq_wqe_count == 0))
        return Error::invalid;
    QueueShape shape{.sizes = wanted, .send_blocks = given.sq_wqe_count};
    shape.sizes.receives = given.rq_wqe_count;
    shape.sizes.receive_segments = 0;
    if (given.rq_wqe_count == 0)
        return shape;
    shape.receive_stride = given.rq_wqe_shift < 16 ? 1U << given.rq_wqe_shift : 0;
    shape.sizes.receive_segments = shape.receive_stride / segment_size;
    if (shape.sizes.receive_segments == 0 || shape.send_offset() < send_block_size ||
        shape.sizes.receive_segments > largest(firmware).receive_segments)
        return Error::invalid;
    return shape;
}

} // namespace planar::mlx5
