// SPDX-License-Identifier: GPL-2.0
// The Ethernet side of the fake mlx5_core. It supplies what api/ethernet.h, api/eswitch.h and
// api/fs.h declare.
#include "fake_mdev.hpp"

using namespace planar;

namespace {

// Nothing is allocated: a handle is its device's address, and the device counts them.
template <typename Handle> int open(mlx5_core_dev* mdev, Handle** handle) {
    const int status = mdev->step();
    mdev->live_objects += status == 0;
    *handle = reinterpret_cast<Handle*>(mdev);
    return status;
}

void close(void* handle) { --static_cast<mlx5_core_dev*>(handle)->live_objects; }

} // namespace

int pmlx_enable_roce(mlx5_core_dev* mdev) {
    ++mdev->roce_enables;
    return open(mdev, &mdev);
}

int pmlx_disable_roce(mlx5_core_dev* mdev) {
    close(mdev);
    return 0;
}

int pmlx_update_local_lb(mlx5_core_dev* mdev, bool enable) {
    const int status = mdev->step();
    if (status == 0)
        mdev->has_local_lb = enable;
    return status;
}

int pmlx_create_vport_lag(mlx5_core_dev* mdev) { return open(mdev, &mdev); }
int pmlx_destroy_vport_lag(mlx5_core_dev* mdev) { return pmlx_disable_roce(mdev); }

pmlx_lag_member pmlx_get_lag_member(mlx5_core_dev* mdev, u32 index) {
    mlx5_core_dev* member = index == 0 ? mdev : mdev->second_member;
    return {member, member && member->is_txable};
}

int pmlx_lag_demux_create(mlx5_core_dev* mdev, pmlx_lag_demux** demux) { return open(mdev, demux); }
void pmlx_lag_demux_destroy(pmlx_lag_demux* demux) { close(demux); }

int pmlx_netdev_notifier_register(mlx5_core_dev* mdev, pmlx_ethernet_port*, bool,
                                  pmlx_netdev_notifier** notifier) {
    return open(mdev, notifier);
}

void pmlx_netdev_notifier_unregister(pmlx_netdev_notifier* notifier) { close(notifier); }
void pmlx_uplink_netdev_event_replay(mlx5_core_dev*) {}

int pmlx_flow_table_create(mlx5_core_dev* mdev, pmlx_flow_table_attr attr,
                           mlx5_flow_table** table) {
    mdev->last_table = attr;
    return open(mdev, table);
}

void pmlx_flow_table_destroy(mlx5_flow_table* table) { close(table); }

int pmlx_flow_rule_add(mlx5_flow_table* table, const pmlx_flow_match* match, pmlx_flow_act act,
                       mlx5_flow_handle** rule) {
    auto* mdev = reinterpret_cast<mlx5_core_dev*>(table);
    __builtin_memcpy(mdev->last_match.criteria, match->criteria, sizeof(mdev->last_match.criteria));
    __builtin_memcpy(mdev->last_match.value, match->value, sizeof(mdev->last_match.value));
    mdev->last_act = act;
    return open(mdev, rule);
}

void pmlx_flow_rule_del(mlx5_flow_handle* rule) { close(rule); }

int pmlx_fc_create(mlx5_core_dev* mdev, pmlx_fc** counter) { return open(mdev, counter); }
void pmlx_fc_destroy(pmlx_fc* counter) { close(counter); }

int pmlx_fc_query(pmlx_fc* counter, u64* packets, u64* bytes) {
    *packets = 3;
    *bytes = 200;
    return reinterpret_cast<mlx5_core_dev*>(counter)->step();
}

int pmlx_rate_limit_add(mlx5_core_dev* mdev, pmlx_rate rate, pmlx_rate_limit** limit) {
    mdev->rate_limit = {{.index = static_cast<u16>(rate.kbps)}, mdev};
    *limit = &mdev->rate_limit;
    return open(mdev, &mdev);
}

void pmlx_rate_limit_remove(pmlx_rate_limit* limit) {
    close(static_cast<mlx5_core_dev::RateLimit*>(limit)->mdev);
}

pmlx_rep_info pmlx_query_rep(mlx5_eswitch_rep* rep) { return *rep; }
// A netdev is only ever compared, so its representor can stand for it.
net_device* pmlx_rep_netdev(mlx5_eswitch_rep* rep) { return reinterpret_cast<net_device*>(rep); }

int pmlx_send_to_vport_rule_add(mlx5_eswitch_rep* rep, u32 sqn, mlx5_flow_handle** rule) {
    rep->mdev->last_sqn = sqn;
    rep->mdev->last_rep = rep;
    return open(rep->mdev, rule);
}

pmlx_vf_settings pmlx_get_vf_settings(mlx5_core_dev* mdev, u32 vf) { return mdev->vfs[vf]; }

void pmlx_save_vf_settings(mlx5_core_dev* mdev, u32 vf, pmlx_vf_settings settings) {
    mdev->vfs[vf] = settings;
}

// Cases give these structures as they are.
const void* pmlx_unpack_flow_spec(const void* at, pmlx_flow_spec* spec) {
    *spec = *static_cast<const pmlx_flow_spec*>(at);
    return static_cast<const pmlx_flow_spec*>(at) + 1;
}
