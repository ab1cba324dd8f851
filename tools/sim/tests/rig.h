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
    rdma_write_imm = 0x09,
    send = 0x0a,
    rdma_read = 0x10,
    atomic_fa = 0x12,
    umr = 0x25,
};
enum ServiceType : u8 { rc = 0, uc = 1, ud = 2, qp0 = 7, qp1 = 8 };
// The bits of a control segment's fm_ce_se.
enum WqeFlags : u8 {
    signaled = 0x08,
    small_fence = 0x20,
    fence = 0x40,
    strong_ordering = 0x60,
    small_and_fence = 0x80,
};

using Values = std::vector<std::pair<Field, u64>>;
// Part of a WQE, in big-endian words of 64 bits.
using Words = std::vector<u64>;

inline Values operator+(Values first, const Values& more) {
    first.insert(first.end(), more.begin(), more.end());
    return first;
}

struct Rig : testing::Test, Bus, Observer {
    static constexpr u64 page_size = 4096, pages = 256;
    static constexpr u64 bfreg = 0x800, fast_path_bfreg = 0xc00; // in a UAR
    static constexpr u16 lid = 7;

    explicit Rig(unsigned planes = 0, bool is_ethernet = false, u16 vfs = 0);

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
    // A CQ of 64 entries in `page`. It shares the first CQ's doorbell record.
    u32 create_cq(u64 page, const Values& more = {});
    // Returns the key, which allows local reading and writing.
    u32 create_mkey(const Values& more);
    // An Ethernet SQ or RQ of 16 entries, in RST.
    u32 create_nic_queue(u16 opcode, const Values& more = {});
    // The rules broken since the last call, with spaces between them.
    std::string broken();
    // Each new CQE's opcode, with an error's syndrome.
    std::string outcomes();
    u64 new_page() { return page_size * next_page++; }
    void write_doorbell(u64 offset, u64 value);
    void set_capability(Field field, u64 value, u16 type = cap_general);
    void let_time_pass(Timers::Duration time = std::chrono::seconds{1});

    Bytes memory = Bytes(pages * page_size);
    std::map<u64, Dma> one_way_pages; // those that are mapped in one direction, by address
    u64 next_page = 1;
    unsigned interrupts = 0, completed = 0;
    std::vector<std::string> rules;
    std::vector<Bytes> cqes, eqes;

    AdapterSpec spec;
    Fabric fabric;
    Card card{fabric, layouts()};
    Function* function; // the one that commands go to
    u32 uar, pd, eq, cq, mkey;
    u64 cq_db_record;
};

// A QP with 16 receive WQEs of one SGE, and a send queue of 16 basic blocks.
struct TestQp {
    TestQp(Rig& owner, u8 st, const Values& more = {});
    Bytes modify(u16 opcode, Values values = {});
    void start(const Values& path = {});
    void post_recv(u64 address, u32 size, u32 mkey);
    // Takes it to RTS, with every access allowed.
    void connect(const TestQp& peer, const Values& more = {});
    // `segments` is what follows the control segment. Returns the whole WQE, and rings no doorbell.
    Words write_send(u8 opcode, const Words& segments, u32 imm = 0, u8 flags = signaled);
    void post_send(u8 opcode, const Words& segments, u32 imm = 0, u8 flags = signaled);
    // The segments of a datagram for a QP of the same port.
    static Words datagram_to(u32 qpn, u64 address, u32 size, u32 lkey, u32 qkey = 0);

    Rig& rig;
    u8 type;
    u64 buffer, db_record;
    u32 number;
    u16 rq_counter = 0, sq_counter = 0;
};

} // namespace sim::test
