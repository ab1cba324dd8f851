// SPDX-License-Identifier: GPL-2.0
// Where the shim's calls arrive. Declared, with C linkage, in verbs.h and mlx5_core.h.
#include "adapter.hpp"
#include "address.hpp"
#include "raw_qp.hpp"
#include "selection.hpp"

using namespace planar;
using namespace planar::mlx5;

struct pmlx_binding {
    Box<Adapter> adapter;
    Registration registration;
};

namespace {

Adapter& as_adapter(planar_provider* provider) { return *static_cast<Adapter*>(provider); }
const Firmware& firmware_of(planar_provider* provider) { return as_adapter(provider).firmware(); }

Mkey::Owner key_owner(planar_provider* provider, pmlx_pd* pd) {
    return {firmware_of(provider), *static_cast<Pd*>(pd), as_adapter(provider).next_key_variant()};
}

Result<Box<pmlx_binding>> bind(mlx5_core_dev* function, const ib_device_ops* const* verbs,
                               const uapi_definition* user_methods) {
    auto binding = TRY(make_box<pmlx_binding>());
    binding->adapter = TRY(Adapter::create(function));
    const pmlx_function_facts& facts = binding->adapter->firmware().facts();
    const char* name = facts.bond_ports ? "mlx5_bond_%d" : "mlx5_%d";
    binding->registration = TRY(register_adapter(
        *binding->adapter, {name, facts.device, verbs, user_methods, facts.dma_device, facts.net}));
    return binding;
}

// For verbs whose driver's part can only ask for what we lack.
int refuse_extras(const pmlx_user* user) {
    return user ? to_errno(require_nothing_after(*user, 0)) : 0;
}

template <typename Use> auto with_qp(pmlx_qp* qp, Use use) {
    return qp->is_raw ? use(*static_cast<RawQp*>(qp)) : use(*static_cast<Qp*>(qp));
}

template <typename Object> Result<> finish(Object& object, bool may_fail) {
    if (may_fail)
        TRY(object.try_destroy());
    destroy(&object);
    return {};
}

Result<Box<Flow>> create_flow(Adapter& adapter, const pmlx_qp& qp,
                              const pmlx_flow_request& request) {
    if (!qp.is_raw)
        return Error::unsupported;
    return Flow::create(adapter.firmware(), adapter.flow_tables(),
                        TRY(static_cast<const RawQp&>(qp).tir()), request);
}

Result<Box<Pd>> create_pd(const Firmware& firmware, const pmlx_user* user) {
    TRY(from_errno(refuse_extras(user)));
    auto pd = TRY(Pd::create(firmware));
    if (user)
        TRY(write_reply(*user, pd->number()));
    return pd;
}

} // namespace

int pmlx_selects(const char* list, const char* pci_address, bool* is_selected) {
    return to_errno(selects(list, pci_address), is_selected);
}
int pmlx_bind(mlx5_core_dev* function, const ib_device_ops* const* verbs,
              const uapi_definition* user_methods, pmlx_binding** binding) {
    return hand_over(bind(function, verbs, user_methods), binding);
}
void pmlx_expect_return(pmlx_binding* binding) {
    planar_expect_return(binding->registration.get());
}
void pmlx_unbind(pmlx_binding* binding) { destroy(binding); }
mlx5_core_dev* pmlx_function_of(planar_provider* provider) {
    return firmware_of(provider).function();
}
u64 pmlx_registered_pages(planar_provider* provider) {
    return as_adapter(provider).keys().registered_pages();
}
u64 pmlx_quarantined_pages(planar_provider* provider) {
    return firmware_of(provider).quarantine().pages();
}
void pmlx_quarantine_give_up(pmlx_quarantined* list, const device* log, bool is_reset) {
    Quarantine::give_up(list, log, is_reset);
}
int pmlx_query_device(const pmlx_user* user) {
    return user ? refuse_extras(user) ?: to_errno(write_empty_reply(*user)) : 0;
}

void pmlx_port_changed(planar_provider* provider, u8 port, u8 subtype) {
    as_adapter(provider).port_changed(port, subtype);
}
void pmlx_uplink_changed(pmlx_ethernet_port* port, net_device* netdev) {
    static_cast<EthernetPort*>(port)->uplink_changed(netdev);
}

void pmlx_active_member_changed(pmlx_ethernet_port* port, net_device* netdev) {
    static_cast<EthernetPort*>(port)->active_member_changed(netdev);
}

void pmlx_firmware_died(planar_provider* provider) { as_adapter(provider).firmware_died(); }

bool pmlx_is_queue_event(u64 type) { return QueueEvents::knows(type); }
bool pmlx_note_queue_event(planar_provider* provider, u8 type, u8 kind, u32 number) {
    return as_adapter(provider).events().note(type, kind, number);
}
void pmlx_deliver_queue_events(planar_provider* provider) {
    as_adapter(provider).events().deliver();
}

