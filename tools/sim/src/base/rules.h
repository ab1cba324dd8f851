/* SPDX-License-Identifier: GPL-2.0 */
// What the adapter refuses, and why.
#pragma once

#include "base/bytes.h"

#include <array>
#include <format>

namespace sim {

enum class Status : u8 {
    ok = 0x00,
    internal_error = 0x01,
    bad_opcode = 0x02,
    bad_parameter = 0x03,
    bad_system_state = 0x04,
    bad_resource = 0x05,
    resource_busy = 0x06,
    limit_exceeded = 0x08,
    bad_resource_state = 0x09,
    no_resources = 0x0f,
    bad_qp_state = 0x10,
    bad_packet = 0x30,
    bad_input_length = 0x50,
    bad_output_length = 0x51,
};

struct Rule {
    std::string_view name;
    Status status;        // what a command that breaks it returns
    bool modelled = true; // false: the driver may be right, and the emulator cannot tell
};

namespace rule {
inline constexpr Rule command_format{"command-format", Status::bad_parameter};
inline constexpr Rule input_length{"input-length", Status::bad_input_length};
inline constexpr Rule output_length{"output-length", Status::bad_output_length};
inline constexpr Rule unknown_opcode{"unknown-opcode", Status::bad_opcode};
inline constexpr Rule hca_state{"hca-state", Status::bad_system_state};
inline constexpr Rule bad_field{"bad-field", Status::bad_parameter};
inline constexpr Rule unknown_object{"unknown-object", Status::bad_resource};
inline constexpr Rule object_in_use{"object-in-use", Status::resource_busy};
inline constexpr Rule qp_transition{"qp-transition", Status::bad_qp_state};
inline constexpr Rule plane{"plane", Status::bad_parameter};
inline constexpr Rule no_smi{"no-smi", Status::bad_parameter};
inline constexpr Rule dma_range{"dma-range", Status::bad_parameter};
inline constexpr Rule key_access{"key-access", Status::bad_parameter};
inline constexpr Rule doorbell{"doorbell", Status::bad_parameter};
inline constexpr Rule work_request{"work-request", Status::bad_parameter};
inline constexpr Rule queue_overrun{"queue-overrun", Status::bad_parameter};
inline constexpr Rule unmodelled_command{"unmodelled-command", Status::bad_opcode, false};
inline constexpr Rule unmodelled_register{"unmodelled-register", Status::bad_parameter, false};
inline constexpr Rule unmodelled_feature{"unmodelled-feature", Status::bad_parameter, false};

inline constexpr std::array all{
    command_format, input_length,       output_length,       unknown_opcode,    hca_state,
    bad_field,      unknown_object,     object_in_use,       qp_transition,     plane,
    no_smi,         dma_range,          key_access,          doorbell,          work_request,
    queue_overrun,  unmodelled_command, unmodelled_register, unmodelled_feature};
} // namespace rule

// Unwinds to whatever started the work: a command, a doorbell or a packet.
struct Violation : std::runtime_error {
    Violation(const Rule& broken, const std::string& text) : runtime_error{text}, rule{broken} {}
    Rule rule;
};

// A command fails although its driver did nothing wrong.
struct Refusal : std::exception {
    explicit Refusal(Status cause) : status{cause} {}
    Status status;
};

// Out of line, since formatting is slow to compile.
[[noreturn]] void throw_violation(const Rule& rule, std::string_view text, std::format_args args);

template <typename... Args>
[[noreturn]] void reject(const Rule& rule, std::format_string<Args...> text, Args&&... args) {
    throw_violation(rule, text.get(), std::make_format_args(args...));
}

template <typename... Args>
void require(bool holds, const Rule& rule, std::format_string<Args...> text, Args&&... args) {
    if (!holds)
        reject(rule, text, std::forward<Args>(args)...);
}

// Input from the user that cannot be used. The message is one line, with its place.
struct BadInput : std::runtime_error {
    using runtime_error::runtime_error;
};

} // namespace sim
