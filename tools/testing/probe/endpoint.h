/* SPDX-License-Identifier: GPL-2.0 */
// One end of a connection, made with plain libibverbs. A failed call throws.
#pragma once

#include <functional>
#include <gtest/gtest.h>
#include <infiniband/verbs.h>
#include <memory>
#include <vector>

namespace probe {

inline constexpr int all_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                                  IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
inline constexpr std::uint32_t qkey = 0x11111111;

template <typename T> using Owned = std::unique_ptr<T, int (*)(T*)>;

void check(int status, const char* what);
template <typename T> Owned<T> own(T* made, int (*destroy)(T*), const char* what) {
    check(made ? 0 : errno, what);
    return {made, destroy};
}

Owned<ibv_context> open_device(const std::string& name);
// Whether the driver is mlx5_ib, for the cases in which the drivers are meant to differ.
bool is_stock();
// A number in one of mlx5_0's sysfs files.
long device_attribute(const std::string& name);

struct EndpointAttr {
    ibv_qp_type type = IBV_QPT_RC;
    std::size_t bytes = 1 << 16;
    bool has_srq = false;
    bool signals_all = false;
    std::uint8_t port_num = 1;
};

struct Endpoint {
    explicit Endpoint(const std::string& device, EndpointAttr config = {});

    // Leaves it in INIT.
    void create_qp(const EndpointAttr& config);
    ibv_qp_init_attr qp_init_attr(ibv_qp_type type) const;
    void connect(const Endpoint& peer, bool to_rts = true, std::uint8_t rnr_retry = 7);
    void move_to(ibv_qp_state state);
    ibv_qp_attr query() const;
    ibv_sge sge(std::size_t offset, std::size_t size) const;
    void post_recv(std::uint64_t id, std::size_t offset, std::size_t size);
    // Posts a signaled WR for the first `size` bytes, aimed at the start of `peer`'s memory.
    void post_send(ibv_wr_opcode opcode, std::size_t size, const Endpoint& peer,
                   const std::function<void(ibv_send_wr&)>& adjust = {});
    // Both throw if nothing comes.
    ibv_wc poll_cq();
    ibv_event_type async_event();

    std::vector<std::uint8_t> memory;
    Owned<ibv_context> context;
    std::uint8_t port_num;
    std::uint16_t lid;
    Owned<ibv_pd> pd;
    Owned<ibv_cq> cq;
    Owned<ibv_mr> mr;
    Owned<ibv_srq> srq{nullptr, nullptr};
    Owned<ibv_qp> qp{nullptr, nullptr};
};

// A connection whose near end is on mlx5_0, and whose far end is on mlx5_1.
struct Pair {
    explicit Pair(EndpointAttr config = {}, std::uint8_t rnr_retry = 7);

    Endpoint near, far;
};

void fill(std::vector<std::uint8_t>& memory, unsigned seed);

} // namespace probe
