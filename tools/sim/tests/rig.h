/* SPDX-License-Identifier: GPL-2.0 */
// The least of a driver: an adapter that is cabled to a switch, brought up through its firmware.
#pragma once

#include "adapter/adapter.h"
#include "support.h"

namespace sim::test {

using Values = std::vector<std::pair<Field, u64>>;

struct Rig : testing::Test, Bus, Observer {
    static constexpr u64 page_size = 4096, pages = 256;
    static constexpr u16 lid = 7;

    explicit Rig(unsigned planes = 0, bool is_ethernet = false);

    Span dma(u64 address, std::size_t size, Dma use) override;
    // As the guest's processors see it.
    Span dma(u64 address, std::size_t size);
    void interrupt(unsigned) override { ++interrupts; }
    void command(View, View) override {}
    void send_request(u32, Transport, u32, View) override {}
    void frame_request(u32, u32, View) override {}
    void receive_request(u32, u32, View) override {}
    void completion(u32, View entry) override {
        completions.push_back(owned(entry));
        ++completed;
    }
    void event(u32, View entry) override { events.push_back(owned(entry)); }
    void violation(const Violation& broken) override { rules.emplace_back(broken.rule.name); }

    // Returns the reply, in which a new object's number is always at the same place.
    Bytes run(u16 opcode, const Values& values = {}, std::size_t size = 1024);
    u32 create(u16 opcode, const Values& values = {});
    // An Ethernet SQ or RQ of 16 entries, in RST.
    u32 create_queue(u16 opcode, const Values& more = {});
    // The rules broken since the last call, with spaces between them.
    std::string broken();
    // Each new completion's opcode, with an error's syndrome.
    std::string outcomes();
    u64 new_page() { return page_size * next_page++; }
    void write_doorbell(u64 offset, u64 value);

    Bytes memory = Bytes(pages * page_size);
    std::map<u64, Dma> one_way_pages; // by address
    u64 next_page = 1;
    unsigned interrupts = 0, completed = 0;
    std::vector<std::string> rules;
    std::vector<Bytes> completions, events;

    AdapterSpec spec;
    Fabric fabric;
    std::optional<Adapter> adapter;
    u32 uar, pd, eq, cq, key;
    u64 cq_record;
};

// A QP with 16 receives of one segment, and 16 send blocks.
struct TestQp {
    TestQp(Rig& owner, u8 service_type, const Values& more = {});
    Bytes modify(u16 opcode, Values values = {});
    void start(const Values& path = {});
    void post_receive(u64 address, u32 size, u32 key);
    // `body` is what follows the control segment, in big-endian words of 64 bits.
    void post_send(u8 opcode, const std::vector<u64>& body, u32 immediate = 0);

    Rig& rig;
    u8 type;
    u64 buffer, record;
    u32 number;
    u16 receives = 0, blocks = 0;
};

} // namespace sim::test
