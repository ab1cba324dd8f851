// SPDX-License-Identifier: GPL-2.0
#include "mad_routing.hpp"

#include "adapter.hpp"
#include "performance_agent.hpp"

namespace planar {
namespace {

// SMInfo is the one attribute that belongs to a subnet manager, and not to the SMA.
bool is_for_sma(const Mad& smp) {
    return (smp.is_get_or_set() || smp.header.method == MadMethod::trap_repress) &&
           smp.header.attribute != IB_SMP_ATTR_SM_INFO;
}

} // namespace

MadResult process_mad(Device& device, u32 port_num, planar_mad_source source, const Mad& request,
                      Mad& reply) {
    Provider& provider = device.adapter().provider();
    const MadHeader& header = request.header;
    const Path path = device.path(port_num);
    // A key violation sends a trap that names the sender, whom only a completion can tell.
    const auto checks = [&](u32 ignoring) {
        return source.has_wc && !(source.mad_flags & ignoring);
    };
    const auto ask_firmware = [&]() -> Result<> {
        if (request.is_smp() && !device.gating(port_num).smps)
            return REFUSE(Error::not_permitted, "%s: port %u takes no SMPs", device.name(),
                          port_num);
        return provider.answer(path, checks(IB_MAD_IGNORE_MKEY), checks(IB_MAD_IGNORE_BKEY),
                               request, reply);
    };

    // Firmware shows its own traps to the host with a source LID of 0, and has already sent them.
    if (header.method == MadMethod::trap && source.has_wc && source.slid == 0)
        return MadResult::consumed;
    if (request.is_smp()) {
        if (!is_for_sma(request))
            return MadResult::for_agents;
        if (!ask_firmware())
            return MadResult::failed;
        // The sender may look at the result before the event for it arrives.
        if (header.method == MadMethod::set)
            device.port(port_num).invalidate_tables();
        if (header.management_class == MadClass::directed_smp)
            reply.header.status = reply.header.status | IB_SMP_DIRECTION;
        return header.method == MadMethod::trap_repress ? MadResult::consumed : MadResult::replied;
    }
    if (!request.is_get_or_set())
        return MadResult::for_agents;
    if (header.management_class == MadClass::performance)
        return answer_performance_request(provider, path, port_num, request, reply)
                   ? MadResult::replied
                   : MadResult::failed;
    if (provider.answers(header.management_class))
        return ask_firmware() ? MadResult::replied : MadResult::failed;
    return MadResult::for_agents;
}

} // namespace planar
