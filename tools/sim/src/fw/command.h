/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/ifc.h"
#include "base/rules.h"

namespace sim {

// One firmware command. Touching a field that its buffers lack breaks a rule.
class Command {
public:
    Command(View in, Span out) : in_{in}, out_{out} {}

    u16 opcode() const { return get(IFC(nop_in, opcode)); }
    u16 op_mod() const { return get(IFC(nop_in, op_mod)); }

    View input(Field field) const {
        need_input(field);
        return view(in_, field);
    }
    u64 get(Field field) const {
        need_input(field);
        return sim::get(in_, field);
    }
    // From a flexible array to the end of the buffer.
    View input_from(Field array) const {
        need_input(array);
        return in_.subspan(array.offset / 8);
    }

    Span output(Field field) {
        need_output(field);
        return edit(out_, field);
    }
    void put(Field field, u64 value) {
        need_output(field);
        set(out_, field, value);
    }
    Span output_from(Field array) {
        need_output(array);
        return out_.subspan(array.offset / 8);
    }

private:
    static std::size_t end(Field field) { return (field.offset + field.bits + 7) / 8; }
    void need_input(Field field) const {
        require(end(field) <= in_.size(), rule::input_length, "the input has {} bytes and needs {}",
                in_.size(), end(field));
    }
    void need_output(Field field) const {
        require(end(field) <= out_.size(), rule::output_length,
                "the output has {} bytes and needs {}", out_.size(), end(field));
    }

    View in_;
    Span out_;
};

} // namespace sim
