// SPDX-License-Identifier: GPL-2.0
// Random commands, WQEs, doorbells and writes over the queues, on an adapter that already has
// objects of each kind. All of it is also decoded, as for a trace.
#include "lab/decode.h"
#include "rig.h"

#include <fuzzer/FuzzedDataProvider.h>

using namespace sim;
using namespace sim::test;

namespace {

#define QPC(member) IFC(create_qp_in, qpc.member)
#define WQ(member) IFC(create_sq_in, ctx.wq.member)

struct Victim final : Rig {
    Victim(FuzzedDataProvider& source, bool is_ethernet) : Rig{0, is_ethernet}, input{source} {
        for (const u8 type : {rc, rc, uc, ud})
            numbers.push_back(qps.emplace_back(*this, type, Values{{QPC(fre), 1}}).number);
        for (std::size_t i = 0; i < qps.size(); ++i)
            qps[i].start({{QPC(primary_address_path.rlid), lid},
                          {QPC(primary_address_path.ack_timeout), 1},
                          {QPC(remote_qpn), qps[i < 2 ? 1 - i : i].number},
                          {{QPC(rre).offset, 3}, 7},
                          {QPC(atomic_mode), MLX5_QPC_ATOMIC_MODE_IB_SPEC}});
        const u64 free_mkey = create(MLX5_CMD_OP_CREATE_MKEY,
                                     {{IFC(create_mkey_in, memory_key_mkey_entry.pd), pd},
                                      {IFC(create_mkey_in, memory_key_mkey_entry.qpn), 0xffffff},
                                      {IFC(create_mkey_in, memory_key_mkey_entry.free), 1},
                                      {IFC(create_mkey_in, memory_key_mkey_entry.umr_en), 1}});
        numbers.insert(numbers.end(), {uar, pd, eq, cq, mkey, free_mkey << 8, new_page()});
        if (is_ethernet)
            add_nic_queues();
    }

    void TestBody() override {}
    void command(View in, View out) override { decode_command(layouts(), in, out); }
    void send_wqe(u32, Transport transport, u32, View entry) override {
        decode_send_wqe(transport, entry);
    }
    void eth_wqe(u32, u32, View entry) override { decode_eth_wqe(entry); }
    void recv_wqe(u32, u32, View segments) override { decode_data_segments(segments); }
    void cqe(u32, View entry) override { decode_cqe(entry); }
    void eqe(u32, View entry) override { decode_eqe(entry); }

