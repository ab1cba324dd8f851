// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

namespace sim {

Payload read_region(const KeyUser& user, Right right, Region region) {
    Payload data;
    MemoryKey::access(user, right, region, [&](View piece) { data.append_from_guest(piece); });
    return data;
}

void write_region(const KeyUser& user, Right right, Region region, View data) {
    MemoryKey::access(user, right, region, [&](Span piece) {
        copy(piece, data);
        data = data.subspan(piece.size());
    });
}

ScatterList::ScatterList(View segments) {
    constexpr u64 size_meant_by_zero = u64{1} << 31;
    while (!segments.empty()) {
        const u64 size = get(segments, wqe::byte_count);
        const u32 key = get(segments, wqe::lkey);
        std::size_t used = wqe::segment;
        if (get(segments, wqe::is_inline)) {
            used = (sizeof(u32) + size + wqe::segment - 1) / wqe::segment * wqe::segment;
            require(used <= segments.size(), rule::work_request,
                    "inline data runs past its request");
            pieces_.push_back({{.size = size}, owned(segments.subspan(sizeof(u32), size))});
        } else if (key == wqe::end_of_list_key) {
            break;
        } else {
            pieces_.push_back(
                {{key, get(segments, wqe::address), size ? size : size_meant_by_zero}});
        }
        size_ += pieces_.back().region.size;
        segments = segments.subspan(used);
    }
}

void ScatterList::check(const KeyUser& user, Right right) const {
    for (const Piece& piece : pieces_)
        if (piece.inline_data.empty())
            MemoryKey::check(user, right, piece.region);
}

template <typename Use> void ScatterList::each_part(u64 offset, u64 size, Use use) const {
    if (offset + size > size_)
        throw WorkError{cqe::local_length_error};
    for (const auto& [whole, inline_data] : pieces_) {
        const u64 skipped = std::min(offset, whole.size);
        const Region part{whole.key, whole.address + skipped, std::min(size, whole.size - skipped)};
        if (part.size > 0)
            use(part, inline_data.empty() ? View{} : View{inline_data}.subspan(skipped, part.size));
        offset -= skipped;
        size -= part.size;
    }
}

Payload ScatterList::read(const KeyUser& user, u64 offset, std::size_t size) const {
    Payload data;
    const auto borrow = [&](View piece) { data.append_from_guest(piece); };
    each_part(offset, size, [&](Region part, View inline_data) {
        if (inline_data.empty())
            MemoryKey::access(user, Right::local_read, part, borrow);
        else
            data.append(inline_data);
    });
    return data;
}

void ScatterList::write(const KeyUser& user, u64 offset, View data) const {
    each_part(offset, data.size(), [&](Region part, View inline_data) {
        require(inline_data.empty(), rule::work_request, "inline data cannot be written to");
        write_region(user, Right::local_write, part, data);
        data = data.subspan(part.size);
    });
}

} // namespace sim
