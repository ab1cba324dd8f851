// SPDX-License-Identifier: GPL-2.0
// An adapter with one port of two planes. Its "firmware" answers two SMPs.
#include "example.h"

#include <planar/lock.hpp>
#include <planar/provider.hpp>
#include <planar/refusal.hpp>
#include <rdma_bindings.h>

using namespace planar;

namespace {

constexpr u16 node_description = 0x10, unsupported_attribute = 0x0c;
constexpr u8 planes = 2;

struct NodeInfo {
    u8 base_version = 1, class_version = 1, node_type = RDMA_NODE_IB_CA, ports = planes;
};

class Adapter final : public Provider {
public:
    u32 next_number() { return numbers_.increment(); }

    const Identity& identity() const override { return identity_; }
    PortFacts facts(u32) const override {
        return {.planes = planes, .planes_have_qp0 = true, .pkeys = 1, .gids = 1};
    }
    void send_events_to(EventSink*) override {}

    Result<PortStatus> status(Path) override {
        return PortStatus{.state = IB_PORT_INIT,
                          .physical_state = IB_PORT_PHYS_STATE_LINK_UP,
                          .speed = IB_SPEED_NDR,
                          .width = IB_WIDTH_4X,
                          .max_mtu = IB_MTU_4096,
                          .active_mtu = IB_MTU_4096};
    }
    Result<TrafficCounts> traffic(Path) override { return TrafficCounts{}; }
    Result<ErrorCounts> errors(Path) override { return ErrorCounts{}; }

    Result<> read_pkeys(u32, std::span<u16> table) override {
        table[0] = IB_DEFAULT_PKEY_FULL;
        return {};
    }
    Result<> read_gids(u32, std::span<Gid> table) override {
        table[0] = {{0xfe, 0x80, 0, 0, 0, 0, 0, 0, 0x0a, 0, 0, 0, 0, 0, 0, 1}};
        return {};
    }

    Result<> change_capabilities(u32, u32, u32) override { return {}; }
    Result<> set_description(std::span<const char, PLANAR_DESCRIPTION_SIZE>) override {
        return REFUSE(Error::unsupported, "the description is fixed");
    }

    bool answers(MadClass) const override { return false; }
    Result<> answer(Path path, bool, bool, const Mad& request, Mad& reply) override {
        reply = request;
        reply.header.method = MadMethod::get_response;
        if (request.header.attribute == node_description) {
            char text[PLANAR_DESCRIPTION_SIZE] = "0 is the plane that you asked";
            text[0] = static_cast<char>('0' + path.plane);
            reply.write(text);
        } else if (request.header.attribute == IB_SMP_ATTR_NODE_INFO) {
            reply.write(NodeInfo{});
        } else {
            reply.header.status = unsupported_attribute;
        }
        return {};
    }

    std::span<const char* const> statistic_names() const override { return {}; }
    Result<> read_statistics(u32, std::span<u64>) override { return {}; }

private:
    const Identity identity_{.node_guid = 0x0a00'0000'0000'0001,
                             .description = "example",
                             .ports = 1,
                             .completion_vectors = 1};
    Published<u32> numbers_;
};

} // namespace

// The registration points to the adapter, so it must go first.
struct example {
    Adapter adapter;
    Registration registration;
};

namespace {

Result<Box<example>> plug() {
    Box<example> made = TRY(make_box<example>());
    made->registration =
        TRY(register_adapter(made->adapter, {.name = "example%d", .verbs = example_verbs}));
    return made;
}

} // namespace

int example_plug(example** made) { return hand_over(plug(), made); }
void example_unplug(example* example) { destroy(example); }

u32 example_next_number(planar_provider* provider) {
    return static_cast<Adapter*>(provider)->next_number();
}
