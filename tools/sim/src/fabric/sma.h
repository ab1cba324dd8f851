/* SPDX-License-Identifier: GPL-2.0 */
// The subnet management agent of every node.
#pragma once

#include "fabric/fabric.h"

namespace sim {

enum class MKey : u8 { check, ignore };

// Turns a request that came in through `port` into its reply. One that fails the M_Key check gets
// none, and the result is false.
bool answer_smp(Fabric& fabric, Port& port, Span smp, MKey m_key = MKey::check,
                u16 slid = permissive_lid);

// One attribute of a request. A handler applies `data` if `is_set`, then overwrites it.
struct SmpRequest {
    Fabric& fabric;
    Port& arrival;
    bool is_set;
    u32 attr_mod;
    Span data;
    bool hides_m_key;

    Node& node() const { return *arrival.node; }
};

mad::Status answer_port_info(const SmpRequest& request);
mad::Status answer_switch_info(const SmpRequest& request);
mad::Status answer_lft(const SmpRequest& request);
mad::Status answer_mft(const SmpRequest& request);

// The port that an attribute modifier names. On an adapter, 0 is the one that the request came
// through.
Port* addressed_port(const SmpRequest& request, u8 number);

} // namespace sim
