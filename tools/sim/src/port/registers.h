/* SPDX-License-Identifier: GPL-2.0 */
// What the InfiniBand and the Ethernet registers of ACCESS_REG have in common.
#pragma once

#include "fw/register_ids.h"
#include "port/vport.h"

namespace sim {

struct Register {
    u16 id;
    void (*access)(Vport&, Span data, bool is_write);
};

// Refuses a write, and any local_port but 1.
void check_port_read(View data, Field local_port, bool is_write);
std::span<const Register> ethernet_registers();
void ppcnt(Vport& vport, Span data, bool is_write);

} // namespace sim
