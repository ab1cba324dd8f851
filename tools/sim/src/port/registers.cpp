// SPDX-License-Identifier: GPL-2.0
// ACCESS_REG, and the registers of an InfiniBand port.
#include "port/registers.h"

#include "fabric/traps.h"

namespace sim {
namespace {

void ptys(Vport& vport, Span data, bool is_write) {
    check_port_read(data, IFC(ptys_reg, local_port), is_write);
    require(get(data, IFC(ptys_reg, proto_mask)) == ptys_ib, rule::bad_field,
            "proto_mask must name InfiniBand");
    const u64 plane = get(data, IFC(ptys_reg, plane_ind));
    Rate rate = vport.port.plane(plane).rate();
    if (plane == 0 && vport.port.planes > 1)
        rate.width = vport.vhca.spec.rate.width;
    for (const Field field : {IFC(ptys_reg, ib_proto_capability), IFC(ptys_reg, ib_proto_admin),
                              IFC(ptys_reg, ib_proto_oper)})
        set(data, field, rate.speed->ptys);
    for (const Field field :
         {IFC(ptys_reg, ib_link_width_capability), IFC(ptys_reg, ib_link_width_admin),
          IFC(ptys_reg, ib_link_width_oper)})
        set(data, field, rate.width->ptys);
}

void pmtu(Vport& vport, Span data, bool is_write) {
    check_port_read(data, IFC(pmtu_reg, local_port), is_write);
    set(data, IFC(pmtu_reg, max_mtu), mtu_bytes(vport.port.settings()[port_info::mtu_cap]));
    set(data, IFC(pmtu_reg, admin_mtu), mtu_bytes(vport.port.settings()[port_info::mtu_cap]));
    set(data, IFC(pmtu_reg, oper_mtu), mtu_bytes(vport.port.settings()[port_info::neighbor_mtu]));
}

// PortInfo counts virtual lanes by powers of two, and this register one by one.
void pvlc(Vport& vport, Span data, bool is_write) {
    check_port_read(data, IFC(pvlc_reg, local_port), is_write);
    const auto lanes = [&](Field field) { return 1U << vport.port.settings()[field] >> 1; };
    set(data, IFC(pvlc_reg, vl_hw_cap), lanes(port_info::vl_cap));
    set(data, IFC(pvlc_reg, vl_admin), lanes(port_info::vl_cap));
    set(data, IFC(pvlc_reg, vl_operational), lanes(port_info::operational_vls));
}

void pcam(Vport& vport, Span data, bool is_write);

void node_description(Vport& vport, Span data, bool is_write) {
    const Span text = slice(data, 0, Block{}.size());
    std::string& kept = vport.is_vf() ? vport.vf_description : vport.port.node.spec.description;
    if (is_write)
        kept.assign(text.begin(), std::ranges::find(text, 0));
    if (is_write && !vport.is_vf())
        trap_local_change(vport.port.fabric, vport.port.data_link(), LocalChange::description);
    std::ranges::fill(text, 0);
    copy(text, bytes_of(kept));
}

void pcap(Vport& vport, Span data, bool is_write) {
    constexpr Field mask = IFC(pcap_reg, port_capability_mask[0]);
    check_port_read(data, IFC(pcap_reg, local_port), false);
    if (is_write)
        vport.set_capability_mask(get(data, mask));
    set(data, mask, vport.capability_mask());
}

void host_endianness(Vport&, Span data, bool) {
    require(get(data, {0, 8}) == 0, rule::unmodelled_feature, "big-endian hosts");
}

constexpr Register registers[] = {{reg_pcap, pcap},
                                  {reg_ptys, ptys},
                                  {reg_pmtu, pmtu},
                                  {reg_pvlc, pvlc},
                                  {reg_ppcnt, ppcnt},
                                  {reg_pcam, pcam},
                                  {reg_node_desc, node_description},
                                  {reg_host_endianness, host_endianness}};

const Register* find_register(const Vport& vport, u16 id) {
    using Table = std::span<const Register>;
    for (const Table table :
         {vport.vhca.is_ethernet() ? ethernet_registers() : Table{}, Table{registers}})
        if (const auto found = std::ranges::find(table, id, &Register::id); found != table.end())
            return &*found;
    return nullptr;
}

// Tells which registers and features the port has. Each mask has a second page, which is empty.
void pcam(Vport& vport, Span data, bool is_write) {
#define FEATURE(name) IFC(pcam_reg, feature_cap_mask.enhanced_features.name)
    constexpr Field register_mask = IFC(pcam_reg, port_access_reg_cap_mask);
    constexpr u16 first_port_register = 0x5000;
    require(!is_write && vport.vhca.capability(IFC(cmd_hca_cap, pcam_reg)), rule::bad_field,
            "PCAM can only be read, and only under pcam_reg");
    const u64 feature_group = get(data, IFC(pcam_reg, feature_group)),
              register_group = get(data, IFC(pcam_reg, access_reg_group));
    require(feature_group <= 1 && register_group <= 1, rule::bad_field,
            "PCAM has no feature_group {} with access_reg_group {}", feature_group, register_group);
    std::ranges::fill(edit(data, register_mask), 0);
    std::ranges::fill(edit(data, IFC(pcam_reg, feature_cap_mask)), 0);
    for (std::size_t bit = 0; bit < register_mask.bits; ++bit) {
        const u16 id = first_port_register + register_group * register_mask.bits + bit;
        set(data, {register_mask.offset + register_mask.bits - 1 - bit, 1},
            find_register(vport, id) && (id != reg_ppcnt || vport.may_read_ppcnt()));
    }
    if (feature_group == 0) {
        set(data, FEATURE(rx_icrc_encapsulated_counter), vport.may_read_ppcnt());
        set(data, FEATURE(ptys_extended_ethernet), vport.vhca.is_ethernet());
    }
}

void access_register(Vport& vport, Command& command) {
    const u16 id = command.get(IFC(access_register_in, register_id));
    const bool is_write = command.op_mod() == MLX5_ACCESS_REGISTER_IN_OP_MOD_WRITE;
    const View given = command.input_from(IFC(access_register_in, register_data));
    Bytes data{given.begin(), given.end()};
    if (const auto reply = vport.vhca.overridden_registers.find(id);
        reply != vport.vhca.overridden_registers.end()) {
        if (is_write)
            reply->second = data;
        data = reply->second;
    } else {
        const Register* modelled = find_register(vport, id);
        require(modelled, rule::unmodelled_register, "register {:#x}", id);
        modelled->access(vport, data, is_write);
    }
    copy(command.output_from(IFC(access_register_out, register_data)), data);
}

constexpr Handler<Vport> handlers[] = {{MLX5_CMD_OP_ACCESS_REG, access_register, Phase::enabled}};

} // namespace

void check_port_read(View data, Field local_port, bool is_write) {
    require(!is_write, rule::unmodelled_feature, "writing a port register");
    require(get(data, local_port) == 1, rule::bad_field, "there is no local_port {}",
            get(data, local_port));
}

Handlers<Vport> register_commands() { return handlers; }

} // namespace sim
