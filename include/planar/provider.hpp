// SPDX-License-Identifier: GPL-2.0
// What a driver tells the core. It reports facts; the core decides what follows from them.
#pragma once

#include <planar/mad.hpp>
#include <planar/memory.hpp>
#include <planar/registration.h>

struct net_device;

// How C, which only passes it on, knows a Provider.
struct planar_provider {};

namespace planar {

using Identity = planar_identity;
using PortStatus = planar_port_status;
using Path = planar_path;
using Gid = planar_gid;

enum Protocol : u8 {
    infiniband = 1 << 0,
    roce_v1 = 1 << 1,
    roce_v2 = 1 << 2,
    raw_packet = 1 << 3,
    iwarp = 1 << 4,
    usnic = 1 << 5,
};

// A set of QP types.
template <typename... Types> constexpr u32 qp_types(Types... types) {
    return ((1U << types) | ...);
}

// Fixed for as long as the adapter is registered.
struct PortFacts {
    u8 planes = 0; // 0: an ordinary port
    bool planes_have_qp0 = false;
    bool has_smi = true; // of an ordinary port
    bool grh_required = false;
    u16 pkeys = 0;
    u16 gids = 0;
    u8 protocols = infiniband;
    u32 withheld_qp_types = 0; // of those that the protocols imply
    bool is_bond = false;      // the port stands for several Ethernet links
    // What a process can have as IB_QPT_DRIVER, as static words between spaces. Null is nothing.
    const char* driver_qp_types = nullptr;

    constexpr bool is_ethernet() const { return !(protocols & infiniband); }
};

// Raw counts. One that the hardware lacks stays 0.
struct TrafficCounts {
    struct Direction {
        u64 octets, packets, unicast_packets, multicast_packets;
    } sent, received;
};

struct ErrorCounts {
    u64 symbol_errors, link_recoveries, link_downs;
    u64 receive_errors, remote_physical_errors, switch_relay_errors;
    u64 send_discards, send_constraint_errors, receive_constraint_errors;
    u64 link_integrity_errors, buffer_overruns, vl15_drops, send_wait;
};

class EventSink {
public:
    // Any context.
    virtual void port_event(u32 port, planar_event event) = 0;

    // Ethernet. These may sleep, and RTNL must not be held. An uplink is the port's own netdev,
    // which on an e-switch is a representor. It is reported as null before it is unregistered.
    virtual void uplink_changed(u32 port, net_device* netdev) = 0;
    virtual void active_member_changed(u32 port, net_device* netdev) = 0;

protected:
    ~EventSink() = default;
};

// Every call may sleep, and several may run at once.
class Provider : public planar_provider, Pinned {
public:
    virtual const Identity& identity() const = 0;
    virtual PortFacts facts(u32 port) const = 0;
    // A new sink is told of the uplinks. Once this returns with null, the earlier sink is no longer
    // in use.
    virtual void send_events_to(EventSink* sink) = 0;

    // The core never keeps these. On Ethernet it takes the state and the MTU from the netdev.
    virtual Result<PortStatus> status(Path path) = 0;
    // Of a plane's own cable. Override it if `status` gives a plane the state that they all share.
    virtual Result<bool> is_link_up(Path path) {
        return TRY(status(path)).physical_state == PLANAR_PORT_PHYS_STATE_LINK_UP;
    }
    virtual Result<TrafficCounts> traffic(Path path) = 0;
    virtual Result<ErrorCounts> errors(Path path) = 0;

    // The core keeps these until the port's next event.
    virtual Result<> read_pkeys(u32 port, std::span<u16> table) = 0;
    virtual Result<> read_gids(u32 port, std::span<Gid> table) = 0;

    virtual Result<> change_capabilities(u32 port, u32 mask, u32 value) = 0;
    virtual Result<> set_description(std::span<const char, PLANAR_DESCRIPTION_SIZE> text) = 0;

    // Firmware answers SMPs, and the further classes that `answers` names.
    virtual bool answers(MadClass management_class) const = 0;
    virtual Result<> answer(Path path, bool check_m_key, bool check_b_key, const Mad& request,
                            Mad& reply) = 0;

    // The files of hw_counters/. The names are static.
    virtual std::span<const char* const> statistic_names() const = 0;
    virtual Result<> read_statistics(u32 port, std::span<u64> values) = 0;

    // Of a QP type that the provider makes for itself, through ib_core so that it is listed.
    virtual const char* driver_qp_name(u32 /*type*/) const { return nullptr; }
    // The parent's last user has gone, and the device is about to be freed.
    virtual void destroy_driver_qps() {}

protected:
    ~Provider() = default;
};

using Registration = Unique<planar_adapter, planar_unregister>;

#ifdef PLANAR_ABI
inline Result<Registration> register_adapter(Provider& provider, const planar_registration& how) {
    planar_adapter* adapter = nullptr;
    TRY(from_errno(planar_register(PLANAR_ABI, &provider, &how, &adapter)));
    return Registration{adapter};
}
#endif

} // namespace planar
