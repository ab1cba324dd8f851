// SPDX-License-Identifier: GPL-2.0
#include "adapter/firmware.h"

#include <utility>

namespace sim {
namespace {

constexpr u32 emulator_syndrome = 0x51b000; // plus the status

} // namespace

Firmware::Firmware(Hca& hca, const Layouts& layouts) : hca_{hca}, layouts_{layouts} {
    for (const Handlers group : {startup_commands(), capability_commands(), object_commands(),
                                 vport_commands(), register_commands()})
        for (const Handler& handler : group)
            handlers_.emplace(handler.opcode, handler);
    for (const Handlers group : {frame_queue_commands(), ethernet_port_commands()})
        for (const Handler& handler : hca.is_ethernet() ? group : Handlers{})
            handlers_.emplace(handler.opcode, handler);
}

std::optional<Firmware::Fault> Firmware::take_fault(u16 opcode) {
    if (!fault_ || fault_->opcode.value_or(opcode) != opcode || --fault_->nth > 0)
        return std::nullopt;
    return std::exchange(fault_, std::nullopt);
}

bool Firmware::execute(View in, Span out) {
    Command command{in, out};
    const std::string name =
        layouts_.opcode_name(command.opcode()).value_or(std::format("{:#x}", command.opcode()));
    ++executed_[name];
    const auto fault = take_fault(command.opcode());
    if (fault && (name.starts_with("DESTROY_") || name.starts_with("DEALLOC_")))
        destroy_was_failed_ = true;
    if (fault && fault->hang) {
        hca_.observer.command(in, {});
        return false;
    }
    if (const Status status = fault ? Status::internal_error : run(command, name);
        status != Status::ok) {
        std::ranges::fill(out, 0);
        set(out, IFC(nop_out, status), static_cast<u8>(status));
        set(out, IFC(nop_out, syndrome), emulator_syndrome + static_cast<u8>(status));
    }
    hca_.observer.command(in, out);
    return true;
}

Status Firmware::run(Command& command, const std::string& name) {
    try {
        dispatch(command);
        return Status::ok;
    } catch (const Refusal& refusal) {
        return refusal.status;
    } catch (const Violation& violation) {
        // What a destroy that we failed on purpose left in use is not the driver's doing.
        if (!destroy_was_failed_ || violation.rule.name != rule::object_in_use.name)
            hca_.observer.violation({violation.rule, name + ": " + violation.what()});
        return violation.rule.status;
    } catch (const ShortBuffer& error) {
        hca_.observer.violation({rule::input_length, name + ": " + error.what()});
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
    require(hca_.phase >= handler->second.earliest, rule::hca_state, "{} must come first",
            hca_.phase == Phase::disabled ? "ENABLE_HCA" : "INIT_HCA");
    require(command.get(IFC(alloc_pd_in, uid)) == 0, rule::unmodelled_feature, "user contexts");
    handler->second.run(hca_, command);
}

} // namespace sim
