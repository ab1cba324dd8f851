// SPDX-License-Identifier: GPL-2.0
#include "adapter.hpp"

#include "identity.hpp"
#include "port/counters.hpp"
#include "port/link.hpp"
#include "port/smp.hpp"

namespace planar::mlx5 {
namespace {

constexpr u8 max_ib_ports = 2;
// gid_table_size says how often a table of 8 GIDs is doubled.
constexpr u32 min_gid_table_size = 8, max_log_gid_table = 4;
// Four bfregs share half a UAR.
constexpr u32 max_log_bf_reg_size = 9;

const PortSource& port_source_of(const Firmware& fw) {
    if (fw.is_ethernet())
        return nic_vport_source;
    return fw.cap(CAP_GEN(ib_virt)) ? hca_vport_source : smp_source;
}

} // namespace

Result<Box<Adapter>> Adapter::create(mlx5_core_dev* mdev) {
    auto adapter =
        TRY(needed(pmlx_query_mdev(mdev).device, "allocate the adapter", make_box<Adapter>(mdev)));
    TRY(adapter->check_capabilities());
    TRY(adapter->init());
    return adapter;
}

Adapter::Adapter(mlx5_core_dev* mdev) : fw_{mdev}, source_{port_source_of(fw_)} {}

Result<> Adapter::check_capabilities() const {
    const device* log = fw_.info().device;
    if (const u32 ports = fw_.cap(CAP_GEN(num_vhca_ports)); ports > 1)
        return NOT_TAKEN(log, Error::no_device,
                         "num_vhca_ports is %u, and multiport functions are left to mlx5_ib",
                         ports);
    const auto check = [&](auto cap, u32 min, u32 max) {
        const u32 value = fw_.cap(cap);
        return value >= min && value <= max
                   ? Result<>{}
                   : NOT_TAKEN(log, Error::invalid, "%s is %u, and the driver takes %u to %u",
                               cap.name, value, min, max);
    };
    TRY(check(CAP_GEN(num_ports), 1, fw_.is_ethernet() ? 1 : max_ib_ports));
    TRY(check(CAP_GEN(pkey_table_size), 0, MLX5_MAX_LOG_PKEY_TABLE));
    TRY(check(CAP_GEN(gid_table_size), 0, max_log_gid_table));
    return check(CAP_GEN(log_bf_reg_size), 0, max_log_bf_reg_size);
}

Result<> Adapter::init() {
    const device* log = fw_.info().device;
    ports_ = TRY(needed(log, "allocate the ports",
                        Array<PortResources>::create(fw_.cap(CAP_GEN(num_ports)))));
    for (u32 port_num = 1; port_num <= ports_.size(); ++port_num)
        TRY(init_port(port_num));
    // Queue counters are the function's, and would say nothing of a representor's port.
    if (!fw_.info().total_vports)
        counter_names_ = TRY(needed(log, "list the counters", hw_counter_names(fw_)));
    TRY(needed(log, "query the special mkeys", fw_.query_special_mkeys()));
    TRY(needed(log, "allocate a bfreg", adopt(bfreg_, pmlx_bfreg_alloc, fw_.mdev(), false)));
    TRY(needed(log, "allocate a fast-path bfreg",
               adopt(fp_bfreg_, pmlx_bfreg_alloc, fw_.mdev(), true)));
    if (fw_.is_ethernet())
        TRY(init_ethernet());
    return needed(log, "register for events",
                  adopt(notifier_, pmlx_notifier_register, fw_.mdev(), this));
}

// In switchdev mode the device has a port for each vport, but firmware still knows only one.
Result<> Adapter::init_ethernet() {
    if (!fw_.info().total_vports) {
        ethernet_ = TRY(EthernetPort::create(fw_));
        return {};
    }
    reps_ = TRY(needed(fw_.info().device, "allocate the representors", Representors::create(fw_)));
    identity_.ports = fw_.info().total_vports;
    return {};
}

Result<> Adapter::init_port(u32 port_num) {
    const device* log = fw_.info().device;
    PortResources& port = ports_[port_num - 1];
    const PortCaps caps =
        TRY(needed(log, "query a port's vport", source_.query_caps(fw_, port_num)));
    if (port_num == 1)
        TRY(needed(log, "query the vendor and node_desc", query_identity(fw_, caps, identity_)));
    port.facts = fw_.is_ethernet() ? EthernetPort::facts(fw_) : ib_port_facts(caps);
    if (!fw_.cap(CAP_GEN(xrc)))
        port.facts.withheld_qp_types = qp_types(IB_QPT_XRC_INI, IB_QPT_XRC_TGT);
    if (fw_.cap(CAP_GEN(dct)))
        port.facts.driver_qp_types =
            fw_.info().lag_ports && !fw_.cap(CAP_GEN(lag_dct)) ? "DCI" : "DCI DCT";
    if (!fw_.is_ethernet())
        port.max_vl_num = TRY(needed(log, "read PVLC", query_max_vl_num(fw_, port_num)));
    port.q_counter = TRY(needed(log, "allocate a queue counter",
                                QCounter::create(fw_, fw_.cap(CAP_GEN(log_max_uctx)) != 0)));
    return {};
}

// Some firmware reports one plane without the capability. That is an ordinary port.
PortFacts Adapter::ib_port_facts(const PortCaps& caps) const {
    const u8 planes = fw_.cap(CAP_GEN_2(multiplane)) ? caps.num_port_plane : 0;
    if (planes > max_planes)
        planar_warn(
            fw_.info().device,
            "refusing %u planes: firmware commands address only %u, so there can be no SMI device",
            planes, max_planes);
    return {.planes = planes,
            .planes_have_qp0 = planes <= max_planes && fw_.cap(CAP_GEN_2(multiplane_qp_ud)),
            .has_smi = caps.has_smi,
            .grh_required = caps.grh_required,
            .pkeys =
                static_cast<u16>(MLX5_MIN_PKEY_TABLE_SIZE << fw_.cap(CAP_GEN(pkey_table_size))),
            .gids = static_cast<u16>(min_gid_table_size << fw_.cap(CAP_GEN(gid_table_size)))};
}

// Events use the sink under event_target_, so none is still using the earlier one afterwards.
void Adapter::send_events_to(EventSink* sink) {
    event_target_.lock()->sink = sink;
    if (ethernet_)
        ethernet_->send_events_to(sink);
    if (reps_)
        reps_->send_events_to(sink);
}

void Adapter::sys_error_event() {
    if (!fw_.health().declare_dead())
        return;
    if (auto target = event_target_.lock(); target->sink)
        target->sink->port_event(1, PLANAR_EVENT_DEVICE_FATAL);
}

void Adapter::port_change_event(u32 port_num, u8 sub_type) {
    constexpr std::pair<u8, planar_event> events[] = {
        {MLX5_PORT_CHANGE_SUBTYPE_DOWN, PLANAR_EVENT_PORT_ERR},
        {MLX5_PORT_CHANGE_SUBTYPE_INITIALIZED, PLANAR_EVENT_PORT_ERR},
        {MLX5_PORT_CHANGE_SUBTYPE_ACTIVE, PLANAR_EVENT_PORT_ACTIVE},
        {MLX5_PORT_CHANGE_SUBTYPE_LID, PLANAR_EVENT_LID_CHANGE},
        {MLX5_PORT_CHANGE_SUBTYPE_PKEY, PLANAR_EVENT_PKEY_CHANGE},
        {MLX5_PORT_CHANGE_SUBTYPE_GUID, PLANAR_EVENT_GID_CHANGE},
        {MLX5_PORT_CHANGE_SUBTYPE_CLIENT_REREG, PLANAR_EVENT_CLIENT_REREGISTER},
    };
    // On Ethernet the core follows the netdev, not the link.
    if (fw_.is_ethernet())
        return;
    auto target = event_target_.lock();
    for (const auto& [known, event] : events)
        if (known == sub_type && target->sink)
            target->sink->port_event(port_num, event);
}

Result<PortStatus> Adapter::ib_status(Path path) const {
    IbLinkQuery link{fw_, path};
    PortStatus status = TRY(source_.query_port(fw_, path.port));
    TRY(link.finish(status));
    status.max_vls = ports_[path.port - 1].max_vl_num;
    return status;
}

Result<PortStatus> Adapter::ethernet_status(u32 port_num) const {
    PortStatus status = reps_ ? PortStatus{} : TRY(source_.query_port(fw_, port_num));
    TRY(query_ethernet_link(fw_, status));
    return status;
}

Result<PortStatus> Adapter::status(Path path) {
    PortStatus status = TRY(fw_.is_ethernet() ? ethernet_status(path.port) : ib_status(path));
    status.max_message_size = fw_.limit(CAP_GEN(log_max_msg));
    return status;
}

// The vport has only the state that the planes share. Each plane's own is in its PortInfo.
Result<bool> Adapter::is_link_up(Path path) {
    return TRY(subn_get<PortInfo>(fw_, path, 0)).phys_state() == IB_PORT_PHYS_STATE_LINK_UP;
}

Result<TrafficCounts> Adapter::traffic(Path path) {
    return reps_ ? reps_->traffic(path.port) : query_traffic(fw_, path);
}

Result<ErrorCounts> Adapter::errors(Path path) {
    return reps_ ? reps_->errors(path.port) : query_errors(fw_, path);
}

Result<> Adapter::set_description(std::span<const char, PLANAR_DESCRIPTION_SIZE> text) {
    return set_node_desc(fw_, text);
}

bool Adapter::answers(MadClass management_class) const {
    return !fw_.is_ethernet() && mad_ifc_answers(management_class);
}

Result<> Adapter::answer(Path path, bool check_m_key, bool check_b_key, const Mad& request,
                         Mad& reply) {
    return mad_ifc(fw_, path, check_m_key, check_b_key, request, reply);
}

} // namespace planar::mlx5
