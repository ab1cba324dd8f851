// SPDX-License-Identifier: GPL-2.0
#include "hw_counters.hpp"

#include "lag.hpp"
#include "ppcnt.hpp"

namespace planar::mlx5 {
namespace {

constexpr const char* congestion_names[] = {"rp_cnp_ignored", "rp_cnp_handled",
                                            "np_ecn_marked_roce_packets", "np_cnp_sent"};

Result<> add_congestion(mlx5_core_dev* member, std::span<u64> values) {
    COMMAND(query_cong_statistics, QUERY_CONG_STATISTICS) command;
    const auto out = TRY(command.run(member));
    values[0] += GET_64(query_cong_statistics_out, out, rp_cnp_ignored);
    values[1] += GET_64(query_cong_statistics_out, out, rp_cnp_handled);
    values[2] += GET_64(query_cong_statistics_out, out, np_ecn_marked_roce_packets);
    values[3] += GET_64(query_cong_statistics_out, out, np_cnp_sent);
    return {};
}

constexpr const char* icrc_names[] = {"rx_icrc_encapsulated"};

Result<> add_icrc(mlx5_core_dev* member, std::span<u64> values) {
    Register<LAYOUT(ppcnt_reg)> ppcnt{MLX5_REG_PPCNT};
    const auto group = TRY(query_ppcnt<LAYOUT(eth_extended_cntrs_grp_data_layout)>(
        member, ppcnt, {.port = 1}, MLX5_ETHERNET_EXTENDED_COUNTERS_GROUP));
    values[0] += GET_64(eth_extended_cntrs_grp_data_layout, group, rx_icrc_encapsulated);
    return {};
}

// These are a physical port's, so a bond's are the sum of its members'.
constexpr struct {
    std::span<const char* const> names;
    bool (*is_measured)(const Firmware&);
    Result<> (*add)(mlx5_core_dev*, std::span<u64>);
} port_groups[] = {
    {congestion_names, [](const Firmware& fw) -> bool { return fw.cap(CAP_GEN(cc_query_allowed)); },
     add_congestion},
    {icrc_names,
     [](const Firmware& fw) -> bool {
         return fw.cap(CAP_PCAM_FEATURE(rx_icrc_encapsulated_counter));
     },
     add_icrc},
};

} // namespace

Result<Array<const char*>> hw_counter_names(const Firmware& fw) {
    size_t next = QCounter::count(fw), count = next;
    for (const auto& group : port_groups)
        count += group.is_measured(fw) ? group.names.size() : 0;
    auto names = TRY(Array<const char*>::create(count));
    QCounter::list(fw, names.span());
    for (const auto& group : port_groups)
        if (group.is_measured(fw))
            for (const char* name : group.names)
                names[next++] = name;
    return names;
}

Result<> query_hw_counters(const Firmware& fw, const QCounter& q_counter, std::span<u64> values) {
    TRY(q_counter.query(fw, values));
    values = values.subspan(QCounter::count(fw));
    for (u64& value : values)
        value = 0;
    for (const auto& group : port_groups) {
        if (!group.is_measured(fw))
            continue;
        TRY(for_each_member(fw, [&](mlx5_core_dev* member) { return group.add(member, values); }));
        values = values.subspan(group.names.size());
    }
    return {};
}

} // namespace planar::mlx5
