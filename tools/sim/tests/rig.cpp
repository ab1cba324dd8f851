// SPDX-License-Identifier: GPL-2.0
#include "rig.h"

namespace sim::test {

Rig::Rig(unsigned planes, bool is_ethernet)
    : spec{.node = {.is_ethernet = is_ethernet, .ports = std::max(planes, 1U), .guid = 1},
           .planes = planes} {
    Node& node = fabric.add(spec.node, spec.node.ports);
    fabric.connect(node.ports[1], fabric.add({.is_switch = true}).ports[1], {});
    set(node.ports[1].settings->info, port_info::lid, lid);
    node.ports[1].settings->state = PortState::active;
    adapter.emplace(spec, node, fabric, *this, *this, layouts());

    run(MLX5_CMD_OP_ENABLE_HCA);
    run(MLX5_CMD_OP_MANAGE_PAGES,
        {{IFC(manage_pages_in, op_mod), 1}, {IFC(manage_pages_in, input_num_entries), 8}});
    run(MLX5_CMD_OP_INIT_HCA);
    uar = create(MLX5_CMD_OP_ALLOC_UAR);
    pd = create(MLX5_CMD_OP_ALLOC_PD);
    eq = create(MLX5_CMD_OP_CREATE_EQ, {{IFC(create_eq_in, eq_context_entry.uar_page), uar},
                                        {IFC(create_eq_in, eq_context_entry.log_eq_size), 6},
                                        {IFC(create_eq_in, pas[0]), new_page()}});
    cq_record = new_page();
    cq = create(MLX5_CMD_OP_CREATE_CQ, {{IFC(create_cq_in, cq_context.uar_page), uar},
                                        {IFC(create_cq_in, cq_context.c_eqn_or_apu_element), eq},
                                        {IFC(create_cq_in, cq_context.log_cq_size), 6},
                                        {IFC(create_cq_in, cq_context.dbr_addr), cq_record},
                                        {IFC(create_cq_in, pas[0]), new_page()}});
    key = create(MLX5_CMD_OP_CREATE_MKEY,
                 {{IFC(create_mkey_in, memory_key_mkey_entry.pd), pd},
                  {IFC(create_mkey_in, memory_key_mkey_entry.qpn), 0xffffff},
                  {IFC(create_mkey_in, memory_key_mkey_entry.lr), 1},
                  {IFC(create_mkey_in, memory_key_mkey_entry.lw), 1},
                  {IFC(create_mkey_in, memory_key_mkey_entry.len), memory.size()}})
          << 8;
    EXPECT_EQ(broken(), "");
}

Span Rig::dma(u64 address, std::size_t size, Dma use) {
    const auto page = one_way_pages.find(address - address % page_size);
    require(page == one_way_pages.end() || page->second == use, rule::dma_range, "the wrong way");
    return dma(address, size);
}

Span Rig::dma(u64 address, std::size_t size) {
    require(address <= memory.size() && size <= memory.size() - address, rule::dma_range,
            "outside");
    return Span{memory}.subspan(address, size);
}

Bytes Rig::run(u16 opcode, const Values& values, std::size_t size) {
    Bytes in(size), out(1024);
    set(in, IFC(nop_in, opcode), opcode);
    for (const auto& [field, value] : values)
        set(in, field, value);
    if (!adapter->firmware().execute(in, out))
        out.clear();
    fabric.run();
    return out;
}

u32 Rig::create(u16 opcode, const Values& values) {
    return get(run(opcode, values), IFC(alloc_pd_out, pd));
}

u32 Rig::create_queue(u16 opcode, const Values& more) {
#define QUEUE(member) IFC(create_sq_in, ctx.wq.member)
    Values values{{IFC(create_sq_in, ctx.cqn), cq},
                  {QUEUE(wq_type), 1},
                  {QUEUE(pd), pd},
                  {QUEUE(uar_page), uar},
                  {QUEUE(dbr_addr), new_page()},
                  {QUEUE(log_wq_sz), 4},
                  {QUEUE(log_wq_stride), 6},
                  {{QUEUE(pas).offset, 64}, new_page()}};
#undef QUEUE
    values.insert(values.end(), more.begin(), more.end());
    return create(opcode, values);
}

std::string Rig::broken() {
    std::string names;
    for (const std::string& name : std::exchange(rules, {}))
        names += (names.empty() ? "" : " ") + name;
    return names;
}

// Entries are read by their bytes, apart from the emulator's own names for them.
std::string Rig::outcomes() {
    std::string text;
    for (const Bytes& entry : std::exchange(completions, {}))
        text += std::format("{:x}{} ", entry[63] >> 4,
                            entry[63] >> 4 >= 13 ? std::format(":{:x}", entry[55]) : "");
    set(dma(cq_record, 4), {0, 32}, completed);
    return text;
}

void Rig::write_doorbell(u64 offset, u64 value) {
    Bytes data(8);
    set(data, {0, 64}, value);
    adapter->write_bar(uar * page_size + offset, data);
}

#define QPC(member) IFC(create_qp_in, qpc.member)

TestQp::TestQp(Rig& owner, u8 service_type, const Values& more)
    : rig{owner}, type{service_type}, buffer{rig.new_page()}, record{rig.new_page()} {
    Values values{{QPC(st), type},         {QPC(rlky), 1},
                  {QPC(pd), rig.pd},       {QPC(uar_page), rig.uar},
                  {QPC(cqn_snd), rig.cq},  {QPC(cqn_rcv), rig.cq},
                  {QPC(log_rq_size), 4},   {QPC(log_sq_size), 4},
                  {QPC(dbr_addr), record}, {IFC(create_qp_in, pas[0]), buffer}};
    values.insert(values.end(), more.begin(), more.end());
    number = rig.create(MLX5_CMD_OP_CREATE_QP, values);
}

Bytes TestQp::modify(u16 opcode, Values values) {
    values.insert(values.begin(), {{IFC(rst2init_qp_in, qpn), number},
                                   {QPC(st), type},
                                   {QPC(mtu), 1},
                                   {QPC(log_msg_max), 30},
                                   {QPC(primary_address_path.vhca_port_num), 1}});
    return rig.run(opcode, values);
}

void TestQp::start(const Values& path) {
    for (const u16 opcode :
         {MLX5_CMD_OP_RST2INIT_QP, MLX5_CMD_OP_INIT2RTR_QP, MLX5_CMD_OP_RTR2RTS_QP})
        modify(opcode, path);
}

void TestQp::post_receive(u64 address, u32 size, u32 key) {
    const Span entry = rig.dma(buffer + receives++ % 16 * 16, 16);
    set(entry, {0, 64}, u64{size} << 32 | key);
    set(entry, {64, 64}, address);
    set(rig.dma(record, 4), {0, 32}, receives);
}

void TestQp::post_send(u8 opcode, const std::vector<u64>& body, u32 immediate) {
    constexpr u64 signaled = 8;
    std::vector<u64> words{u64{blocks} << 40 | u64{opcode} << 32 | number << 8 |
                               (1 + body.size() / 2),
                           signaled << 32 | immediate};
    words.insert(words.end(), body.begin(), body.end());
    for (std::size_t i = 0; i < words.size(); ++i)
        set(rig.dma(buffer + 256 + (blocks * 8 + i) % 128 * 8, 8), {0, 64}, words[i]);
    blocks += (words.size() + 7) / 8;
    set(rig.dma(record + 4, 4), {0, 32}, blocks);
    rig.write_doorbell(0x800, words[0]);
}

} // namespace sim::test
