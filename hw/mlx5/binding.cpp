// SPDX-License-Identifier: GPL-2.0
// Where the shim's calls about a binding and its events arrive. api/binding.h declares them.
#include "adapter.hpp"
#include "selection.hpp"

using namespace planar;
using namespace planar::mlx5;

// The registration goes first, so the adapter outlives its devices and all of their objects.
struct pmlx_binding {
    Box<Adapter> adapter;
    Registration registration;
};

namespace {

Result<Box<pmlx_binding>> bind(mlx5_core_dev* mdev, const ib_device_ops* const* verbs,
                               const uapi_definition* user_methods) {
    const pmlx_mdev_info info = pmlx_query_mdev(mdev);
    auto binding = TRY(needed(info.device, "allocate the binding", make_box<pmlx_binding>()));
    binding->adapter = TRY(Adapter::create(mdev));
    binding->registration = TRY(register_adapter(
        *binding->adapter, {.name = binding->adapter->facts(1).is_bond ? "mlx5_bond_%d" : "mlx5_%d",
                            .device = info.device,
                            .verbs = verbs,
                            .user_methods = user_methods,
                            .dma_device = info.dma_device,
                            .net = info.net}));
    return binding;
}

} // namespace

int pmlx_selects(const char* list, const char* pci_address, bool* is_selected) {
    return to_errno(selects(list, pci_address), is_selected);
}

int pmlx_bind(mlx5_core_dev* mdev, const ib_device_ops* const* verbs,
              const uapi_definition* user_methods, pmlx_binding** binding) {
    return hand_over(bind(mdev, verbs, user_methods), binding);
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

void pmlx_quarantine_give_up(pmlx_quarantined* memory, const device* log, bool is_reset) {
    Quarantine::give_up(memory->entries, log, is_reset);
    destroy(memory);
}

void pmlx_port_change_event(planar_provider* provider, u8 port_num, u8 sub_type) {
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
