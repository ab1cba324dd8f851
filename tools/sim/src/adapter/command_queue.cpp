// SPDX-License-Identifier: GPL-2.0
#include "adapter/command_queue.h"

namespace sim {
namespace {

#define ENTRY(member) IFC(cmd_queue_entry, member)

constexpr std::size_t min_size = 8, max_size = 16 << 20;
constexpr u8 delivery_error = 0x10 << 1; // the status lies above the ownership bit

u64 pointer(View bytes, Field high) { return get(bytes, {high.offset, 64}); }

} // namespace

std::vector<Span> CommandQueue::mailbox_chain(View entry, Span inline_part, u64 next,
                                              std::size_t size, Dma use) {
    require(size >= min_size && size <= max_size, rule::command_format,
            "a command buffer of {} bytes", size);
    std::vector<Span> parts{inline_part.first(std::min(size, inline_part.size()))};
    for (size -= parts.back().size(); size > 0; size -= parts.back().size()) {
        const Span box = vhca_.bus.dma(next, IFC_BYTES(cmd_if_box), use);
        require(get(box, IFC(cmd_if_box, block_number)) == parts.size() - 1 &&
                    get(box, IFC(cmd_if_box, token)) == get(entry, ENTRY(token)),
                rule::command_format, "mailbox {} has the wrong number or token", parts.size() - 1);
        const Span data = edit(box, IFC(cmd_if_box, mailbox_data));
        parts.push_back(data.first(std::min(size, data.size())));
        next = pointer(box, IFC(cmd_if_box, next_pointer_63_32));
    }
    return parts;
}

bool CommandQueue::has_cmd_eq() const {
    return std::ranges::any_of(objects_.eqs,
                               [](const auto& entry) { return entry.second->wants(eqe::cmd); });
}

Span CommandQueue::entry_at(u64 cmdq_address, unsigned slot) {
    const Span entry =
        vhca_.bus.dma(cmdq_address + (slot << log_stride), IFC_BYTES(cmd_queue_entry), Dma::both);
    require(get(entry, ENTRY(ownership)), rule::command_format,
            "command slot {} was rung but not handed over", slot);
    return entry;
}

void CommandQueue::ring(u64 cmdq_address, unsigned slot) {
    const Span entry = entry_at(cmdq_address, slot);
    const u16 opcode = get(edit(entry, ENTRY(command_input_inline_data)), IFC(nop_in, opcode));
    const auto own = vhca_.spec.latencies.find(opcode);
    const auto latency =
        own == vhca_.spec.latencies.end() ? vhca_.spec.default_latency : own->second;
    // The entry is looked up again, because the guest's memory may be mapped anew meanwhile.
    auto work = [=, this, resets = resets_] {
        try {
            if (resets == resets_)
                serve(entry_at(cmdq_address, slot), slot);
        } catch (const Violation& violation) {
            vhca_.observer.violation(violation);
        }
    };
    if (latency.count() == 0)
        objects_.backlog.add(work);
    else
        vhca_.fabric.timers().after(latency, work);
}

void CommandQueue::serve(Span entry, unsigned slot) {
    // This is asked first, because the driver still polls for the CREATE_EQ of the command EQ.
    const bool announce = has_cmd_eq();
    u8 delivery = 0;
    try {
        require(get(entry, ENTRY(type)) == MLX5_CMD_QUEUE_ENTRY_TYPE_PCIE_CMD_IF_TRANSPORT,
                rule::command_format, "command slot {} has a bad type", slot);
        Bytes in;
        for (const View part : mailbox_chain(entry, edit(entry, ENTRY(command_input_inline_data)),
                                             pointer(entry, ENTRY(input_mailbox_pointer_63_32)),
                                             get(entry, ENTRY(input_length)), Dma::read))
            in.insert(in.end(), part.begin(), part.end());
        const std::size_t out_size = get(entry, ENTRY(output_length));
        const auto out_parts =
            mailbox_chain(entry, edit(entry, ENTRY(command_output_inline_data)),
                          pointer(entry, ENTRY(output_mailbox_pointer_63_32)), out_size, Dma::both);
        Bytes out(out_size);
        if (!firmware_.execute(in, out))
            return;
        for (View rest = out; const Span part : out_parts) {
            copy(part, rest);
            rest = rest.subspan(part.size());
        }
    } catch (const Violation& violation) {
        vhca_.observer.violation(violation);
        delivery = delivery_error;
    }
    std::atomic_ref{entry.back()}.store(delivery, std::memory_order_release);
    if (announce) {
        Eqe event{};
        set(event, eqe::type, eqe::cmd);
        set(event, eqe::cmd_vector, 1U << slot);
        objects_.raise(event);
    }
}

} // namespace sim
