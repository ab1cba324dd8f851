/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "steps.h"

#include <array>
#include <cstdint>
#include <optional>

namespace actor {

using Mad = std::array<std::uint8_t, 256>;

// An open umad node, with an agent on QP0 or QP1.
class Agent {
public:
    Agent(const std::string& device, const std::string& port, unsigned qpn);

    // Empty if no answer comes.
    std::optional<Mad> exchange(Mad request, unsigned timeout_ms);
    // Throws unless the switch of the port's own plane answers.
    void ask_switch(unsigned timeout_ms);

private:
    Descriptor node_;
    std::string port_;
    std::uint8_t sent_ = 0;
};

} // namespace actor
