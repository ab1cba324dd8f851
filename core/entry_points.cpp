// SPDX-License-Identifier: GPL-2.0
// Where the shim's calls arrive. They are declared, with C linkage, in planar/internal/core.h.
#include "adapter.hpp"
#include "attributes.hpp"
#include "mad_routing.hpp"

using namespace planar;

namespace {

// C holds only pointers that these classes gave it.
Adapter& to_adapter(planar_adapter* adapter) { return *static_cast<Adapter*>(adapter); }
Device& to_device(planar_device* device) { return *static_cast<Device*>(device); }

} // namespace

int planar_core_init() { return to_errno(SavedSubDevices::init()); }

void planar_core_exit() { SavedSubDevices::exit(); }

int planar_core_register(planar_provider* provider, const planar_registration* how,
                         planar_adapter** adapter) {
    return hand_over(Adapter::create(*static_cast<Provider*>(provider), *how), adapter);
}

void planar_core_expect_return(planar_adapter* adapter) { to_adapter(adapter).expect_return(); }

void planar_core_unregister(planar_adapter* adapter) { destroy(&to_adapter(adapter)); }

void planar_core_netdev_event(planar_adapter* adapter, net_device* netdev, unsigned long event) {
    to_adapter(adapter).netdev_event(netdev, event);
}

planar_provider* planar_core_provider(planar_device* device) {
    return &to_device(device).adapter().provider();
}

planar_path planar_core_path(planar_device* device, u32 port) {
    return to_device(device).path(port);
}

int planar_core_add_sub_dev(planar_device* parent, u32 type, const char* name,
                            ib_device** sub_device) {
    return to_errno(to_device(parent).adapter().add_sub_device(to_device(parent), type, name),
                    sub_device);
}

void planar_core_del_sub_dev(planar_device* sub_device) {
    to_device(sub_device).adapter().del_sub_device();
}

void planar_core_restore_sub_device(planar_device* parent) {
    to_device(parent).adapter().restore_sub_device(to_device(parent));
}

void planar_core_client_add(planar_device* device) {
    to_device(device).adapter().client_add(to_device(device));
}

void planar_core_client_remove(planar_device* device) {
    to_device(device).adapter().client_remove(to_device(device));
}

planar_device_attr planar_core_query_device(planar_device* device) {
    return device_attr_of(to_device(device));
}

int planar_core_modify_device(planar_device* device, u32 mask, const char* node_desc) {
    return to_errno(to_device(device).adapter().modify_device(
        mask, std::span<const char, PLANAR_DESCRIPTION_SIZE>{node_desc, PLANAR_DESCRIPTION_SIZE}));
}

planar_port_immutable planar_core_port_immutable(planar_device* device, u32 port) {
    return port_immutable_of(to_device(device), port);
}

u32 planar_core_planes(planar_device* device, u32 port) {
    return to_device(device).is_sub_device() ? 0 : to_device(device).port(port).facts().planes;
}

int planar_core_query_port(planar_device* device, u32 port, planar_port_status* status) {
    return to_errno(to_device(device).port(port).status(to_device(device).path(port).plane),
                    status);
}

int planar_core_query_port_speed(planar_device* device, u32 port, u64* speed) {
    return to_errno(port_speed_of(to_device(device), port), speed);
}

int planar_core_is_link_up(planar_device* device, u32 port, bool* is_up) {
    return to_errno(to_device(device).is_link_up(port), is_up);
}

int planar_core_query_pkey(planar_device* device, u32 port, u32 index, u16* pkey) {
    return to_errno(to_device(device).port(port).pkey(index), pkey);
}

int planar_core_query_gid(planar_device* device, u32 port, u32 index, planar_gid* gid) {
    return to_errno(to_device(device).port(port).gid(index), gid);
}

int planar_core_modify_port(planar_device* device, u32 port, u32 mask, u32 set, u32 clear) {
    return to_errno(
        to_device(device).port(port).modify(to_device(device).path(port).plane, mask, set, clear));
}

int planar_core_get_hw_stats(planar_device* device, u32 port, u64* values, u32 count) {
    return to_errno(to_device(device).adapter().provider().read_statistics(
        to_device(device).path(port).port, {values, count}));
}

int planar_core_process_mad(planar_device* device, u32 port, planar_mad_source source,
                            const void* request, void* reply) {
    return static_cast<int>(process_mad(to_device(device), port, source,
                                        *static_cast<const Mad*>(request),
                                        *static_cast<Mad*>(reply)));
}

void planar_core_list_protocols(planar_device* device, u32 port, char* line) {
    to_device(device).qp_type_caps(port).list_protocols(line);
}

void planar_core_list_qp_types(planar_device* device, u32 port, char* line) {
    to_device(device).qp_type_caps(port).list_qp_types(line);
}

const char* planar_core_driver_qp_name(planar_device* device, u32 type) {
    return to_device(device).adapter().provider().driver_qp_name(type);
}

int planar_core_before_create_qp(planar_device* device, u32 port, u32 type, bool is_user) {
    return to_errno(to_device(device).before_create_qp(port, type, is_user));
}

int planar_core_after_create(planar_device* device, int status) {
    if (const auto result = from_errno(status); !result)
        to_device(device).record_error(result.error());
    return status;
}

int planar_core_before_modify_qp(planar_device* device, planar_qp_modification qp) {
    return to_errno(to_device(device).before_modify_qp(qp));
}

int planar_core_after_modify_qp(planar_device* device, planar_qp_modification qp, int status) {
    if (const auto result = from_errno(status); !result)
        to_device(device).record_error(result.error());
    else
        to_device(device).after_modify_qp(qp);
    return status;
}

void planar_core_before_destroy_qp(planar_device* device, u32 port, u32 type) {
    to_device(device).before_destroy_qp(port, type);
}
