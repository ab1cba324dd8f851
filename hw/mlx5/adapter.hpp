// SPDX-License-Identifier: GPL-2.0
// One mlx5 function, as the core's provider. It owns what the function's objects share.
//
// The two events come from any context, and everything else may sleep. Lock order: event_target_,
// then the core's event locks, which the sink takes.
#pragma once

#include "flow/flow.hpp"
#include "odp/paging.hpp"
#include "port/ethernet_port.hpp"
#include "port/hw_counters.hpp"
#include "port/port_source.hpp"
#include "qp/qp.hpp"
#include "umr/registrar.hpp"

namespace planar::mlx5 {

class Adapter final : public Provider {
public:
    // Whatever makes it fail is logged, once.
    static Result<Box<Adapter>> create(mlx5_core_dev* mdev);
    explicit Adapter(mlx5_core_dev* mdev);

    const Firmware& fw() const { return fw_; }
    QpResources qp_resources() {
        return {fw_,           *bfreg_,       *fp_bfreg_,           ports_.span(),
                queue_events_, placeholders_, tx_affinity_counter_, dct_counter_,
                reps_.get()};
    }
    // It is null outside switchdev mode.
    Representors* representors() const { return reps_.get(); }
    QueueEvents& queue_events() { return queue_events_; }
    QpCounters& qp_counters() { return qp_counters_; }
    LocalLoopback& local_loopback() { return local_loopback_; }
    FlowTables& flow_tables() { return flow_tables_; }
    Registrar& registrar() { return registrar_; }
    Paging& paging() { return paging_; }
    DmPool& dm_pool() { return dm_pool_; }
    Mkey::Params mkey_params(const Pd& pd) {
        return {fw_, pd, static_cast<u8>(mkey_variant_.increment())};
    }

    void port_change_event(u32 port_num, u8 sub_type);
    void sys_error_event();

    const Identity& identity() const override { return identity_; }
    PortFacts facts(u32 port_num) const override {
        return reps_ ? Representors::facts : ports_[port_num - 1].facts;
    }
    void send_events_to(EventSink* sink) override;
    Result<PortStatus> status(Path path) override;
    Result<bool> is_link_up(Path path) override;
    Result<TrafficCounts> traffic(Path path) override;
    Result<ErrorCounts> errors(Path path) override;
    Result<> read_pkeys(u32 port_num, std::span<u16> table) override {
        return source_.query_pkeys(fw_, port_num, table);
    }
    Result<> read_gids(u32 port_num, std::span<Gid> table) override {
        return source_.query_gids(fw_, port_num, table);
    }
    Result<> change_capabilities(u32 port_num, u32 mask, u32 value) override {
        return source_.modify_cap_mask(fw_, port_num, mask, value);
    }
    Result<> set_description(std::span<const char, PLANAR_DESCRIPTION_SIZE> text) override;
    bool answers(MadClass management_class) const override;
    Result<> answer(Path path, bool check_m_key, bool check_b_key, const Mad& request,
                    Mad& reply) override;
    std::span<const char* const> statistic_names() const override { return counter_names_.span(); }
    Result<> read_statistics(u32 port_num, std::span<u64> values) override {
        return query_hw_counters(fw_, ports_[port_num - 1].q_counter, values);
    }
    const char* driver_qp_name(u32 type) const override {
        const QpTraits* traits = find_qp_traits(type);
        return traits && traits->is_driver_qp ? traits->name : nullptr;
    }
    void destroy_driver_qps() override { registrar_.umr().destroy_qp(); }

private:
    struct EventTarget {
        EventSink* sink;
    };

    Result<> check_capabilities() const;
    Result<> init();
    Result<> init_ethernet();
    Result<> init_port(u32 port_num);
    PortFacts ib_port_facts(const PortCaps& caps) const;
    Result<PortStatus> ib_status(Path path) const;
    Result<PortStatus> ethernet_status(u32 port_num) const;

    // Members are destroyed from the last to the first, so events stop before anything is freed.
    Firmware fw_;
    const PortSource& source_;
    Identity identity_{};
    Array<PortResources> ports_;
    Array<const char*> counter_names_;
    Published<u32> mkey_variant_, tx_affinity_counter_, dct_counter_;
    Unique<pmlx_bfreg, pmlx_bfreg_free> bfreg_, fp_bfreg_;
    QueueEvents queue_events_;
    QpCounters qp_counters_;
    LocalLoopback local_loopback_{fw_};
    Placeholders placeholders_;
    Registrar registrar_;
    Paging paging_{fw_, registrar_.umr()};
    DmPool dm_pool_;
    FlowTables flow_tables_;
    Box<EthernetPort> ethernet_;
    Box<Representors> reps_;
    SpinLocked<EventTarget> event_target_{"planar_mlx5_event_target"};
    Unique<pmlx_notifier, pmlx_notifier_unregister> notifier_;
};

// The core gives the verbs only the provider that registered their device.
inline Adapter& to_adapter(planar_provider* provider) { return *static_cast<Adapter*>(provider); }

} // namespace planar::mlx5
