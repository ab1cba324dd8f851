// SPDX-License-Identifier: GPL-2.0
#include "rig.h"

namespace sim::test {

Rig::Rig(unsigned planes, bool is_ethernet, u16 vfs)
    : spec{.node = {.is_ethernet = is_ethernet, .ports = std::max(planes, 1U), .guid = 1},
           .planes = planes} {
    Node& node = fabric.add(spec.node, spec.node.ports);
    fabric.connect(node.ports[1], fabric.add({.is_switch = true}).ports[1], {});
    set(node.ports[1].settings->info, port_info::lid, lid);
    node.ports[1].settings->state = PortState::active;
    spec.vfs = std::vector(vfs, spec);
    function = &card.add_port(spec, node, *this, *this);
    for (u16 number = 1; AdapterSpec & vf : spec.vfs) {
        vf.is_virtual_function = true;
        vf.vport_number = number++;
        card.add_vf(vf, *this, *this);
    }

    run(MLX5_CMD_OP_ENABLE_HCA);
    run(MLX5_CMD_OP_MANAGE_PAGES,
        {{IFC(manage_pages_in, op_mod), MLX5_MANAGE_PAGES_IN_OP_MOD_ALLOCATION_SUCCESS},
         {IFC(manage_pages_in, input_num_entries), 8}});
    run(MLX5_CMD_OP_INIT_HCA);
    uar = create(MLX5_CMD_OP_ALLOC_UAR);
    pd = create(MLX5_CMD_OP_ALLOC_PD);
    eq = create(MLX5_CMD_OP_CREATE_EQ, {{IFC(create_eq_in, eq_context_entry.uar_page), uar},
                                        {IFC(create_eq_in, eq_context_entry.log_eq_size), 6},
                                        {IFC(create_eq_in, pas[0]), new_page()}});
    cq_db_record = new_page();
    cq = create_cq(new_page());
    mkey = create_mkey({{IFC(create_mkey_in, memory_key_mkey_entry.len), memory.size()}});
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
    if (!function->firmware().execute(in, out))
        out.clear();
    fabric.run();
    return out;
}

u32 Rig::create(u16 opcode, const Values& values) {
    return get(run(opcode, values), IFC(alloc_pd_out, pd));
}

u32 Rig::create_cq(u64 page, const Values& more) {
    return create(MLX5_CMD_OP_CREATE_CQ,
                  Values{{IFC(create_cq_in, cq_context.uar_page), uar},
                         {IFC(create_cq_in, cq_context.c_eqn_or_apu_element), eq},
                         {IFC(create_cq_in, cq_context.log_cq_size), 6},
                         {IFC(create_cq_in, cq_context.dbr_addr), cq_db_record},
                         {IFC(create_cq_in, pas[0]), page}} +
                      more);
}

u32 Rig::create_mkey(const Values& more) {
    return create(MLX5_CMD_OP_CREATE_MKEY,
                  Values{{IFC(create_mkey_in, memory_key_mkey_entry.pd), pd},
                         {IFC(create_mkey_in, memory_key_mkey_entry.qpn), 0xffffff},
                         {IFC(create_mkey_in, memory_key_mkey_entry.lr), 1},
                         {IFC(create_mkey_in, memory_key_mkey_entry.lw), 1}} +
                      more)
           << 8;
}

u32 Rig::create_nic_queue(u16 opcode, const Values& more) {
#define WQ(member) IFC(create_sq_in, ctx.wq.member)
    Values values{{IFC(create_sq_in, ctx.cqn), cq},
                  {WQ(wq_type), MLX5_WQ_TYPE_CYCLIC},
                  {WQ(pd), pd},
                  {WQ(uar_page), uar},
                  {WQ(dbr_addr), new_page()},
                  {WQ(log_wq_sz), 4},
                  {WQ(log_wq_stride), 6},
                  {{WQ(pas).offset, 64}, new_page()}};
#undef WQ
    return create(opcode, values + more);
}

std::string Rig::broken() {
    std::string names;
    for (const std::string& name : std::exchange(rules, {}))
        names += (names.empty() ? "" : " ") + name;
    return names;
}

// The CQEs are read by byte offsets, so that a mistake in the emulator's fields shows.
std::string Rig::outcomes() {
    std::string text;
    for (const Bytes& entry : std::exchange(cqes, {}))
        text += std::format("{:x}{} ", entry[63] >> 4,
                            entry[63] >> 4 >= 13 ? std::format(":{:x}", entry[55]) : "");
    set(dma(cq_db_record, 4), {0, 32}, completed);
    return text;
}

void Rig::write_doorbell(u64 offset, u64 value) {
    Bytes data(8);
    set(data, {0, 64}, value);
    function->write_bar(uar * page_size + offset, data);
}

void Rig::set_capability(Field field, u64 value, u16 type) {
    set(function->vhca().capabilities.at(type), field, value);
}

void Rig::let_time_pass(Timers::Duration time) {
    fabric.timers().advance_to(fabric.timers().now() + time);
    fabric.run();
}

#define QPC(member) IFC(create_qp_in, qpc.member)

TestQp::TestQp(Rig& owner, u8 st, const Values& more)
    : rig{owner}, type{st}, buffer{rig.new_page()}, db_record{rig.new_page()} {
    Values values{{QPC(st), type},
                  {QPC(rlky), 1},
                  {QPC(pd), rig.pd},
                  {QPC(uar_page), rig.uar},
                  {QPC(cqn_snd), rig.cq},
                  {QPC(cqn_rcv), rig.cq},
                  {QPC(log_rq_size), 4},
                  {QPC(log_sq_size), 4},
                  {QPC(dbr_addr), db_record},
                  {IFC(create_qp_in, pas[0]), buffer}};
    number = rig.create(MLX5_CMD_OP_CREATE_QP, values + more);
}

Bytes TestQp::modify(u16 opcode, Values values) {
    values.insert(values.begin(), {{IFC(rst2init_qp_in, qpn), number},
                                   {QPC(st), type},
                                   {QPC(mtu), MLX5_QPC_MTU_256_BYTES},
                                   {QPC(log_msg_max), 30},
                                   {QPC(primary_address_path.vhca_port_num), 1}});
    return rig.run(opcode, values);
}

void TestQp::start(const Values& path) {
    for (const u16 opcode :
         {MLX5_CMD_OP_RST2INIT_QP, MLX5_CMD_OP_INIT2RTR_QP, MLX5_CMD_OP_RTR2RTS_QP})
        modify(opcode, path);
}

void TestQp::post_recv(u64 address, u32 size, u32 mkey) {
    const Span entry = rig.dma(buffer + rq_counter++ % 16 * 16, 16);
    set(entry, {0, 64}, u64{size} << 32 | mkey);
    set(entry, {64, 64}, address);
    set(rig.dma(db_record, 4), {0, 32}, rq_counter);
}

void TestQp::connect(const TestQp& peer, const Values& more) {
    start(Values{{QPC(primary_address_path.rlid), Rig::lid},
                 {QPC(primary_address_path.ack_timeout), 1},
                 {QPC(remote_qpn), peer.number},
                 {QPC(next_send_psn), 0xffff00},
                 {QPC(next_rcv_psn), 0xffff00},
                 {QPC(retry_count), 2},
                 {QPC(rnr_retry), 2},
                 {QPC(rre), 1},
                 {QPC(rwe), 1},
                 {QPC(rae), 1},
                 {QPC(atomic_mode), MLX5_QPC_ATOMIC_MODE_IB_SPEC}} +
          more);
}

Words TestQp::write_send(u8 opcode, const Words& segments, u32 imm, u8 flags) {
    Words words{u64{sq_counter} << 40 | u64{opcode} << 32 | number << 8 | (1 + segments.size() / 2),
                u64{flags} << 32 | imm};
    words.insert(words.end(), segments.begin(), segments.end());
    for (std::size_t i = 0; i < words.size(); ++i)
        set(rig.dma(buffer + 256 + (sq_counter * 8 + i) % 128 * 8, 8), {0, 64}, words[i]);
    sq_counter += (words.size() + 7) / 8;
    set(rig.dma(db_record + 4, 4), {0, 32}, sq_counter);
    return words;
}

void TestQp::post_send(u8 opcode, const Words& segments, u32 imm, u8 flags) {
    rig.write_doorbell(Rig::bfreg, write_send(opcode, segments, imm, flags)[0]);
}

Words TestQp::datagram_to(u32 qpn, u64 address, u32 size, u32 lkey, u32 qkey) {
    return {
        u64{qkey} << 32, u64{1U << 31 | qpn} << 32 | Rig::lid, 0, 0, 0, 0, u64{size} << 32 | lkey,
        address};
}

} // namespace sim::test
