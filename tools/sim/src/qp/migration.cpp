// SPDX-License-Identifier: GPL-2.0
// Automatic path migration. MigReq, in each packet, tells the peer whether its sender is armed.
#include "qp/objects.h"

namespace sim {

namespace {

#define ALTERNATE(member) IFC(qpc, secondary_address_path.member)

constexpr Field pm_state = IFC(qpc, pm_state), primary = IFC(qpc, primary_address_path),
                alternate = IFC(qpc, secondary_address_path);

} // namespace

void Qp::apply_path_migration(View from, u32 opt_param_mask) {
    const u64 wanted = opt_param_mask & optpar::pm_state ? get(from, pm_state) : (*this)[pm_state];
    const bool loads_path = opt_param_mask & optpar::alt_addr_path;
    if (!loads_path && wanted == (*this)[pm_state])
        return;
    REQUIRE_CAPABILITY(vhca_, true, apm);
    // A program chooses these, and no driver checks them. Only a packet can arm a QP.
    if (vhca_.is_ethernet() || type_ > Type::xrc || type_ == Type::ud ||
        (wanted != (*this)[pm_state] && wanted == MLX5_QPC_PM_STATE_ARMED) ||
        (wanted == MLX5_QPC_PM_STATE_REARM && !loads_path && !has_alternate_path_))
        throw Refusal{Status::bad_parameter};
    if (loads_path) {
        if (get(from, ALTERNATE(vhca_port_num)) != 1 ||
            get(from, ALTERNATE(pkey_index)) >= PortSettings::adapter_pkeys ||
            get(from, ALTERNATE(src_addr_index)) >= PortSettings::guids)
            throw Refusal{Status::bad_parameter};
        copy(edit(qpc_, alternate), view(from, alternate));
        has_alternate_path_ = true;
    }
    if (wanted != MLX5_QPC_PM_STATE_MIGRATED || !migrate())
        set(pm_state, wanted);
}

bool Qp::migrate() {
    if ((*this)[pm_state] != MLX5_QPC_PM_STATE_ARMED)
        return false;
    copy(edit(qpc_, primary), view(qpc_, alternate));
    has_alternate_path_ = false;
    set(pm_state, MLX5_QPC_PM_STATE_MIGRATED);
    raise(eqe::path_mig);
    return true;
}

// Returns false for a packet that asks for a migration, but did not come by the alternate path.
bool Qp::follows_peers_path(const Packet& packet) {
    if ((*this)[pm_state] == MLX5_QPC_PM_STATE_REARM && !packet.mig_req)
        set(pm_state, MLX5_QPC_PM_STATE_ARMED);
    if ((*this)[pm_state] != MLX5_QPC_PM_STATE_ARMED || !packet.mig_req)
        return true;
    if (packet.slid == (*this)[ALTERNATE(rlid)] &&
        objects_.vport.port.settings().path_bits(packet.dlid) == (*this)[ALTERNATE(mlid)])
        return migrate();
    raise(eqe::path_mig_failed);
    return false;
}

} // namespace sim
