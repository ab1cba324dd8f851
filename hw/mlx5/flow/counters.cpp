// SPDX-License-Identifier: GPL-2.0
#include "counters.hpp"

namespace planar::mlx5 {

Result<FlowCounters::Descriptions> FlowCounters::read_descriptions(const pmlx_udata* udata) {
    constexpr u32 max_descriptions = 8191; // as under mlx5_ib
    struct Ucmd {
        mlx5_ib_create_flow header;
        mlx5_ib_flow_counters_data data;
    };
    if (!udata || udata->inlen == 0)
        return Descriptions{};
    const auto [header, data] = TRY(read_ucmd<Ucmd>(*udata, sizeof(mlx5_ib_create_flow)));
    if (header.ncounters_data > 1 || header.reserved || data.reserved ||
        data.ncounters > max_descriptions * header.ncounters_data)
        return REFUSE(Error::invalid,
                      "a flow's udata has %u sets of counters, with %u descriptions",
                      header.ncounters_data, data.ncounters);
    if (data.ncounters == 0)
        return Descriptions{};

    auto descriptions = TRY(Descriptions::create(data.ncounters));
    TRY(from_errno(pmlx_copy_from_user(&descriptions[0], data.counters_data,
                                       descriptions.span().size_bytes())));
    for (const auto& each : descriptions.span())
        if (each.description != IB_COUNTER_PACKETS && each.description != IB_COUNTER_BYTES)
            return REFUSE(Error::invalid, "a flow has no counter %u", each.description);
    return descriptions;
}

Result<FlowCounters::Use> FlowCounters::attach(const Firmware& fw, Descriptions descriptions) {
    auto state = state_.lock();
    if ((state->flows == 0) != (descriptions.size() != 0))
        return REFUSE(Error::invalid, "only the first flow describes its counters, and it must");
    if (!state->counter)
        TRY(adopt(state->counter, pmlx_fc_create, fw.mdev()));
    if (state->flows++ == 0)
        state->descriptions = std::move(descriptions);
    return Use{this};
}

void FlowCounters::detach(FlowCounters* counters) {
    if (auto state = counters->state_.lock(); --state->flows == 0)
        state->descriptions = {};
}

Result<> FlowCounters::read(std::span<u64> values) {
    auto state = state_.lock();
    if (state->flows == 0)
        return REFUSE(Error::invalid, "no flow has these counters");
    u64 packets = 0, bytes = 0;
    TRY(from_errno(pmlx_fc_query(state->counter.get(), &packets, &bytes)));
    for (const auto& [description, index] : state->descriptions.span()) {
        if (index >= values.size())
            return REFUSE(Error::invalid, "a counter has index %u of %zu", index, values.size());
        values[index] += description == IB_COUNTER_PACKETS ? packets : bytes;
    }
    return {};
}

} // namespace planar::mlx5
