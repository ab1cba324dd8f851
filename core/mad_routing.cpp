// SPDX-License-Identifier: GPL-2.0
#include "mad_routing.hpp"

#include "adapter.hpp"
#include "performance_agent.hpp"

namespace planar {
namespace {

constexpr u16 sm_info_attribute = 0x0020;
constexpr u16 returning_direction = 0x8000;

bool is_for_subnet_agent(const Mad& smp) {
    return (smp.is_get_or_set() || smp.header.method == MadMethod::trap_repress) &&
           smp.header.attribute != sm_info_attribute;
}

} // namespace

MadOutcome process_mad(Device& device, u32 port, planar_mad_origin origin, const Mad& request,
                       Mad& reply) {
    Provider& provider = device.adapter().provider();
    const MadHeader& header = request.header;
    const auto ask_firmware = [&] {
        return provider.answer(device.path(port), origin.check_m_key, origin.check_b_key, request,
                               reply);
    };

    // Firmware shows its own traps to the host, and has already sent them on.
    if (header.method == MadMethod::trap && origin.from_lid_zero)
        return MadOutcome::consumed;
    if (request.is_smp()) {
        if (!is_for_subnet_agent(request))
            return MadOutcome::for_agents;
        if (!device.gating(port).smps || !ask_firmware())
            return MadOutcome::failed;
        // The sender may look at the result before the event for it arrives.
        if (header.method == MadMethod::set)
            device.port(port).forget_tables();
        if (header.management_class == MadClass::directed_smp)
            reply.header.status = reply.header.status | returning_direction;
        return header.method == MadMethod::trap_repress ? MadOutcome::consumed
                                                        : MadOutcome::replied;
    }
    if (!request.is_get_or_set())
        return MadOutcome::for_agents;
    if (header.management_class == MadClass::performance)
        return answer_performance_request(provider, device.path(port), port, request, reply)
                   ? MadOutcome::replied
                   : MadOutcome::failed;
    if (provider.answers(header.management_class))
        return ask_firmware() ? MadOutcome::replied : MadOutcome::failed;
    return MadOutcome::for_agents;
}

} // namespace planar
