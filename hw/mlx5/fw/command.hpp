// SPDX-License-Identifier: GPL-2.0
// Firmware commands and registers. Making or running one may sleep. A command belongs to one
// thread, and mlx5_core lets any number run at once.
#pragma once

#include "firmware.hpp"

#define COMMAND(layout, opcode)                                                                    \
    ::planar::mlx5::Command<LAYOUT(layout##_in), LAYOUT(layout##_out), MLX5_CMD_OP_##opcode>

namespace planar::mlx5 {

// A command's two buffers. Small ones need no allocation, so that a destroy never lacks memory.
class Mailbox : Pinned {
public:
    Mailbox(u16 opcode, size_t inlen, size_t outlen);

    // Sends the command without waiting, if mlx5_core can do that now. The next `exec` then only
    // waits for its result.
    void start(const Firmware& fw);
    Result<> exec(const Firmware& fw) { return exec(fw.mdev()); }
    Result<> exec(mlx5_core_dev* mdev);
    // For a command that gives up the object `number`. It retries, and logs a failure.
    Result<> exec_destroy(const Firmware& fw, u32 number);
    // For a command that mlx5_core sends on our behalf.
    Result<std::span<u8>> checked_input();

protected:
    u8* input() { return large_.size() ? large_.span().data() : small_; }
    u8* output() { return input() + inlen_; }

    Result<> status_;

private:
    size_t inlen_;
    size_t outlen_;
    Array<u8> large_;
    alignas(u64) u8 small_[64]{};
    Unique<pmlx_async_cmd, pmlx_cmd_finish> started_; // It is last, so the buffers outlive it.
};

template <typename In, typename Out, u16 Opcode> class Command : public Mailbox {
public:
    // The sizes are those of the flexible arrays that end some layouts.
    explicit Command(size_t more_in = 0, size_t more_out = 0)
        : Mailbox{Opcode, bytes_of<In> + more_in, bytes_of<Out> + more_out} {}

    Writer<In> in() { return {input(), status_}; }
    // The reply of a command that has succeeded. It lives as long as the command.
    Reader<Out> out() { return Reader<Out>{output()}; }
    // As `exec`, but it returns the reply.
    Result<Reader<Out>> run(const Firmware& fw) { return run(fw.mdev()); }
    Result<Reader<Out>> run(mlx5_core_dev* mdev) {
        TRY(exec(mdev));
        return out();
    }
};

// For commands that differ only in their opcode.
template <typename In, typename Out> struct CommandWithOpcode : Mailbox {
    explicit CommandWithOpcode(u32 opcode) : Mailbox(opcode, bytes_of<In>, bytes_of<Out>) {}
    Writer<In> in() { return {input(), status_}; }
    Reader<Out> out() { return Reader<Out>{output()}; }
};

template <typename Layout> class Register {
public:
    explicit Register(u16 register_id) {
        command_.in().set(IFC(access_register_in, register_id), register_id);
    }

    Writer<Layout> in() {
        return command_.in().template as<Layout>(IFC(access_register_in, register_data));
    }
    // `read` gives the result.
    void start_read(const Firmware& fw) {
        command_.in().set(IFC(access_register_in, op_mod), MLX5_ACCESS_REGISTER_IN_OP_MOD_READ);
        command_.start(fw);
    }
    Result<Reader<Layout>> read(const Firmware& fw) { return read(fw.mdev()); }
    Result<Reader<Layout>> read(mlx5_core_dev* mdev) {
        command_.in().set(IFC(access_register_in, op_mod), MLX5_ACCESS_REGISTER_IN_OP_MOD_READ);
        return Reader<Layout>{
            TRY(command_.run(mdev)).addr_of(IFC(access_register_out, register_data))};
    }
    Result<> write(const Firmware& fw) {
        command_.in().set(IFC(access_register_in, op_mod), MLX5_ACCESS_REGISTER_IN_OP_MOD_WRITE);
        return command_.exec(fw);
    }

private:
    COMMAND(access_register, ACCESS_REG) command_ { bytes_of<Layout>, bytes_of<Layout> };
};

// Firmware may still obey a command that timed out, and give the object's number to another.
inline bool has_timed_out(const Result<>& result) {
    return !result && result.error() == Error::timed_out;
}

// So only a command that firmware has answered, or that was never sent, may be tried again.
constexpr bool is_retryable(Error error) { return error == Error::io || error == Error::no_memory; }

template <typename Attempt> Result<> run_with_retry(Attempt attempt) {
    constexpr u32 tries = 3, pause_ms = 10;
    Result<> result = attempt();
    for (u32 done = 1; done < tries && !result && is_retryable(result.error()); ++done) {
        planar_sleep_ms(pause_ms);
        result = attempt();
    }
    return result;
}

} // namespace planar::mlx5
