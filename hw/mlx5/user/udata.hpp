// SPDX-License-Identifier: GPL-2.0
// The driver's part of a process's request. Older programs send less, and newer ones more. All of
// this may sleep.
#pragma once

#include "../api/udata.h"
#include "../fw/ifc.hpp"

namespace planar::mlx5 {

// Whatever lies past the `known` bytes asks for something that we do not have.
inline Result<> check_udata_cleared(const pmlx_udata& udata, size_t known) {
    if (udata.inlen > known && !pmlx_is_udata_cleared(&udata, known))
        return REFUSE(Error::unsupported, "udata has %zu bytes, and those past %zu are not zero",
                      udata.inlen, known);
    return {};
}

// What the process did not send reads as zero.
template <typename Ucmd> Result<Ucmd> read_ucmd(const pmlx_udata& udata, size_t min_inlen) {
    if (udata.inlen < min_inlen)
        return REFUSE(Error::invalid, "udata has %zu bytes of the %zu that are needed", udata.inlen,
                      min_inlen);
    TRY(check_udata_cleared(udata, sizeof(Ucmd)));
    Ucmd ucmd{};
    TRY(from_errno(pmlx_copy_from_udata(&udata, &ucmd, at_most(udata.inlen, sizeof(Ucmd)))));
    return ucmd;
}

template <typename Resp>
Result<> write_resp(const pmlx_udata& udata, const Resp& resp, size_t min_outlen = sizeof(Resp)) {
    if (udata.outlen < min_outlen)
        return REFUSE(Error::invalid, "the response has room for %zu bytes of %zu", udata.outlen,
                      min_outlen);
    return from_errno(pmlx_copy_to_udata(&udata, &resp, at_most(udata.outlen, sizeof(Resp))));
}

// Some responses have only their own length.
inline Result<> write_length_as_resp(const pmlx_udata& udata) {
    constexpr u32 length = sizeof(u32);
    return udata.outlen == 0 ? Result<>{} : write_resp(udata, length);
}

} // namespace planar::mlx5
