// SPDX-License-Identifier: GPL-2.0
// The registers of an Ethernet port.
#include "port/registers.h"

namespace sim {
namespace {

// A port has one link mode, over four lanes. These are its bits in PTYS's two encodings.
struct LinkMode {
    unsigned gbps;
    u32 legacy, extended;
};
constexpr LinkMode link_modes[] = {
    {100, 1U << 20, 1U << 9}, // 100GBASE-CR4
    {400, 0, 1U << 16},       // 400GBASE-CR4
};

void ptys(Vport& vport, Span data, bool is_write) {
    check_port_read(data, IFC(ptys_reg, local_port), is_write);
    require(get(data, IFC(ptys_reg, proto_mask)) == ptys_en, rule::bad_field,
            "proto_mask must name Ethernet");
    const unsigned gbps = vport.vhca.spec.model->ethernet_gbps;
    const LinkMode* mode = std::ranges::find(link_modes, gbps, &LinkMode::gbps);
    require(mode != std::end(link_modes), rule::unmodelled_feature, "Ethernet at {} Gb/s", gbps);
    const bool up = vport.port.plane(0).link_up();
    set(data, IFC(ptys_reg, eth_proto_capability), mode->legacy);
    set(data, IFC(ptys_reg, eth_proto_admin), mode->legacy);
    set(data, IFC(ptys_reg, eth_proto_oper), up ? mode->legacy : 0);
    set(data, IFC(ptys_reg, ext_eth_proto_capability), mode->extended);
    set(data, IFC(ptys_reg, ext_eth_proto_admin), mode->extended);
    set(data, IFC(ptys_reg, ext_eth_proto_oper), up ? mode->extended : 0);
}

void pmtu(Vport& vport, Span data, bool is_write) {
    check_port_read(data, IFC(pmtu_reg, local_port), false);
    if (const u64 wanted = get(data, IFC(pmtu_reg, admin_mtu)); is_write) {
        require(wanted <= PhysicalPort::max_mtu, rule::bad_field, "admin_mtu is {}", wanted);
        if (!vport.is_vf())
            vport.port.mtu = wanted;
    }
    set(data, IFC(pmtu_reg, max_mtu), PhysicalPort::max_mtu);
    set(data, IFC(pmtu_reg, admin_mtu), vport.port.mtu);
    set(data, IFC(pmtu_reg, oper_mtu), vport.port.mtu);
}

// A virtual function may not turn the port off, so its writes are ignored.
void paos(Vport& vport, Span data, bool is_write) {
    constexpr u8 up = 1, down = 2;
    check_port_read(data, IFC(paos_reg, local_port), false);
    Port& port = vport.port.plane(0);
    if (is_write && get(data, IFC(paos_reg, ase)) && !vport.vhca.spec.is_virtual_function)
        vport.port.fabric.set_disabled(port, get(data, IFC(paos_reg, admin_status)) != up);
    set(data, IFC(paos_reg, admin_status), port.disabled ? down : up);
    set(data, IFC(paos_reg, oper_status), port.link_up() ? up : down);
}

// Nothing ever waits here, so pause frames are off.
void pfcc(Vport&, Span data, bool is_write) {
    check_port_read(data, IFC(pfcc_reg, local_port), is_write);
}

constexpr Register registers[] = {
    {reg_ptys, ptys}, {reg_pmtu, pmtu}, {reg_paos, paos}, {reg_pfcc, pfcc}};

} // namespace

std::span<const Register> ethernet_registers() { return registers; }

} // namespace sim
