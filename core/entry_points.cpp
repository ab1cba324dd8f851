// SPDX-License-Identifier: GPL-2.0
// Where the shim's calls arrive. Declared, with C linkage, in planar/internal/core.h.
#include "adapter.hpp"
#include "mad_routing.hpp"

using namespace planar;

namespace {

Device& as_device(planar_device* device) { return *static_cast<Device*>(device); }

} // namespace

int planar_core_start() { return to_errno(LostChildren::start()); }

void planar_core_stop() { LostChildren::stop(); }

int planar_core_register(planar_provider* provider, const planar_registration* how,
                         planar_adapter** adapter) {
    return hand_over(Adapter::create(*static_cast<Provider*>(provider), *how), adapter);
}

void planar_core_expect_return(planar_adapter* adapter) {
    static_cast<Adapter*>(adapter)->expect_return();
}

void planar_core_unregister(planar_adapter* adapter) { destroy(static_cast<Adapter*>(adapter)); }

void planar_core_netdev_news(planar_netdev_tracker* tracker, net_device* netdev,
                             planar_netdev_news news) {
    static_cast<NetdevTracker*>(tracker)->heard(netdev, news);
}

planar_provider* planar_core_provider(planar_device* device) {
    return &as_device(device).adapter().provider();
}

planar_path planar_core_path(planar_device* device, u32 port) {
    return as_device(device).path(port);
}

int planar_core_add_sub_device(planar_device* parent, bool is_smi, const char* name,
                               ib_device** child) {
    return to_errno(as_device(parent).adapter().add_child(as_device(parent), is_smi, name), child);
}

void planar_core_delete_sub_device(planar_device* child) {
    as_device(child).adapter().delete_child();
}

void planar_core_restore_child(planar_device* parent) {
    as_device(parent).adapter().restore_child(as_device(parent));
}

void planar_core_enabled(planar_device* device) {
    as_device(device).adapter().enabled(as_device(device));
}

void planar_core_disabling(planar_device* device) {
    as_device(device).adapter().disabling(as_device(device));
}

planar_port_services planar_core_services(planar_device* device, u32 port) {
    const PortFacts& facts = as_device(device).port(port).facts();
    const Gating gating = as_device(device).gating(port);
    const auto on_ethernet = [&](Protocol protocol) {
        return facts.is_ethernet() && facts.protocols & protocol;
    };
    return {.mad = gating.qp0 || gating.qp1,
            .smi = gating.qp0,
            .cm = gating.qp1,
            .sa = gating.sa,
            .infiniband = gating.qp1 && !facts.is_ethernet(),
            .roce_v1 = on_ethernet(roce_v1),
            .roce_v2 = on_ethernet(roce_v2),
            .raw_packet = on_ethernet(raw_packet),
            .iwarp = on_ethernet(iwarp),
            .usnic = on_ethernet(usnic),
            .is_ethernet = facts.is_ethernet(),
            .is_bond = facts.is_bond,
            .grh_required = facts.grh_required,
            .pkeys = facts.pkeys,
            .gids = facts.gids};
}

u32 planar_core_planes(planar_device* device, u32 port) {
    return as_device(device).is_child() ? 0 : as_device(device).port(port).facts().planes;
}

int planar_core_query_port(planar_device* device, u32 port, planar_port_status* status) {
    return to_errno(as_device(device).port(port).status(as_device(device).path(port).plane),
                    status);
}

int planar_core_query_pkey(planar_device* device, u32 port, u32 index, u16* pkey) {
    return to_errno(as_device(device).port(port).pkey(index), pkey);
}

int planar_core_query_gid(planar_device* device, u32 port, u32 index, planar_gid* gid) {
    return to_errno(as_device(device).port(port).gid(index), gid);
}

int planar_core_modify_port(planar_device* device, u32 port, u32 set, u32 clear) {
    return to_errno(as_device(device).port(port).change_capabilities(
        as_device(device).path(port).plane, set, clear));
}

int planar_core_set_description(planar_device* device, const char* text) {
    return to_errno(as_device(device).adapter().set_description(
        std::span<const char, PLANAR_DESCRIPTION_SIZE>{text, PLANAR_DESCRIPTION_SIZE}));
}

int planar_core_read_statistics(planar_device* device, u32 port, u64* values, u32 count) {
    return to_errno(as_device(device).adapter().provider().read_statistics(
        as_device(device).path(port).port, {values, count}));
}

int planar_core_process_mad(planar_device* device, u32 port, planar_mad_origin origin,
                            const void* request, void* reply) {
    return static_cast<int>(process_mad(as_device(device), port, origin,
                                        *static_cast<const Mad*>(request),
                                        *static_cast<Mad*>(reply)));
}

void planar_core_list_protocols(planar_device* device, u32 port, char* line) {
    as_device(device).offer(port).list_protocols(line);
}

void planar_core_list_qp_types(planar_device* device, u32 port, char* line) {
    as_device(device).offer(port).list_qp_types(line);
}

const char* planar_core_driver_qp_name(planar_device* device, u32 type) {
    return as_device(device).adapter().provider().driver_qp_name(type);
}

int planar_core_admit_qp(planar_device* device, u32 port, u32 type, bool for_user) {
    return to_errno(as_device(device).admit_qp(port, type, for_user));
}

int planar_core_admit_qp_move(planar_device* device, u32 port, u32 type) {
    return to_errno(as_device(device).admit_qp_move(port, type));
}

void planar_core_qp_entered(planar_device* device, u32 port, u32 type, u32 state) {
    as_device(device).qp_entered(port, type, state);
}

int planar_core_note_outcome(planar_device* device, int status) {
    if (const auto outcome = from_errno(status); !outcome)
        as_device(device).note_failure(outcome.error());
    return status;
}
