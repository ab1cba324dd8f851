// SPDX-License-Identifier: GPL-2.0
#include "adapter.hpp"

#include "identity.hpp"
#include "link.hpp"
#include "port_counters.hpp"
#include "subnet_agent.hpp"

namespace planar::mlx5 {
namespace {

constexpr u8 max_ports = 2;
// Table sizes are codes: 128 P_Keys and 8 GIDs, doubled so many times.
constexpr u16 max_pkey_code = 5, max_gid_code = 4;
constexpr u8 max_log_doorbell_size = 9; // four of them share half a page

} // namespace

Result<Box<Adapter>> Adapter::create(mlx5_core_dev* function) {
    auto adapter = TRY(make_box<Adapter>(function));
    TRY(adapter->start());
    return adapter;
}

Adapter::Adapter(mlx5_core_dev* function)
    : firmware_{function}, source_{firmware_.is_ethernet()                     ? nic_source
                                   : firmware_.capability(CAPABILITY(ib_virt)) ? vport_source
                                                                               : smp_source} {}

Result<> Adapter::check_capabilities() const {
    const device* log = firmware_.facts().device;
    if (firmware_.capability(CAPABILITY(num_vhca_ports)) > 1) {
        planar_warn(log, "not taken: multiport functions stay with mlx5_ib");
        return Error::no_device;
    }
    const u8 ports = firmware_.capability(CAPABILITY(num_ports));
    if (ports < 1 || ports > (firmware_.is_ethernet() ? 1 : max_ports) ||
        firmware_.capability(CAPABILITY(pkey_table_size)) > max_pkey_code ||
        firmware_.capability(CAPABILITY(gid_table_size)) > max_gid_code ||
        firmware_.capability(CAPABILITY(log_bf_reg_size)) > max_log_doorbell_size) {
        planar_warn(log, "not taken: its ports, P_Keys, GIDs or doorbells are out of range");
        return Error::invalid;
    }
    return {};
}

Result<> Adapter::start() {
    TRY(check_capabilities());
    ports_ = TRY(Array<PortResources>::create(firmware_.capability(CAPABILITY(num_ports))));
    for (u8 number = 1; PortResources & port : ports_.span()) {
        const PortOrigin origin = TRY(source_.origin(firmware_, number));
        if (number == 1)
            identity_ = TRY(read_identity(firmware_, origin));
        port.facts = firmware_.is_ethernet() ? EthernetPort::facts(firmware_) : facts_from(origin);
        if (!firmware_.capability(CAPABILITY(xrc)))
            port.facts.withheld_qp_types = qp_types(PLANAR_QPT_XRC_INI, PLANAR_QPT_XRC_TGT);
        if (!firmware_.is_ethernet())
            port.max_vls = TRY(read_max_vls(firmware_, number));
        port.counter = TRY(QCounter::create(firmware_));
        ++number;
    }
    statistic_names_ = TRY(QCounter::names(firmware_));

    TRY(adopt(doorbell_, pmlx_doorbell_allocate, firmware_.function()));
    if (firmware_.is_ethernet())
        ethernet_ = TRY(EthernetPort::create(firmware_));
    return adopt(listener_, pmlx_listen, firmware_.function(), this);
}

// Some firmware reports one plane without the capability. That is an ordinary port.
PortFacts Adapter::facts_from(const PortOrigin& origin) const {
    const u8 planes = firmware_.capability(IFC(cmd_hca_cap_2, multiplane)) ? origin.planes : 0;
    if (planes > max_planes)
        planar_warn(
            firmware_.facts().device,
            "refusing %u planes: firmware commands address only %u, so there can be no SMI device",
            planes, max_planes);
    return {.planes = planes,
            .planes_have_qp0 =
                planes <= max_planes && firmware_.capability(IFC(cmd_hca_cap_2, multiplane_qp_ud)),
            .has_smi = origin.has_smi,
            .grh_required = origin.grh_required,
            .pkeys = static_cast<u16>(128U << firmware_.capability(CAPABILITY(pkey_table_size))),
            .gids = static_cast<u16>(8U << firmware_.capability(CAPABILITY(gid_table_size)))};
}

void Adapter::send_events_to(EventSink* sink) {
    audience_.lock()->sink = sink;
    if (ethernet_)
        ethernet_->send_events_to(sink);
}

void Adapter::firmware_died() {
    if (!firmware_.health().declare_dead())
        return;
    if (auto audience = audience_.lock(); audience->sink)
        audience->sink->port_event(1, PLANAR_EVENT_DEVICE_FATAL);
}

void Adapter::port_changed(u8 port, u8 subtype) {
    constexpr struct {
        u8 subtype;
        planar_event event;
    } events[] = {
        {1, PLANAR_EVENT_PORT_ERR},                                // down
        {4, PLANAR_EVENT_PORT_ACTIVE}, {5, PLANAR_EVENT_PORT_ERR}, // initialised, so not yet active
        {6, PLANAR_EVENT_LID_CHANGE},  {7, PLANAR_EVENT_PKEY_CHANGE},
        {8, PLANAR_EVENT_GID_CHANGE},  {9, PLANAR_EVENT_CLIENT_REREGISTER},
    };
    if (firmware_.is_ethernet()) // where the core follows the netdev, not the link
        return;
    auto audience = audience_.lock();
    for (const auto& known : events)
        if (known.subtype == subtype && audience->sink)
            audience->sink->port_event(port, known.event);
}

Result<PortStatus> Adapter::status(Path path) {
    PortStatus status = TRY(source_.status(firmware_, path.port));
    TRY(ethernet_ ? read_ethernet_rate(firmware_, status) : read_link(firmware_, path, status));
    status.max_vls = ports_[path.port - 1].max_vls;
    status.max_message_size = firmware_.limit(CAPABILITY(log_max_msg));
    return status;
}

Result<TrafficCounts> Adapter::traffic(Path path) { return read_traffic(firmware_, path); }

Result<ErrorCounts> Adapter::errors(Path path) { return read_errors(firmware_, path); }

Result<> Adapter::set_description(std::span<const char, PLANAR_DESCRIPTION_SIZE> text) {
    return write_description(firmware_, text);
}

bool Adapter::answers(MadClass management_class) const {
    constexpr MadClass first_vendor{0x09}, second_vendor{0x0a}, congestion_control{0x21};
    return !ethernet_ && (management_class == first_vendor || management_class == second_vendor ||
                          management_class == congestion_control);
}

Result<> Adapter::answer(Path path, bool check_m_key, bool check_b_key, const Mad& request,
                         Mad& reply) {
    return mad_ifc(firmware_, path, check_m_key, check_b_key, request, reply);
}

} // namespace planar::mlx5
