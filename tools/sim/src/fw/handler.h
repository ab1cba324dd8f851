/* SPDX-License-Identifier: GPL-2.0 */
// How a room offers its commands to Firmware.
#pragma once

#include "fw/command.h"
#include "fw/vhca.h"

// Breaks the rule bad-field if a command uses a feature whose general capability is off.
#define REQUIRE_CAPABILITY(vhca, is_used, name)                                                    \
    require(!(is_used) || (vhca).capability(IFC(cmd_hca_cap, name)), rule::bad_field,              \
            "the adapter lacks " #name)

namespace sim {

// `State` is the part of a function that the command works on.
template <typename State> struct Handler {
    u16 opcode;
    void (*run)(State&, Command&);
    Phase earliest = Phase::running;
};

template <typename State> using Handlers = std::span<const Handler<State>>;

// The handlers of the plain ALLOC, CREATE and DESTROY commands. `table` is a member of `Objects`.
// The first two write the output twice, so that a short one is refused before an object exists.
template <auto table, Field number, typename Objects>
void allocate(Objects& objects, Command& command) {
    command.put(number, 0);
    command.put(number, (objects.*table).create());
}

template <auto table, Field number, typename Objects>
void create(Objects& objects, Command& command) {
    command.put(number, 0);
    command.put(number, (objects.*table).create(objects, command));
}

template <auto table, Field number, typename Objects>
void destroy(Objects& objects, Command& command) {
    (objects.*table).destroy(command.get(number));
}

} // namespace sim