int pmlx_context_create(planar_provider* provider, const pmlx_user* user, pmlx_context** context) {
    return hand_over(Context::create(firmware_of(provider), *user), context);
}
pmlx_abi_context_reply pmlx_context_describe(const pmlx_context* context, size_t room) {
    return static_cast<const Context*>(context)->describe(room);
}
int pmlx_context_mapping(const pmlx_context* context, const pmlx_mapping_wish* wish,
                         pmlx_mapping* mapping) {
    return to_errno(static_cast<const Context*>(context)->mapping_for(*wish), mapping);
}
int pmlx_context_add_page(pmlx_context* context, u32 type, pmlx_page_facts* page) {
    return to_errno(static_cast<Context*>(context)->add_page(type), page);
}
void pmlx_context_remove_page(pmlx_context* context, pmlx_user_page* page) {
    static_cast<Context*>(context)->remove_page(*static_cast<UserPage*>(page));
}
void pmlx_context_destroy(pmlx_context* context) { destroy(static_cast<Context*>(context)); }

int pmlx_pd_create(planar_provider* provider, const pmlx_user* user, pmlx_pd** pd) {
    return hand_over(create_pd(firmware_of(provider), user), pd);
}
u32 pmlx_pd_number(const pmlx_pd* pd) { return static_cast<const Pd*>(pd)->number(); }
int pmlx_pd_destroy(pmlx_pd* pd, bool may_fail) {
    return to_errno(finish(*static_cast<Pd*>(pd), may_fail));
}
int pmlx_xrcd_create(planar_provider* provider, pmlx_xrcd** xrcd) {
    return hand_over(Xrcd::create(firmware_of(provider)), xrcd);
}
int pmlx_xrcd_destroy(pmlx_xrcd* xrcd, bool may_fail) {
    return to_errno(finish(*static_cast<Xrcd*>(xrcd), may_fail));
}

int pmlx_key_create_physical(planar_provider* provider, pmlx_pd* pd, u32 access, pmlx_key** key) {
    return hand_over(Mkey::create_physical(key_owner(provider, pd), access), key);
}
int pmlx_key_create_fast(planar_provider* provider, pmlx_pd* pd, u32 kind, u32 max_pages,
                         pmlx_key** key) {
    if (kind != PMLX_MR_TYPE_MEM_REG)
        return -PLANAR_EOPNOTSUPP;
    return hand_over(Mkey::create_fast(key_owner(provider, pd), max_pages), key);
}
int pmlx_key_create_window(planar_provider* provider, pmlx_pd* pd, bool is_type_2,
                           const pmlx_user* user, pmlx_key** key) {
    return hand_over(Mkey::create_window(key_owner(provider, pd), is_type_2, *user), key);
}
int pmlx_key_register(planar_provider* provider, pmlx_pd* pd, pmlx_span span, u32 access,
                      const pmlx_user* user, pmlx_key** key) {
    return hand_over(
        as_adapter(provider).keys().register_region(key_owner(provider, pd), *user, span, access),
        key);
}
int pmlx_key_reregister(planar_provider* provider, pmlx_pd* pd, pmlx_key* key,
                        const pmlx_region_change* change, const pmlx_user* user,
                        pmlx_key** replacement) {
    return hand_over(as_adapter(provider).keys().reregister(key_owner(provider, pd), *user,
                                                            *static_cast<Mkey*>(key), *change),
                     replacement);
}
u32 pmlx_key_value(const pmlx_key* key) { return static_cast<const Mkey*>(key)->value(); }
pmlx_span pmlx_key_span(const pmlx_key* key) { return static_cast<const Mkey*>(key)->span(); }
void pmlx_key_clear_pages(pmlx_key* key) { static_cast<Mkey*>(key)->clear_pages(); }
int pmlx_key_add_page(pmlx_key* key, u64 address) {
    return to_errno(static_cast<Mkey*>(key)->add_page(address));
}
int pmlx_key_deregister(planar_provider* provider, pmlx_key* key, bool may_fail) {
    KeyLoader& keys = as_adapter(provider).keys();
    if (const int status = may_fail ? to_errno(keys.disable(*static_cast<Mkey*>(key))) : 0)
        return status;
    keys.deregister(Box<Mkey>{static_cast<Mkey*>(key)});
    return 0;
}
void pmlx_key_destroy(pmlx_key* key) { destroy(static_cast<Mkey*>(key)); }

int pmlx_address_encode(planar_provider* provider, const pmlx_destination* to,
                        const pmlx_user* user, pmlx_address* address) {
    return to_errno(encode_address(firmware_of(provider), *to), address)
               ?: user ? to_errno(tell_address(*user, *to))
                       : 0;
}

