// SPDX-License-Identifier: GPL-2.0
// Where the shim's calls about a binding and its events arrive. api/binding.h declares them.
#include "adapter.hpp"
#include "port/vfs.hpp"
#include "selection.hpp"

using namespace planar;
using namespace planar::mlx5;

// The registration goes first, so the adapter outlives its devices and all of their objects.
struct pmlx_binding {
    Box<Adapter> adapter;
    Registration registration;
};

namespace {

Result<Box<pmlx_binding>> bind(mlx5_core_dev* mdev, const pmlx_device_ops& ops,
                               mlx5_eswitch_rep* uplink = nullptr) {
    const pmlx_mdev_info info = pmlx_query_mdev(mdev);
    auto binding = TRY(needed(info.device, "allocate the binding", make_box<pmlx_binding>()));
    binding->adapter = TRY(Adapter::create(mdev));
    Representors* reps = binding->adapter->representors();
    if ((reps != nullptr) != (uplink != nullptr))
        return NOT_TAKEN(info.device, Error::no_device, "its e-switch is changing its mode");
    if (reps)
        reps->load(uplink);
    binding->registration = TRY(register_adapter(
        *binding->adapter, {.name = binding->adapter->facts(1).is_bond ? "mlx5_bond_%d" : "mlx5_%d",
                            .device = info.device,
                            .verbs = ops.verbs,
                            .user_methods = ops.user_methods,
                            .dma_device = info.dma_device,
                            .net = info.net}));
    return binding;
}

Result<pmlx_vf_stats> vf_stats(const Firmware& fw, u32 port_num, u32 vf) {
    const auto [sent, received] = TRY(query_vf_traffic(fw, port_num, vf));
    return pmlx_vf_stats{received.packets, sent.packets, received.octets, sent.octets,
                         received.multicast_packets};
}

} // namespace

int pmlx_selects(const char* list, const char* name, bool* is_selected) {
    return to_errno(selects(list, name), is_selected);
}

int pmlx_bind(mlx5_core_dev* mdev, const pmlx_device_ops* ops, pmlx_binding** binding) {
    return hand_over(bind(mdev, *ops), binding);
}

// A failure gets only its log line. As Linux 6.12 undoes a change of mode that its RDMA driver has
// failed, it unregisters the uplink's netdev, and panics if that happens again.
void pmlx_rep_load(mlx5_eswitch_rep* rep, const pmlx_device_ops* ops, pmlx_binding** binding) {
    const pmlx_rep_info info = pmlx_query_rep(rep);
    if (*binding)
        (*binding)->adapter->representors()->load(rep);
    else if (info.is_uplink && info.has_shared_fdb)
        static_cast<void>(NOT_TAKEN(pmlx_query_mdev(info.mdev).device, Error::no_device,
                                    "a bond in switchdev mode is left to mlx5_ib"));
    else if (info.is_uplink)
        static_cast<void>(hand_over(bind(info.mdev, *ops, rep), binding));
}

void pmlx_rep_unload(mlx5_eswitch_rep* rep, pmlx_binding** binding) {
    if (!*binding)
        return;
    (*binding)->adapter->representors()->unload(rep);
    if (pmlx_query_rep(rep).is_uplink)
        pmlx_unbind(std::exchange(*binding, nullptr));
}

void pmlx_expect_return(pmlx_binding* binding) {
    planar_expect_return(binding->registration.get());
}

void pmlx_unbind(pmlx_binding* binding) { destroy(binding); }

mlx5_core_dev* pmlx_mdev_of(planar_provider* provider) { return to_adapter(provider).fw().mdev(); }

u64 pmlx_reg_pages(planar_provider* provider) {
    return to_adapter(provider).registrar().reg_pages();
}

u64 pmlx_quarantined_pages(planar_provider* provider) {
    return to_adapter(provider).fw().quarantine().pages();
}

int pmlx_get_vf_link_state(planar_provider* provider, u32 port_num, u32 vf, u32* state) {
    return to_errno(query_vf_link_state(to_adapter(provider).fw(), port_num, vf), state);
}

int pmlx_set_vf_link_state(planar_provider* provider, u32 port_num, u32 vf, u32 state) {
    return to_errno(set_vf_link_state(to_adapter(provider).fw(), port_num, vf, state));
}

int pmlx_get_vf_guids(planar_provider* provider, u32 vf, pmlx_vf_settings* settings) {
    return to_errno(vf_settings(to_adapter(provider).fw(), vf), settings);
}

int pmlx_set_vf_guid(planar_provider* provider, u32 port_num, u32 vf, u32 type, u64 guid) {
    return to_errno(set_vf_guid(to_adapter(provider).fw(), port_num, vf, type, guid));
}

int pmlx_get_vf_stats(planar_provider* provider, u32 port_num, u32 vf, pmlx_vf_stats* stats) {
    return to_errno(vf_stats(to_adapter(provider).fw(), port_num, vf), stats);
}

void pmlx_quarantine_give_up(pmlx_quarantined* memory, const device* log, bool is_reset) {
    Quarantine::give_up(memory->entries, log, is_reset);
    destroy(memory);
}

void pmlx_port_change_event(planar_provider* provider, u32 port_num, u8 sub_type) {
    to_adapter(provider).port_change_event(port_num, sub_type);
}

void pmlx_sys_error_event(planar_provider* provider) { to_adapter(provider).sys_error_event(); }

bool pmlx_is_queue_event(u64 type) { return QueueEvents::is_queue_event(type); }

bool pmlx_queue_event(planar_provider* provider, u8 type, u8 queue_type, u32 number) {
    return to_adapter(provider).queue_events().record(type, queue_type, number);
}

void pmlx_deliver_queue_events(planar_provider* provider) {
    to_adapter(provider).queue_events().deliver();
}

void pmlx_uplink_changed(pmlx_ethernet_port* port, net_device* netdev) {
    to_ethernet_port(port)->uplink_changed(netdev);
}

void pmlx_active_member_changed(pmlx_ethernet_port* port, net_device* netdev) {
    to_ethernet_port(port)->active_member_changed(netdev);
}
