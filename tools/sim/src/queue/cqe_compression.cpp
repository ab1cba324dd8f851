// SPDX-License-Identifier: GPL-2.0
#include "queue/cqe_compression.h"

namespace sim {
namespace {

// The kernel's struct mlx5_mini_cqe8.
namespace mini_cqe {
constexpr std::size_t size = 8, per_array = cqe::size / size;
constexpr Field rx_hash_result{0, 32}, checksum{0, 16}, byte_cnt{32, 32};
} // namespace mini_cqe

Cqe shared_part(Cqe entry) {
    for (const Field own :
         {cqe::byte_cnt, cqe::check_sum, cqe::rss_hash_result, cqe::wqe_counter, cqe::timestamp})
        set(entry, own, 0);
    return entry;
}

} // namespace

bool is_compressible(const Cqe& entry) {
    return get(entry, cqe::opcode) == cqe::resp_send && !get(entry, cqe::format) &&
           !get(entry, cqe::solicited);
}

bool continues_session(const Cqe& last, const Cqe& next) {
    return static_cast<u16>(get(last, cqe::wqe_counter) + 1) == get(next, cqe::wqe_counter) &&
           shared_part(last) == shared_part(next);
}

std::vector<std::pair<u32, Cqe>> compress(std::span<const Cqe> session, MiniCqeFormat format) {
    std::vector<std::pair<u32, Cqe>> slots;
    for (u32 i = 0; i < session.size(); ++i) {
        // Each array lies in the slot of its first CQE, except that the title displaces the first.
        if (i % mini_cqe::per_array == 0)
            slots.emplace_back(std::max(i, 1U), Cqe{});
        const Span mini =
            Span{slots.back().second}.subspan(i % mini_cqe::per_array * mini_cqe::size);
        if (format == MiniCqeFormat::hash)
            set(mini, mini_cqe::rx_hash_result, get(session[i], cqe::rss_hash_result));
        else
            set(mini, mini_cqe::checksum, get(session[i], cqe::check_sum));
        set(mini, mini_cqe::byte_cnt, get(session[i], cqe::byte_cnt));
    }
    Cqe& title = slots.emplace_back(0, session.front()).second;
    set(title, cqe::format, cqe::compressed);
    set(title, cqe::byte_cnt, session.size());
    return slots;
}

} // namespace sim
