// SPDX-License-Identifier: GPL-2.0
// The driver's part of a request. Older programs send less, and newer ones more.
#pragma once

#include "abi.h"
#include "user.h"

#include <planar/memory.hpp>

namespace planar::mlx5 {

// From 4 KiB to 2 GiB, which is what the five bits of a log_page_size can say.
inline constexpr u64 page_sizes = 0xffff'f000;

using PinnedMemory = Unique<pmlx_pinned, pmlx_unpin>;

// Whatever lies past `known` bytes asks for something that we do not have.
inline Result<> require_nothing_after(const pmlx_user& user, size_t known) {
    return user.in_size <= known || pmlx_user_rest_is_zero(&user, known) ? Result<>{}
                                                                         : Error::unsupported;
}

template <typename Request> Result<Request> read_request(const pmlx_user& user, size_t least) {
    if (user.in_size < least)
        return Error::invalid;
    TRY(require_nothing_after(user, sizeof(Request)));
    Request request{};
    TRY(from_errno(pmlx_user_read(&user, &request, at_most(user.in_size, sizeof(Request)))));
    return request;
}

template <typename Reply>
Result<> write_reply(const pmlx_user& user, const Reply& reply, size_t least = sizeof(Reply)) {
    if (user.out_size < least)
        return Error::invalid;
    return from_errno(pmlx_user_write(&user, &reply, at_most(user.out_size, sizeof(Reply))));
}

// For a reply whose every further field would tell of a feature that we lack.
inline Result<> write_empty_reply(const pmlx_user& user) {
    constexpr pmlx_abi_reply_header header{.response_length = sizeof(header)};
    return user.out_size == 0 ? Result<>{} : write_reply(user, header);
}

} // namespace planar::mlx5