int pmlx_roce_address_set(planar_provider* provider, u32 index, const pmlx_roce_address* address) {
    return to_errno(set_roce_address(firmware_of(provider), index, *address));
}

int pmlx_flow_create(planar_provider* provider, const pmlx_qp* qp, const pmlx_flow_request* request,
                     const pmlx_user* user, pmlx_flow** flow) {
    return refuse_extras(user) ?: hand_over(create_flow(as_adapter(provider), *qp, *request), flow);
}

void pmlx_flow_destroy(pmlx_flow* flow) { destroy(static_cast<Flow*>(flow)); }

int pmlx_cq_create(planar_provider* provider, const pmlx_cq_request* request, pmlx_cq** cq) {
    return hand_over(Cq::create(firmware_of(provider), *request), cq);
}
u32 pmlx_cq_capacity(const pmlx_cq* cq) { return static_cast<const Cq*>(cq)->capacity(); }
int pmlx_cq_resize(pmlx_cq* cq, u32 entries, const pmlx_user* user) {
    return user ? to_errno(static_cast<Cq*>(cq)->resize(entries, *user)) : -PLANAR_EOPNOTSUPP;
}
u32 pmlx_cq_poll(pmlx_cq* cq, u32 most, void* array) {
    return static_cast<Cq*>(cq)->poll(most, array);
}
void pmlx_cq_arm(pmlx_cq* cq, bool solicited_only) { static_cast<Cq*>(cq)->arm(solicited_only); }
void pmlx_cq_silence(pmlx_cq* cq) { static_cast<Cq*>(cq)->silence(); }
int pmlx_cq_destroy(pmlx_cq* cq, bool may_fail) {
    return to_errno(finish(*static_cast<Cq*>(cq), may_fail));
}

int pmlx_srq_create(planar_provider* provider, const pmlx_srq_request* request, pmlx_srq** srq) {
    return hand_over(Srq::create(firmware_of(provider), as_adapter(provider).events(), *request),
                     srq);
}
pmlx_srq_facts pmlx_srq_describe(const pmlx_srq* srq) {
    const Srq& queue = *static_cast<const Srq*>(srq);
    return {queue.number(), queue.capacity(), queue.segments()};
}
int pmlx_srq_modify(pmlx_srq* srq, u32 mask, u32 limit, const pmlx_user* user) {
    return refuse_extras(user) ?: to_errno(static_cast<Srq*>(srq)->modify(mask, limit));
}
int pmlx_srq_limit(const pmlx_srq* srq, u32* limit) {
    return to_errno(static_cast<const Srq*>(srq)->limit(), limit);
}
int pmlx_srq_post(pmlx_srq* srq, const void** chain) {
    return to_errno(static_cast<Srq*>(srq)->post(*chain));
}
int pmlx_srq_destroy(pmlx_srq* srq, bool may_fail) {
    return to_errno(finish(*static_cast<Srq*>(srq), may_fail));
}

int pmlx_qp_create(planar_provider* provider, const pmlx_qp_request* request, pmlx_qp** qp) {
    const QpResources resources = as_adapter(provider).qp_resources();
    return request->type == PLANAR_QPT_RAW_PACKET
               ? hand_over(RawQp::create(resources, *request), qp)
               : hand_over(Qp::create(resources, *request), qp);
}
pmlx_qp_facts pmlx_qp_describe(pmlx_qp* qp) {
    return with_qp(qp, [](auto& each) { return each.facts(); });
}
int pmlx_qp_modify(pmlx_qp* qp, const pmlx_qp_change* change, const pmlx_user* user) {
    return refuse_extras(user)
               ?: to_errno(with_qp(qp, [&](auto& each) { return each.modify(*change); }));
}
int pmlx_qp_query(pmlx_qp* qp, pmlx_qp_change* now) {
    return to_errno(with_qp(qp, [](auto& each) { return each.query(); }), now);
}
int pmlx_qp_set_membership(pmlx_qp* qp, const planar_gid* group, bool is_member) {
    return to_errno(static_cast<Qp*>(qp)->set_membership(*group, is_member));
}
int pmlx_qp_post_send(pmlx_qp* qp, const void** chain) {
    return to_errno(static_cast<Qp*>(qp)->post_send(*chain));
}
int pmlx_qp_post_receive(pmlx_qp* qp, const void** chain) {
    return to_errno(static_cast<Qp*>(qp)->post_receive(*chain));
}
int pmlx_qp_destroy(pmlx_qp* qp, bool may_fail) {
    return to_errno(with_qp(qp, [&](auto& each) { return finish(each, may_fail); }));
}
