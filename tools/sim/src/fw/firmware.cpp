// SPDX-License-Identifier: GPL-2.0
#include "fw/firmware.h"

#include <utility>

namespace sim {
namespace {

constexpr u32 emulator_syndrome = 0x51b000; // a syndrome is this plus the status
constexpr std::size_t inline_reply_size = IFC(cmd_queue_entry, command_output_inline_data).bits / 8;

bool is_destroy(std::string_view command) {
    return std::ranges::any_of(std::array{"DESTROY_", "DEALLOC_", "DELETE_", "DETACH_"},
                               [&](const char* verb) { return command.starts_with(verb); });
}

} // namespace

void Firmware::inject(std::optional<Fault> fault) {
    fault_ = fault;
    if (fault)
        struck_.reset();
}

std::optional<Firmware::Fault> Firmware::take_fault(u16 opcode) {
    if (!fault_ || fault_->opcode.value_or(opcode) != opcode || --fault_->nth > 0)
        return std::nullopt;
    fault_->nth = 1;
    return --fault_->times > 0 ? fault_ : std::exchange(fault_, std::nullopt);
}

bool Firmware::execute(View in, Span out) {
    Command command{in, out};
    const std::string name =
        layouts_.opcode_name(command.opcode()).value_or(std::format("{:#x}", command.opcode()));
    ++executed_[name];
    const auto fault = take_fault(command.opcode());
    const bool fails = fault && !fault->cut_short;
    if (fault)
        struck_ = name;
    destroy_was_failed_ |= fails && is_destroy(name);
    if (fault && fault->hang) {
        vhca_.observer.command(in, {});
        return false;
    }
    if (const Status status = fails ? Status::internal_error : run(command, name);
        status != Status::ok) {
        std::ranges::fill(out, 0);
        set(out, IFC(nop_out, status), static_cast<u8>(status));
        set(out, IFC(nop_out, syndrome), emulator_syndrome + static_cast<u8>(status));
    }
    if (fault && fault->cut_short && out.size() > inline_reply_size)
        std::ranges::fill(out.subspan(inline_reply_size), 0);
    vhca_.observer.command(in, out);
    return true;
}

Status Firmware::run(Command& command, const std::string& name) {
    try {
        dispatch(command);
        return Status::ok;
    } catch (const Refusal& refusal) {
        return refusal.status;
    } catch (const Violation& violation) {
        // A destroy that we failed on purpose leaves objects in use. The driver is not to blame.
        if (!destroy_was_failed_ || violation.rule.name != rule::object_in_use.name)
            vhca_.observer.violation({violation.rule, name + ": " + violation.what()});
        return violation.rule.status;
    } catch (const ShortBuffer& error) {
        vhca_.observer.violation({rule::input_length, name + ": " + error.what()});
        return rule::input_length.status;
    }
}

void Firmware::dispatch(Command& command) {
    const auto handler = handlers_.find(command.opcode());
    if (handler == handlers_.end()) {
        require(layouts_.opcode_name(command.opcode()).has_value(), rule::unknown_opcode,
                "mlx5_ifc.h has no such command");
        reject(rule::unmodelled_command, "the emulator lacks this command");
    }
    require(vhca_.phase >= handler->second.earliest, rule::hca_state, "{} must come first",
            vhca_.phase == Phase::disabled ? "ENABLE_HCA" : "INIT_HCA");
    // This uid names no context. It only lets the object serve them all.
    const u64 uid = command.get(IFC(alloc_pd_in, uid));
    require(uid == 0 || (uid == MLX5_SHARED_RESOURCE_UID &&
                         command.opcode() == MLX5_CMD_OP_ALLOC_Q_COUNTER),
            rule::unmodelled_feature, "user contexts");
    handler->second.run(command);
}

} // namespace sim
