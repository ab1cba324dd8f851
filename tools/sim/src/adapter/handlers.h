/* SPDX-License-Identifier: GPL-2.0 */
// The firmware commands that are modelled, in groups.
#pragma once

#include "adapter/hca.h"

namespace sim {

struct Handler {
    u16 opcode;
    void (*run)(Hca&, Command&);
    Phase earliest = Phase::running;
};

using Handlers = std::span<const Handler>;

Handlers startup_commands();
Handlers capability_commands();
Handlers object_commands();
Handlers vport_commands();
Handlers register_commands();
Handlers frame_queue_commands();
Handlers ethernet_port_commands();

// The reply is checked first, so that no object is made whose number cannot be told.
template <auto table, Field number> void allocate(Hca& hca, Command& command) {
    command.put(number, 0);
    command.put(number, (*hca.objects.*table).create());
}

template <auto table, Field number> void create(Hca& hca, Command& command) {
    command.put(number, 0);
    command.put(number, (*hca.objects.*table).create(hca, command));
}

template <auto table, Field number> void destroy(Hca& hca, Command& command) {
    (*hca.objects.*table).destroy(command.get(number));
}

struct Register {
    u16 id;
    void (*access)(Hca&, Span data, bool is_write);
};

void check_port_read(View data, Field local_port, bool is_write);
std::span<const Register> ethernet_registers();
void ethernet_counters(const Counters& counts, u8 group, Span data);

} // namespace sim
