// SPDX-License-Identifier: GPL-2.0
#include "representors.hpp"

#include "counters.hpp"

namespace planar::mlx5 {

Result<Box<Representors>> Representors::create(const Firmware& fw) {
    auto reps = TRY(make_box<Representors>(fw));
    reps->by_port_ = TRY(Array<Published<mlx5_eswitch_rep*>>::create(fw.info().total_vports));
    return reps;
}

void Representors::send_events_to(EventSink* sink) {
    auto target = event_target_.lock();
    target->sink = sink;
    for (u32 index = 0; sink && index < by_port_.size(); ++index)
        if (mlx5_eswitch_rep* rep = by_port_[index].load())
            sink->uplink_changed(index + 1, pmlx_rep_netdev(rep));
}

void Representors::change(u32 port_num, mlx5_eswitch_rep* rep) {
    if (port_num > by_port_.size())
        return;
    auto target = event_target_.lock();
    by_port_[port_num - 1].store(rep);
    if (target->sink)
        target->sink->uplink_changed(port_num, rep ? pmlx_rep_netdev(rep) : nullptr);
}

Result<mlx5_eswitch_rep*> Representors::loaded(u32 port_num) const {
    const bool exists = port_num >= 1 && port_num <= by_port_.size();
    if (mlx5_eswitch_rep* rep = exists ? by_port_[port_num - 1].load() : nullptr)
        return rep;
    return REFUSE(Error::invalid, "port %u has no representor", port_num);
}

Result<TrafficCounts> Representors::traffic(u32 port_num) const {
    mlx5_eswitch_rep* rep = by_port_[port_num - 1].load();
    if (!rep)
        return TrafficCounts{};
    const pmlx_rep_info info = pmlx_query_rep(rep);
    return info.is_uplink ? TrafficCounts{} : query_vport_traffic(fw_, 1, info.vport);
}

Result<ErrorCounts> Representors::errors(u32 port_num) const {
    mlx5_eswitch_rep* rep = by_port_[port_num - 1].load();
    return rep && pmlx_query_rep(rep).is_uplink ? query_errors(fw_, {1, 0}) : ErrorCounts{};
}

} // namespace planar::mlx5
