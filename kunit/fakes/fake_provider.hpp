// SPDX-License-Identifier: GPL-2.0
// An adapter with no hardware, on the real core and the real ib_core. It needs only
// include/planar/.
#pragma once

#include "../ib_core.h"
#include "../test.hpp"

#include <planar/provider.hpp>

namespace planar::test {

inline constexpr const char* parent = "fake0";
inline constexpr const char* smi = "fake_smi";
inline constexpr PortFacts ordinary{.pkeys = 4, .gids = 2};
inline constexpr PortFacts four_planes{.planes = 4, .planes_have_qp0 = true, .pkeys = 4, .gids = 2};
inline constexpr Error injected{110}; // ETIMEDOUT, which nothing else here gives

using Netdev = Unique<net_device, test_netdev_destroy>;

class FakeProvider final : public Provider {
public:
    explicit FakeProvider(PortFacts facts) : facts_{facts} {}

    void add_ports(u32 count, PortFacts facts) {
        identity_.ports = 1 + count;
        others_facts_ = facts;
    }

    Result<Registration> plug() {
        return register_adapter(*this, {.name = parent, .verbs = fake_verbs});
    }
    EventSink& sink() const { return *sink_; }
    void raise(planar_event event) { sink_->port_event(1, event); }
    // The hardware fails once, after so many more things were asked of it.
    void fail_after(int steps) { steps_to_failure_ = steps; }
    bool failure_pending() const { return steps_to_failure_ >= 0; }
    Result<> step() {
        if (!failure_pending())
            return {};
        return steps_to_failure_-- == 0 ? injected : Result<>{};
    }

    Netdev uplink;
    int live_objects = 0;
    u32 capabilities = PLANAR_PORT_CM_SUP;
    u16 pkeys[4] = {0xffff};
    u8 gid_last_byte = 1;
    u32 planes_down = 0;
    TrafficCounts traffic_by_plane[5]{};
    ErrorCounts errors_by_plane[5]{};
    u32 table_reads = 0;
    u32 mads_answered = 0;
    Path last_mad_path{};
    // Runs once, after the P_Keys were next read.
    void (*after_reading_pkeys)(FakeProvider&) = nullptr;

    const Identity& identity() const override { return identity_; }
    PortFacts facts(u32 port) const override { return port == 1 ? facts_ : others_facts_; }
    void send_events_to(EventSink* sink) override {
        sink_ = sink;
        if (sink && uplink)
            sink->uplink_changed(1, uplink.get());
    }

    Result<PortStatus> status(Path path) override {
        TRY(step());
        return PortStatus{.state = 2,
                          .physical_state = PLANAR_PORT_PHYS_STATE_LINK_UP,
                          .capabilities = capabilities,
                          .speed = static_cast<u16>(1U << path.plane % 8),
                          .width = 2};
    }
    Result<bool> is_link_up(Path path) override { return !(planes_down >> path.plane & 1); }
    Result<TrafficCounts> traffic(Path path) override {
        TRY(step());
        return traffic_by_plane[path.plane];
    }
    Result<ErrorCounts> errors(Path path) override {
        TRY(step());
        return errors_by_plane[path.plane];
    }

    Result<> read_pkeys(u32, std::span<u16> table) override {
        TRY(step());
        ++table_reads;
        __builtin_memcpy(table.data(), pkeys, table.size_bytes());
        if (after_reading_pkeys)
            std::exchange(after_reading_pkeys, nullptr)(*this);
        return {};
    }
    Result<> read_gids(u32, std::span<Gid> table) override {
        TRY(step());
        ++table_reads;
        table[0].bytes[15] = gid_last_byte;
        return {};
    }

    Result<> change_capabilities(u32, u32 mask, u32 value) override {
        TRY(step());
        capabilities = (capabilities & ~mask) | value;
        return {};
    }
    Result<> set_description(std::span<const char, PLANAR_DESCRIPTION_SIZE>) override {
        return step();
    }

    bool answers(MadClass management_class) const override {
        return management_class == MadClass{0x0a};
    }
    Result<> answer(Path path, bool, bool, const Mad& request, Mad& reply) override {
        TRY(step());
        ++mads_answered;
        last_mad_path = path;
        reply = request;
        reply.header.method = MadMethod::get_response;
        return {};
    }

    std::span<const char* const> statistic_names() const override { return names_; }
    Result<> read_statistics(u32, std::span<u64>) override { return {}; }
    const char* driver_qp_name(u32 type) const override {
        return type == PLANAR_QPT_RESERVED1 ? "OWN" : nullptr;
    }

private:
    static constexpr const char* names_[] = {"out_of_buffer"};
    Identity identity_{.node_guid = 1, .description = "fake", .ports = 1, .completion_vectors = 1};

    PortFacts facts_, others_facts_;
    EventSink* sink_ = nullptr;
    int steps_to_failure_ = -1;
};

// A provider that is registered for as long as it lives.
struct Plugged {
    Box<FakeProvider> fake;
    Registration registration;

    FakeProvider* operator->() const { return fake.get(); }
};

Result<Plugged> plug(PortFacts facts);
Result<Plugged> plug_with_smi();
Mad request(MadClass management_class, MadMethod method, u16 attribute);

} // namespace planar::test
