/* SPDX-License-Identifier: GPL-2.0 */
// Runs commands, counts them, and fails the one that the user asked to fail.
#pragma once

#include "fw/handler.h"

namespace sim {

class Firmware {
public:
    struct Fault {
        std::optional<u16> opcode; // if empty, any command is struck
        u64 nth = 1;
        bool hang = false;
        bool cut_short = false; // it is obeyed, but its reply's mailboxes stay empty
        u64 times = 1;
    };

    Firmware(Vhca& vhca, const Layouts& layouts) : vhca_{vhca}, layouts_{layouts} {}

    // `state` must outlive the firmware.
    template <typename State> void add(Handlers<State> handlers, State& state) {
        for (const Handler<State>& each : handlers)
            handlers_[each.opcode] = {
                [run = each.run, &state](Command& command) { run(state, command); }, each.earliest};
    }

    // Returns false if the command is never to complete.
    bool execute(View in, Span out);
    void inject(std::optional<Fault> fault);
    // The last command that the latest fault struck.
    const std::optional<std::string>& struck() const { return struck_; }
    const std::map<std::string, u64>& executed() const { return executed_; }

private:
    struct BoundHandler {
        std::function<void(Command&)> run;
        Phase earliest;
    };

    std::optional<Fault> take_fault(u16 opcode);
    Status run(Command& command, const std::string& name);
    void dispatch(Command& command);

    Vhca& vhca_;
    const Layouts& layouts_;
    std::map<u16, BoundHandler> handlers_;
    std::map<std::string, u64> executed_;
    std::optional<Fault> fault_;
    std::optional<std::string> struck_;
    bool destroy_was_failed_ = false;
};

} // namespace sim
