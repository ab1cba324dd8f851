/* SPDX-License-Identifier: GPL-2.0 */
// Runs commands, counts them, and fails the one that the user asked to fail.
#pragma once

#include "adapter/handlers.h"

namespace sim {

class Firmware {
public:
    struct Fault {
        std::optional<u16> opcode; // any, if empty
        u64 nth = 1;
        bool hang = false;
        bool cut_short = false; // it is obeyed, but its reply's mailboxes stay empty
        u64 times = 1;
    };

    Firmware(Hca& hca, const Layouts& layouts);

    // Returns false if the command is never to complete.
    bool execute(View in, Span out);
    void inject(std::optional<Fault> fault);
    // The last command that the latest fault struck.
    const std::optional<std::string>& struck() const { return struck_; }
    const std::map<std::string, u64>& executed() const { return executed_; }

private:
    std::optional<Fault> take_fault(u16 opcode);
    Status run(Command& command, const std::string& name);
    void dispatch(Command& command);

    Hca& hca_;
    const Layouts& layouts_;
    std::map<u16, Handler> handlers_;
    std::map<std::string, u64> executed_;
    std::optional<Fault> fault_;
    std::optional<std::string> struck_;
    bool destroy_was_failed_ = false;
};

} // namespace sim
