// SPDX-License-Identifier: GPL-2.0
// Programs that are in the way when something happens to their device.
#include "endpoint.h"
#include "mads.h"

#include <list>
#include <thread>

namespace actor {
namespace {

constexpr std::chrono::milliseconds pause{20};

struct Users {
    std::list<Agent> agents;
    std::optional<probe::Endpoint> bystander;
    std::optional<probe::Pair> pair;
    std::vector<std::jthread> threads;
};
std::optional<Users> users;

// Opens what can still be opened, and keeps it open. Arguments: PARENT [CHILD]
void hold(const Words& devices) {
    users.emplace();
    const auto if_possible = [](auto open) {
        try {
            open();
        } catch (const std::exception&) {
            return;
        }
    };
    if (devices.size() > 1)
        if_possible([&] { users->agents.emplace_back(devices[1], "2", 0).ask_switch(100); });
    if_possible([&] { users->agents.emplace_back(devices.at(0), "1", 1); });
    if_possible([&] { users->bystander.emplace(devices.at(0)); });
}

void keep_asking(const std::stop_token& stop, Agent& agent) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(pause)) {
        try {
            agent.ask_switch(1000);
        } catch (const std::exception&) {
            continue;
        }
    }
}

void keep_writing(const std::stop_token& stop, probe::Pair& pair) {
    ibv_wc done{};
    for (bool is_due = true; !stop.stop_requested(); std::this_thread::sleep_for(pause)) {
        if (is_due)
            pair.far.post_send(IBV_WR_RDMA_WRITE, 4096, pair.near);
        is_due = ibv_poll_cq(pair.far.cq.get(), 1, &done) == 1 && done.status == IBV_WC_SUCCESS;
    }
}

// Keeps up SMPs through the child and RDMA writes into mlx5_0, and leaves a send of mlx5_0
// waiting for its receive. Arguments: CHILD
void start_traffic(const Words& child) {
    users.emplace();
    probe::Pair& pair = users->pair.emplace();
    pair.near.post_send(IBV_WR_SEND, 8, pair.far);
    Agent& agent = users->agents.emplace_back(child.at(0), "2", 0);
    users->threads.emplace_back(keep_asking, std::ref(agent));
    users->threads.emplace_back(keep_writing, std::ref(pair));
}

void hear_fatal_event(const Words&) {
    while (users.value().pair.value().near.async_event() != IBV_EVENT_DEVICE_FATAL)
        continue;
}

void move_bytes(const Words&) {
    probe::Pair pair;
    probe::fill(pair.near.memory, 1);
    pair.near.post_send(IBV_WR_RDMA_WRITE, pair.near.memory.size(), pair.far);
    if (pair.near.poll_cq().status != IBV_WC_SUCCESS || pair.near.memory != pair.far.memory)
        throw std::runtime_error{"the write did not arrive"};
}

} // namespace

Steps user_steps() {
    return {{"hold", hold},
            {"traffic", start_traffic},
            {"hear-fatal", hear_fatal_event},
            {"release", [](const Words&) { users.reset(); }},
            {"move-bytes", move_bytes}};
}

} // namespace actor
