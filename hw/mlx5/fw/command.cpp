// SPDX-License-Identifier: GPL-2.0
#include "command.hpp"

namespace planar::mlx5 {

Mailbox::Mailbox(u16 opcode, size_t inlen, size_t outlen) : inlen_{inlen}, outlen_{outlen} {
    if (inlen + outlen > sizeof(small_)) {
        if (auto memory = Array<u8>::create(inlen + outlen))
            large_ = *std::move(memory);
        else
            status_ = memory.error();
    }
    Writer<LAYOUT(nop_in)>{input(), status_}.set(IFC(nop_in, opcode), opcode);
}

Result<std::span<u8>> Mailbox::checked_input() {
    if (!status_)
        return status_.error();
    return std::span{input(), inlen_};
}

void Mailbox::start(const Firmware& fw) {
    if (status_)
        started_ =
            decltype(started_){pmlx_cmd_start(fw.mdev(), input(), inlen_, output(), outlen_)};
}

Result<> Mailbox::exec(mlx5_core_dev* mdev) {
    if (started_)
        return from_errno(pmlx_cmd_finish(started_.release()));
    const std::span<u8> in = TRY(checked_input());
    return from_errno(pmlx_cmd_exec(mdev, in.data(), in.size(), output(), outlen_));
}

Result<> Mailbox::exec_destroy(const Firmware& fw, u32 number) {
    const Result<> result = fw.ok_if_dead(run_with_retry([&] { return exec(fw); }));
    if (!result)
        planar_warn(fw.info().device, "firmware keeps object %#x: command %#x gave error %d",
                    number, Reader<LAYOUT(nop_in)>{input()}.get(IFC(nop_in, opcode)),
                    to_errno(result));
    return result;
}

} // namespace planar::mlx5
