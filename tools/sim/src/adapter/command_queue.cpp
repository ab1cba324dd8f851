// SPDX-License-Identifier: GPL-2.0
#include "adapter/command_queue.h"

namespace sim {
namespace {

#define ENTRY(member) IFC(cmd_queue_entry, member)

constexpr u8 pcie_transport = 7;
constexpr std::size_t min_size = 8, max_size = 16 << 20;
constexpr u8 delivery_error = 0x10 << 1; // above the ownership bit

u64 pointer(View bytes, Field high) { return get(bytes, {high.offset, 64}); }

} // namespace

std::vector<Span> CommandQueue::chain(View entry, Span inline_part, u64 next, std::size_t size,
                                      Dma use) {
    require(size >= min_size && size <= max_size, rule::command_format,
            "a command buffer of {} bytes", size);
    std::vector<Span> parts{inline_part.first(std::min(size, inline_part.size()))};
    for (size -= parts.back().size(); size > 0; size -= parts.back().size()) {
        const Span box = hca_.bus.dma(next, IFC_BYTES(cmd_if_box), use);
        require(get(box, IFC(cmd_if_box, block_number)) == parts.size() - 1 &&
                    get(box, IFC(cmd_if_box, token)) == get(entry, ENTRY(token)),
                rule::command_format, "mailbox {} has the wrong number or token", parts.size() - 1);
        const Span data = edit(box, IFC(cmd_if_box, mailbox_data));
        parts.push_back(data.first(std::min(size, data.size())));
        next = pointer(box, IFC(cmd_if_box, next_pointer_63_32));
    }
    return parts;
}

bool CommandQueue::has_completion_events() const {
    return std::ranges::any_of(hca_.objects->eqs, [](const auto& entry) {
        return entry.second->wants(eqe::command_done);
    });
}

Span CommandQueue::entry_at(u64 queue_address, unsigned slot) {
    const Span entry =
        hca_.bus.dma(queue_address + (slot << log_stride), IFC_BYTES(cmd_queue_entry), Dma::both);
    require(get(entry, ENTRY(ownership)), rule::command_format,
            "command slot {} was rung but not handed over", slot);
    return entry;
}

void CommandQueue::ring(u64 queue_address, unsigned slot) {
    const Span entry = entry_at(queue_address, slot);
    const u16 opcode = get(edit(entry, ENTRY(command_input_inline_data)), IFC(nop_in, opcode));
    const auto own = hca_.spec.latencies.find(opcode);
    const auto latency = own == hca_.spec.latencies.end() ? hca_.spec.usual_latency : own->second;
    if (latency.count() == 0) {
        serve(entry, slot);
        return;
    }
    // The guest's memory may be mapped anew meanwhile.
    hca_.fabric.timers().after(latency, [=, this, resets = resets_] {
        try {
            if (resets == resets_)
                serve(entry_at(queue_address, slot), slot);
        } catch (const Violation& violation) {
            hca_.observer.violation(violation);
        }
    });
}

void CommandQueue::serve(Span entry, unsigned slot) {
    // The CREATE_EQ that makes the command EQ is still being polled for.
    const bool announce = has_completion_events();
    u8 delivery = 0;
    try {
        require(get(entry, ENTRY(type)) == pcie_transport, rule::command_format,
                "command slot {} has a bad type", slot);
        Bytes in;
        for (const View part : chain(entry, edit(entry, ENTRY(command_input_inline_data)),
                                     pointer(entry, ENTRY(input_mailbox_pointer_63_32)),
                                     get(entry, ENTRY(input_length)), Dma::read))
            in.insert(in.end(), part.begin(), part.end());
        const std::size_t out_size = get(entry, ENTRY(output_length));
        const auto out_parts =
            chain(entry, edit(entry, ENTRY(command_output_inline_data)),
                  pointer(entry, ENTRY(output_mailbox_pointer_63_32)), out_size, Dma::both);
        Bytes out(out_size);
        if (!firmware_.execute(in, out))
            return;
        for (View rest = out; const Span part : out_parts) {
            copy(part, rest);
            rest = rest.subspan(part.size());
        }
    } catch (const Violation& violation) {
        hca_.observer.violation(violation);
        delivery = delivery_error;
    }
    std::atomic_ref{entry.back()}.store(delivery, std::memory_order_release);
    if (announce) {
        Event event{};
        set(event, eqe::type, eqe::command_done);
        set(event, eqe::commands, 1U << slot);
        hca_.raise(event);
    }
}

} // namespace sim
