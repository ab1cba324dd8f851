// SPDX-License-Identifier: GPL-2.0
// The owner of a firmware object. Every call may sleep, and the caller does the locking.
//
// A destroy can fail, and a destructor cannot say so. So each class that users can destroy has a
// `Result<> destroy()`, which fails only if the object is still there to be used. Its destructor is
// the last resort: it tries once more, and puts in quarantine what firmware may still write.
#pragma once

#include "command.hpp"

// OWNED(destroy_qp, DESTROY_QP, qpn) owns a qpn, and destroys it by that command.
#define OWNED(layout, opcode, number)                                                              \
    ::planar::mlx5::Owned<COMMAND(layout, opcode), IFC_TYPE(layout##_in, number)>

namespace planar::mlx5 {

template <typename Destroy, typename NumberField> class Owned {
public:
    Owned() = default;
    Owned(Owned&& other) noexcept
        : fw_{std::exchange(other.fw_, nullptr)}, number_{other.number_},
          is_in_doubt_{other.is_in_doubt_} {}
    Owned& operator=(Owned other) noexcept {
        std::swap(fw_, other.fw_);
        std::swap(number_, other.number_);
        std::swap(is_in_doubt_, other.is_in_doubt_);
        return *this;
    }
    ~Owned() { static_cast<void>(destroy_finally()); }

    template <typename Create, typename Number>
    Result<> create(const Firmware& fw, Create& command, Number number_in_reply) {
        auto reply = command.run(fw);
        is_in_doubt_ = !reply && reply.error() == Error::timed_out;
        number_ = TRY(reply).get(number_in_reply);
        fw_ = &fw;
        return {};
    }
    // Takes over an object that mlx5_core has tried to destroy, with this result.
    void take_over(const Firmware& fw, u32 number, Result<> destroyed) {
        fw_ = &fw;
        number_ = number;
        record(fw.ok_if_dead(destroyed));
    }

    u32 number() const { return number_; }
    bool exists() const { return fw_; }
    // A command timed out. The number is no longer ours, but firmware may have the object.
    bool is_in_doubt() const { return is_in_doubt_; }

    Result<> destroy() {
        if (!exists())
            return {};
        Destroy command;
        command.in().set(NumberField{}, number_);
        const Result<> destroyed = command.exec_destroy(*fw_, number_);
        record(destroyed);
        return exists() ? destroyed : Result<>{};
    }
    // Returns whether the hardware has surely let go of the object's memory.
    [[nodiscard]] bool destroy_finally() {
        const bool is_destroyed = destroy() && !is_in_doubt_;
        fw_ = nullptr;
        return is_destroyed;
    }

private:
    void record(Result<> destroyed) {
        is_in_doubt_ = has_timed_out(destroyed);
        if (destroyed || is_in_doubt_)
            fw_ = nullptr;
    }

    const Firmware* fw_ = nullptr; // It is null while there is no object.
    u32 number_ = 0;
    bool is_in_doubt_ = false;
};

} // namespace planar::mlx5
