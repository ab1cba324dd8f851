// SPDX-License-Identifier: GPL-2.0
// The command channel.
#pragma once

#include "health.hpp"
#include "ifc.hpp"
#include "mlx5_core.h"
#include "quarantine.hpp"

#define COMMAND(layout, opcode)                                                                    \
    ::planar::mlx5::Command<LAYOUT(layout##_in), LAYOUT(layout##_out), MLX5_CMD_OP_##opcode>
#define CAPABILITY(member) IFC(cmd_hca_cap, member)
#define OFFLOAD(member) IFC(per_protocol_networking_offload_caps, member)

namespace planar::mlx5 {

class Firmware : Pinned {
public:
    explicit Firmware(mlx5_core_dev* function)
        : function_{function}, facts_{pmlx_describe(function)},
          quarantine_{function, facts_.device} {}

    mlx5_core_dev* function() const { return function_; }
    const pmlx_function_facts& facts() const { return facts_; }
    Health& health() const { return health_; }
    Quarantine& quarantine() const { return quarantine_; }

    template <typename Layout, typename Member, size_t Offset>
    auto capability(Field<Layout, Member, Offset> field) const {
        return Reader<Layout>{page(static_cast<Layout*>(nullptr))}.get(field);
    }

    bool is_ethernet() const { return capability(CAPABILITY(port_type)) != 0; }
    // Two to the power of a capability, up to what an int holds.
    template <typename Capability> u32 limit(Capability logarithm) const {
        const u32 value = capability(logarithm);
        return 1U << (value < 30 ? value : 30);
    }

private:
    const void* page(LAYOUT(cmd_hca_cap) *) const { return facts_.capabilities; }
    const void* page(LAYOUT(cmd_hca_cap_2) *) const { return facts_.capabilities2; }
    const void* page(LAYOUT(atomic_caps) *) const { return facts_.atomics; }
    const void* page(LAYOUT(per_protocol_networking_offload_caps) *) const {
        return facts_.offloads;
    }
    const void* page(LAYOUT(roce_cap) *) const { return facts_.roce; }
    const void* page(LAYOUT(flow_table_nic_cap) *) const { return facts_.flow_tables; }

    mlx5_core_dev* function_;
    pmlx_function_facts facts_;
    mutable Health health_;
    mutable Quarantine quarantine_;
};

// A command's two buffers. Small ones need no allocation, so that destroying never lacks memory.
class Mailbox : Pinned {
public:
    Mailbox(u16 opcode, size_t in_size, size_t out_size);
    Result<> run(const Firmware& firmware) { return run(firmware.function()); }
    Result<> run(mlx5_core_dev* function);
    // For a command that gives up the object `number`. It insists, and logs a failure.
    Result<> give_back(const Firmware& firmware, u32 number);
    // For a command that mlx5_core sends on our behalf.
    Result<std::span<u8>> finished_input();

protected:
    u8* input() { return large_.size() ? large_.span().data() : small_; }
    u8* output() { return input() + in_size_; }

    Result<> outcome_;

private:
    size_t in_size_;
    size_t out_size_;
    Array<u8> large_;
    alignas(u64) u8 small_[64]{};
};

template <typename In, typename Out, u16 Opcode> class Command : public Mailbox {
public:
    // The sizes are of the open arrays that end some layouts.
    explicit Command(size_t more_in = 0, size_t more_out = 0)
        : Mailbox{Opcode, bytes_of<In> + more_in, bytes_of<Out> + more_out} {}

    Writer<In> in() { return {input(), outcome_}; }
    // The reply lives as long as the command.
    Result<Reader<Out>> run(const Firmware& firmware) { return run(firmware.function()); }
    Result<Reader<Out>> run(mlx5_core_dev* function) {
        TRY(Mailbox::run(function));
        return Reader<Out>{output()};
    }
};

// For commands that differ only in their opcode, and reply with no more than a status.
template <typename In> struct SharedLayout : Mailbox {
    explicit SharedLayout(u32 opcode) : Mailbox(opcode, bytes_of<In>, bytes_of<LAYOUT(nop_out)>) {}
    Writer<In> in() { return {input(), outcome_}; }
};

enum class RegisterId : u16 {
    pcap = 0x5001,
    pmtu = 0x5003,
    ptys = 0x5004,
    ppcnt = 0x5008,
    pvlc = 0x500f,
    node_description = 0x6001
};

template <typename Layout> class Register {
public:
    explicit Register(RegisterId id) {
        command_.in().set(IFC(access_register_in, register_id), static_cast<u16>(id));
    }

    Writer<Layout> in() {
        return command_.in().template as<Layout>(IFC(access_register_in, register_data));
    }
    Result<Reader<Layout>> read(const Firmware& firmware) { return read(firmware.function()); }
    Result<Reader<Layout>> read(mlx5_core_dev* function) {
        command_.in().set(IFC(access_register_in, op_mod), MLX5_ACCESS_REGISTER_IN_OP_MOD_READ);
        return Reader<Layout>{
            TRY(command_.run(function)).raw(IFC(access_register_out, register_data))};
    }
    Result<> write(const Firmware& firmware) {
        command_.in().set(IFC(access_register_in, op_mod), MLX5_ACCESS_REGISTER_IN_OP_MOD_WRITE);
        return command_.Mailbox::run(firmware);
    }

private:
    COMMAND(access_register, ACCESS_REG) command_ { bytes_of<Layout>, bytes_of<Layout> };
};

// Only a refusal may be tried again. What timed out may yet be done, and its number given to
// another.
constexpr bool may_pass(Error error) { return error == Error::io || error == Error::no_memory; }

template <typename Attempt> Result<> with_retries(Attempt attempt) {
    constexpr u32 tries = 3, pause_ms = 10;
    Result<> outcome = attempt();
    for (u32 done = 1; done < tries && !outcome && may_pass(outcome.error()); ++done) {
        planar_sleep_ms(pause_ms);
        outcome = attempt();
    }
    return outcome;
}

// The number of a firmware object, which `Destroy` gives back.
template <typename Destroy, auto number_field> class Owned {
public:
    Owned() = default;
    Owned(Owned&& other) noexcept
        : firmware_{std::exchange(other.firmware_, nullptr)}, number_{other.number_},
          is_lost_{other.is_lost_} {}
    Owned& operator=(Owned other) noexcept {
        std::swap(firmware_, other.firmware_);
        std::swap(number_, other.number_);
        std::swap(is_lost_, other.is_lost_);
        return *this;
    }
    ~Owned() { static_cast<void>(give_up()); }

    template <typename Create, typename Number>
    Result<> create(const Firmware& firmware, Create& command, Number number_in_reply) {
        auto reply = command.run(firmware);
        is_lost_ = !reply && reply.error() == Error::timed_out;
        number_ = TRY(reply).get(number_in_reply);
        firmware_ = &firmware;
        return {};
    }
    u32 number() const { return number_; }

    bool exists() const { return firmware_; }

    // After a refusal the object is still ours. After a time-out it is not, but firmware may have
    // it.
    Result<> destroy() {
        if (!firmware_)
            return is_lost_ ? Error::timed_out : Result<>{};
        Destroy command;
        command.in().set(number_field, number_);
        const Result<> outcome = command.give_back(*firmware_, number_);
        is_lost_ = !outcome && outcome.error() == Error::timed_out;
        if (outcome || is_lost_)
            firmware_ = nullptr;
        return outcome;
    }
    // Fails only if the object is still there to be used.
    Result<> try_destroy() {
        const Result<> outcome = destroy();
        return exists() ? outcome : Result<>{};
    }
    // The last try. Unless it succeeds, the hardware may not have let go of the object's memory.
    Result<> give_up() {
        const Result<> outcome = destroy();
        firmware_ = nullptr;
        return outcome;
    }

private:
    const Firmware* firmware_ = nullptr;
    u32 number_ = 0;
    bool is_lost_ = false; // a command timed out, so firmware may have it under a number unknown
};

} // namespace planar::mlx5
