/* SPDX-License-Identifier: GPL-2.0 */
// A minimal driver. It brings up a card of one function, whose port is cabled to a switch.
#pragma once

#include "adapter/card.h"
#include "support.h"

namespace sim::test {

// The tests keep their own copy of these numbers, so that they cannot share a mistake with the
// emulator. The kernel has them in device.h and qp.h.
enum WqeOpcode : u8 {
    nop = 0x00,
    send_inval = 0x01,
    rdma_write = 0x08,
    send = 0x0a,
    rdma_read = 0x10,
    atomic_fa = 0x12,
    umr = 0x25,
};
enum ServiceType : u8 { rc = 0, uc = 1, ud = 2, qp0 = 7 };

using Values = std::vector<std::pair<Field, u64>>;

struct Rig : testing::Test, Bus, Observer {
    static constexpr u64 page_size = 4096, pages = 256;
    static constexpr u16 lid = 7;

    explicit Rig(unsigned planes = 0, bool is_ethernet = false);

    Span dma(u64 address, std::size_t size, Dma use) override;
    // Returns memory as the guest's processors see it, in whichever direction it is mapped.
    Span dma(u64 address, std::size_t size);
    void interrupt(unsigned) override { ++interrupts; }
    void command(View, View) override {}
    void send_wqe(u32, Transport, u32, View) override {}
    void eth_wqe(u32, u32, View) override {}
    void recv_wqe(u32, u32, View) override {}
    void cqe(u32, View entry) override {
        cqes.push_back(owned(entry));
        ++completed;
    }
    void eqe(u32, View entry) override { eqes.push_back(owned(entry)); }
    void violation(const Violation& broken) override { rules.emplace_back(broken.rule.name); }

    // Returns the reply, in which a new object's number is always at the same offset.
    Bytes run(u16 opcode, const Values& values = {}, std::size_t size = 1024);
    u32 create(u16 opcode, const Values& values = {});
    // An Ethernet SQ or RQ of 16 entries, in RST.
    u32 create_nic_queue(u16 opcode, const Values& more = {});
    // The rules broken since the last call, with spaces between them.
    std::string broken();
    // Each new CQE's opcode, with an error's syndrome.
    std::string outcomes();
    u64 new_page() { return page_size * next_page++; }
    void write_doorbell(u64 offset, u64 value);

    Bytes memory = Bytes(pages * page_size);
    std::map<u64, Dma> one_way_pages; // those that are mapped in one direction, by address
    u64 next_page = 1;
    unsigned interrupts = 0, completed = 0;
    std::vector<std::string> rules;
    std::vector<Bytes> cqes, eqes;

    AdapterSpec spec;
    Fabric fabric;
    Card card{fabric, layouts()};
    Function* function;
    u32 uar, pd, eq, cq, mkey;
    u64 cq_db_record;
};

// A QP with 16 receive WQEs of one SGE, and a send queue of 16 basic blocks.
struct TestQp {
    TestQp(Rig& owner, u8 st, const Values& more = {});
    Bytes modify(u16 opcode, Values values = {});
    void start(const Values& path = {});
    void post_recv(u64 address, u32 size, u32 mkey);
    // `segments` is what follows the control segment, in big-endian words of 64 bits.
    void post_send(u8 opcode, const std::vector<u64>& segments, u32 imm = 0);

    Rig& rig;
    u8 type;
    u64 buffer, db_record;
    u32 number;
    u16 rq_counter = 0, sq_counter = 0;
};

} // namespace sim::test
