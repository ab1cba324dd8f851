// SPDX-License-Identifier: GPL-2.0
// One mlx5 function, as the core's provider.
#pragma once

#include "ethernet_port.hpp"
#include "flow.hpp"
#include "key_loader.hpp"
#include "port_source.hpp"
#include "qp.hpp"

namespace planar::mlx5 {

class Adapter final : public Provider {
public:
    static Result<Box<Adapter>> create(mlx5_core_dev* function);
    explicit Adapter(mlx5_core_dev* function);

    const Firmware& firmware() const { return firmware_; }
    QpResources qp_resources() {
        return {firmware_, *doorbell_, ports_.span(), events_, placeholders_, affinity_turn_};
    }
    QueueEvents& events() { return events_; }
    FlowTables& flow_tables() { return flow_tables_; }
    KeyLoader& keys() { return keys_; }
    u8 next_key_variant() { return key_variants_.increment(); }
    // From interrupts.
    void port_changed(u8 port, u8 subtype);
    void firmware_died();

    const Identity& identity() const override { return identity_; }
    PortFacts facts(u8 port) const override { return ports_[port - 1].facts; }
    void send_events_to(EventSink* sink) override;
    Result<PortStatus> status(Path path) override;
    Result<TrafficCounts> traffic(Path path) override;
    Result<ErrorCounts> errors(Path path) override;
    Result<> read_pkeys(u8 port, std::span<u16> table) override {
        return source_.pkeys(firmware_, port, table);
    }
    Result<> read_gids(u8 port, std::span<Gid> table) override {
        return source_.gids(firmware_, port, table);
    }
    Result<> change_capabilities(u8 port, u32 mask, u32 value) override {
        return source_.change_capabilities(firmware_, port, mask, value);
    }
    Result<> set_description(std::span<const char, PLANAR_DESCRIPTION_SIZE> text) override;
    bool answers(MadClass management_class) const override;
    Result<> answer(Path path, bool check_m_key, bool check_b_key, const Mad& request,
                    Mad& reply) override;
    std::span<const char* const> statistic_names() const override {
        return statistic_names_.span();
    }
    Result<> read_statistics(u8 port, std::span<u64> values) override {
        return ports_[port - 1].counter.read(firmware_, values);
    }
    const char* driver_qp_name(u32 type) const override {
        return type == umr_qp_type ? "REG_UMR" : nullptr;
    }
    void destroy_driver_qps() override { keys_.stop(); }

private:
    struct Audience {
        EventSink* sink;
    };

    Result<> start();
    Result<> check_capabilities() const;
    PortFacts facts_from(const PortOrigin& origin) const;

    Firmware firmware_;
    const PortSource& source_;
    Identity identity_{};
    Array<PortResources> ports_;
    Array<const char*> statistic_names_;
    Published<u32> key_variants_, affinity_turn_;
    Unique<pmlx_doorbell, pmlx_doorbell_free> doorbell_;
    QueueEvents events_;
    Placeholders placeholders_;
    KeyLoader keys_;
    FlowTables flow_tables_;
    Box<EthernetPort> ethernet_;
    SpinLocked<Audience> audience_{"planar_mlx5_audience"};
    Unique<pmlx_listener, pmlx_stop_listening> listener_;
};

} // namespace planar::mlx5