    // The SQ takes over a TestQp's buffer, so that the TestQp can post to it.
    void add_nic_queues() {
        const u32 tdn = create(MLX5_CMD_OP_ALLOC_TRANSPORT_DOMAIN);
        const u32 tis =
            create(MLX5_CMD_OP_CREATE_TIS, {{IFC(create_tis_in, ctx.transport_domain), tdn}});
        TestQp& poster = qps.emplace_back(*this, ud);
        const auto start = [&](u16 opcode, u64 log_stride, u64 offset, Values values) {
            values.insert(values.end(), {{IFC(create_sq_in, ctx.cqn), cq},
                                         {WQ(wq_type), MLX5_WQ_TYPE_CYCLIC},
                                         {WQ(pd), pd},
                                         {WQ(uar_page), uar},
                                         {WQ(dbr_addr), poster.db_record},
                                         {WQ(log_wq_sz), 4},
                                         {WQ(log_wq_stride), log_stride},
                                         {WQ(page_offset), offset / 64},
                                         {{WQ(pas).offset, 64}, poster.buffer}});
            const u32 number = create(opcode, values);
            run(opcode + 1, {{IFC(modify_sq_in, sqn), number},
                             {IFC(modify_sq_in, ctx.state), MLX5_SQC_STATE_RDY}});
            return number;
        };
        poster.number = start(
            MLX5_CMD_OP_CREATE_SQ, 6, 256,
            {{IFC(create_sq_in, ctx.tis_lst_sz), 1}, {IFC(create_sq_in, ctx.tis_num_0), tis}});
        const u32 rqn = start(MLX5_CMD_OP_CREATE_RQ, 4, 0, {});
        const u32 tir =
            create(MLX5_CMD_OP_CREATE_TIR, {{IFC(create_tir_in, ctx.transport_domain), tdn},
                                            {IFC(create_tir_in, ctx.inline_rqn), rqn},
                                            {IFC(create_tir_in, ctx.self_lb_block), 3}});
        const u32 table = create(MLX5_CMD_OP_CREATE_FLOW_TABLE);
        const std::pair in_table{IFC(set_fte_in, table_id), table};
        const u32 group = create(MLX5_CMD_OP_CREATE_FLOW_GROUP, {in_table});
        run(MLX5_CMD_OP_SET_FLOW_TABLE_ROOT, {in_table});
        run(MLX5_CMD_OP_SET_FLOW_TABLE_ENTRY,
            {in_table,
             {IFC(set_fte_in, flow_context.group_id), group},
             {IFC(set_fte_in, flow_context.action), MLX5_FLOW_CONTEXT_ACTION_FWD_DEST},
             {IFC(set_fte_in, flow_context.destination_list_size), 1},
             {{IFC(set_fte_in, flow_context.destination).offset, 32},
              MLX5_IFC_FLOW_DESTINATION_TYPE_TIR << 24 | tir}});
        numbers.insert(numbers.end(), {tdn, poster.number, rqn});
    }

    // Half of these are the number or the address of something that exists.
    u32 word() {
        return input.ConsumeBool()
                   ? numbers[input.ConsumeIntegral<u8>() % numbers.size()]
                   : input.ConsumeIntegral<u32>() >> input.ConsumeIntegralInRange(0, 31);
    }
    u64 long_word() {
        const u64 high = word();
        return high << 32 | word();
    }

    void any_command() {
        const u16 opcode = input.ConsumeIntegralInRange<u16>(0x100, 0x9ff);
        const std::size_t words = input.ConsumeBool() ? 256 : input.ConsumeIntegralInRange(2, 256);
        Values values;
        for (int count = input.ConsumeIntegralInRange(0, 12); count > 0; --count)
            values.push_back({{32 * input.ConsumeIntegralInRange<u64>(1, words - 1), 32}, word()});
        numbers.push_back(get(run(opcode, values, 4 * words), IFC(alloc_pd_out, pd)));
    }

    void step() {
        TestQp& qp = qps[input.ConsumeIntegral<u8>() % qps.size()];
        switch (input.ConsumeIntegralInRange(0, 5)) {
        case 0:
            return any_command();
        case 1: {
            std::vector<u64> segments(2 * input.ConsumeIntegralInRange(0, 12));
            std::ranges::generate(segments, [&] { return long_word(); });
            return qp.post_send(input.ConsumeIntegralInRange<u8>(nop, umr), segments, word());
        }
        case 2:
            return qp.post_recv(word(), word(), word());
        case 3:
            return set(dma(4 * input.ConsumeIntegralInRange<u64>(0, next_page * 1024), 4), {0, 32},
                       word());
        case 4: {
            Bytes data(input.ConsumeBool() ? 4 : 8);
            set(data, {0, 8 * data.size()}, long_word());
            return function->write_bar(4 * input.ConsumeIntegralInRange(0, 5 * 1024), data);
        }
        default:
            function->poll();
            fabric.timers().advance_to(fabric.timers().now() + std::chrono::seconds{1});
            return fabric.run();
        }
    }

    FuzzedDataProvider& input;
    std::deque<TestQp> qps;
    std::vector<u64> numbers;
};

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, std::size_t size) {
    FuzzedDataProvider input{data, size};
    Victim victim{input, input.ConsumeBool()};
    if (!victim.broken().empty())
        std::abort();
    while (input.remaining_bytes() > 0)
        victim.step();
    return 0;
}
