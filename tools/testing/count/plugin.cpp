// SPDX-License-Identifier: GPL-2.0
// A plugin of QEMU's TCG, which counts an x86-64 guest kernel's instructions between two marks.
//
// At each stop it appends a line "ADDRESS COUNT" to the file `instructions` for every translated
// block that has run. It takes no lock, so the guest's processors must share one thread.
#include "../loop/marks.h"

#include <array>
#include <bit>
#include <cstdint>
#include <deque>
#include <fstream>
#include <utility>
#include <vector>

// Debian ships no qemu-plugin.h. QEMU refuses the plugin if it no longer has this version.
extern "C" {
struct qemu_plugin_tb;
struct qemu_plugin_insn;
using OnExecution = void (*)(unsigned vcpu, void* userdata);
using OnTranslation = void (*)(qemu_plugin_tb* tb, void* userdata);

int qemu_plugin_version = 7;
void qemu_plugin_register_vcpu_tb_trans_cb(std::uint64_t id, OnTranslation, void* userdata);
void qemu_plugin_register_vcpu_tb_exec_cb(qemu_plugin_tb*, OnExecution, int flags, void* userdata);
void qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_insn*, OnExecution, int flags,
                                            void* userdata);
std::uint64_t qemu_plugin_tb_vaddr(const qemu_plugin_tb*);
std::size_t qemu_plugin_tb_n_insns(const qemu_plugin_tb*);
qemu_plugin_insn* qemu_plugin_tb_get_insn(const qemu_plugin_tb*, std::size_t index);
std::size_t qemu_plugin_insn_data(const qemu_plugin_insn*, void* into, std::size_t size);
}

namespace {

constexpr int needs_no_registers = 0;

struct Block {
    std::uint64_t address, instructions, runs;
};

std::deque<Block> blocks;
std::vector<Block*> counted; // These have run since the start.
bool is_counting = false;
std::ofstream output;

void on_block(unsigned, void* userdata) {
    auto* block = static_cast<Block*>(userdata);
    if (is_counting && block->runs++ == 0)
        counted.push_back(block);
}

void on_start(unsigned, void*) {
    for (Block* block : counted)
        block->runs = 0;
    counted.clear();
    is_counting = true;
}

void on_stop(unsigned, void*) {
    if (!std::exchange(is_counting, false))
        return;
    for (const Block* block : counted)
        output << block->address << ' ' << block->runs * block->instructions << '\n';
    output.flush();
}

// Returns the displacement of a "nopl displacement(%rax)", and 0 for any other instruction.
std::uint32_t mark_of(const qemu_plugin_insn* instruction) {
    using Opcode = std::array<std::uint8_t, 3>;
    struct {
        Opcode opcode;
        std::array<std::uint8_t, 4> displacement;
    } bytes{};
    qemu_plugin_insn_data(instruction, &bytes, sizeof(bytes));
    return bytes.opcode == Opcode{0x0f, 0x1f, 0x80}
               ? std::bit_cast<std::uint32_t>(bytes.displacement)
               : 0;
}

void on_translation(qemu_plugin_tb* tb, void*) {
    const Block block{qemu_plugin_tb_vaddr(tb), qemu_plugin_tb_n_insns(tb)};
    if (const bool is_kernel = block.address >> 63; is_kernel)
        qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block, needs_no_registers,
                                             &blocks.emplace_back(block));
    for (std::size_t index = 0; index < block.instructions; ++index) {
        qemu_plugin_insn* instruction = qemu_plugin_tb_get_insn(tb, index);
        if (const auto found = mark_of(instruction); found == MARK_START || found == MARK_STOP)
            qemu_plugin_register_vcpu_insn_exec_cb(
                instruction, found == MARK_START ? on_start : on_stop, needs_no_registers, nullptr);
    }
}

} // namespace

extern "C" int qemu_plugin_install(std::uint64_t id, const void*, int, char**) {
    output.open("instructions", std::ios::app);
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation, nullptr);
    return output ? 0 : -1;
}
