// SPDX-License-Identifier: GPL-2.0
#include "mr/sg_list.h"

#include "fw/cqe.h"
#include "fw/wqe.h"

namespace sim {

Payload read_range(const MkeyUser& user, MkeyAccess access, MkeyRange range) {
    Payload data;
    Mkey::translate(user, access, range, [&](View piece) { data.append_from_guest(piece); });
    return data;
}

void write_range(const MkeyUser& user, MkeyAccess access, MkeyRange range, View data) {
    Mkey::translate(user, access, range, [&](Span piece) {
        copy(piece, data);
        data = data.subspan(piece.size());
    });
}

void write_range(const MkeyUser& user, MkeyAccess access, MkeyRange range,
                 std::span<const Payload> pieces) {
    View data;
    auto next = pieces.begin();
    Mkey::translate(user, access, range, [&](Span room) {
        for (std::size_t part = 0; !room.empty(); room = room.subspan(part)) {
            data = data.empty() ? View{*next++} : data;
            part = std::min(room.size(), data.size());
            copy(room, data);
            data = data.subspan(part);
        }
    });
}

SgList::SgList(View data_segments) {
    constexpr u64 length_meant_by_zero = u64{1} << 31;
    while (!data_segments.empty()) {
        const u64 size = get(data_segments, wqe::byte_count);
        const u32 lkey = get(data_segments, wqe::lkey);
        std::size_t used = wqe::ds_size;
        if (get(data_segments, wqe::is_inline)) {
            used = (sizeof(u32) + size + wqe::ds_size - 1) / wqe::ds_size * wqe::ds_size;
            require(used <= data_segments.size(), rule::work_request,
                    "inline data runs past its request");
            sges_.push_back({{.length = size}, owned(data_segments.subspan(sizeof(u32), size))});
        } else if (lkey == wqe::terminate_scatter_list_lkey) {
            break;
        } else {
            sges_.push_back(
                {{lkey, get(data_segments, wqe::addr), size ? size : length_meant_by_zero}});
        }
        size_ += sges_.back().range.length;
        data_segments = data_segments.subspan(used);
    }
}

void SgList::check(const MkeyUser& user, MkeyAccess access) const {
    for (const Sge& sge : sges_)
        if (sge.inline_data.empty())
            Mkey::check(user, access, sge.range);
}

template <typename Use> void SgList::each_part(u64 offset, u64 size, Use use) const {
    if (offset + size > size_)
        throw WqeError{cqe::local_length_err};
    for (const auto& [whole, inline_data] : sges_) {
        const u64 skipped = std::min(offset, whole.length);
        const MkeyRange part{whole.mkey, whole.iova + skipped,
                             std::min(size, whole.length - skipped)};
        if (part.length > 0)
            use(part,
                inline_data.empty() ? View{} : View{inline_data}.subspan(skipped, part.length));
        offset -= skipped;
        size -= part.length;
    }
}

Payload SgList::read(const MkeyUser& user, u64 offset, std::size_t size) const {
    Payload data;
    const auto borrow = [&](View piece) { data.append_from_guest(piece); };
    each_part(offset, size, [&](MkeyRange part, View inline_data) {
        if (inline_data.empty())
            Mkey::translate(user, MkeyAccess::local_read, part, borrow);
        else
            data.append(inline_data);
    });
    return data;
}

std::vector<Payload> SgList::read_pieces(const MkeyUser& user, u64 offset, std::size_t size) const {
    std::vector<Payload> pieces;
    const auto borrow = [&](View piece) { pieces.emplace_back().append_from_guest(piece); };
    each_part(offset, size, [&](MkeyRange part, View inline_data) {
        if (inline_data.empty())
            Mkey::translate(user, MkeyAccess::local_read, part, borrow);
        else
            pieces.emplace_back(owned(inline_data));
    });
    return pieces;
}

SgList SgList::gathered(const MkeyUser& user) const {
    SgList list;
    list.size_ = size_;
    list.sges_.push_back({{.length = size_}, std::move(read(user, 0, size_).own())});
    return list;
}

void SgList::check_room(const MkeyUser& user, u64 size) const {
    each_part(0, size,
              [&](MkeyRange part, View) { Mkey::check(user, MkeyAccess::local_write, part); });
}

void SgList::require_pages(const MkeyUser& user, MkeyAccess access, u64 offset, u64 size) const {
    try {
        each_part(offset, size, [&](MkeyRange part, View inline_data) {
            if (inline_data.empty())
                Mkey::translate(user, access, part, [](Span) {});
        });
    } catch (const PageFault&) {
        throw;
    } catch (const Violation&) {
        return;
    }
}

void SgList::pad(const MkeyUser& user, u64 end) const {
    constexpr std::array<u8, 64> cache_line{};
    for (const Sge& sge : sges_) {
        if (end <= sge.range.length) {
            const u64 iova = sge.range.iova + end;
            const u64 size = end ? std::min(-iova % cache_line.size(), sge.range.length - end) : 0;
            write_range(user, MkeyAccess::local_write, {sge.range.mkey, iova, size}, cache_line);
            return;
        }
        end -= sge.range.length;
    }
}

void SgList::write(const MkeyUser& user, u64 offset, View data) const {
    each_part(offset, data.size(), [&](MkeyRange part, View inline_data) {
        require(inline_data.empty(), rule::work_request, "inline data cannot be written to");
        write_range(user, MkeyAccess::local_write, part, data);
        data = data.subspan(part.length);
    });
}

} // namespace sim
