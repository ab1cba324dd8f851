// SPDX-License-Identifier: GPL-2.0
// Subnet management packets, by directed routes.
#include "mads.h"

#include <algorithm>
#include <fcntl.h>
#include <filesystem>
#include <poll.h>
#include <random>
#include <rdma/ib_user_mad.h>
#include <sys/ioctl.h>

namespace actor {
namespace {

// The offsets in an SMP. Of `status`, `tid`, `attr_id` and `attr_mod`, it is the lowest byte's.
constexpr std::size_t base_version = 0, class_version = 2, method = 3, status = 5, hop_count = 7,
                      tid = 15, attr_id = 17, attr_mod = 23, dr_slid = 32, data = 64,
                      initial_path = 129;
constexpr std::uint8_t subn_directed_route = 0x81, get = 1, set = 2, node_description = 0x10,
                       port_info = 0x15;
constexpr unsigned long_ms = 20'000;

Mad directed_get(std::uint8_t what, const std::vector<std::uint8_t>& route) {
    Mad smp{1, subn_directed_route, 1, get};
    smp[hop_count] = route.size();
    smp[attr_id] = what;
    std::fill_n(&smp[dr_slid], 4, 0xff); // DrSLID and DrDLID are both permissive
    std::ranges::copy(route, &smp[initial_path]);
    return smp;
}

std::string node_of(const std::string& device, const std::string& port) {
    for (const std::string& each : matching("/sys/class/infiniband_mad/umad*"))
        if (read_word(each + "/ibdev") == device && read_word(each + "/port") == port)
            return "/dev/infiniband" / std::filesystem::path{each}.filename();
    throw std::runtime_error{device + " has no umad node for port " + port};
}

Mad answered(const std::optional<Mad>& reply) {
    if (!reply || (*reply)[status] != 0)
        throw std::runtime_error{"an SMP got no good answer"};
    return *reply;
}

// Gives mlx5_0 a new LID, as a subnet manager on mlx5_1 would. Arguments: LID
void reassign(const Words& lid) {
    constexpr std::size_t lid_low = data + 17, state = data + 32, physical_state = data + 33,
                          client_reregister = data + 51;
    Agent manager{"mlx5_1", "1", 0};
    Mad smp = directed_get(port_info, {1, 1});
    smp[attr_mod] = 1;
    std::copy_n(&answered(manager.exchange(smp, long_ms))[data], 64, &smp[data]);
    smp[method] = set;
    smp[lid_low] = std::stoul(lid.at(0));
    smp[state] &= 0xf0; // no change
    smp[physical_state] &= 0x0f;
    smp[client_reregister] |= 0x80;
    answered(manager.exchange(smp, long_ms));
}

// Sends noise with one wrong field in its header. Arguments: DEVICE PORT SEED
void send_garbage(const Words& words) {
    std::mt19937 random(std::stoul(words.at(2)));
    Mad smp = directed_get(node_description + random() % 2, {});
    smp[method] = get + random() % 2;
    std::generate_n(&smp[data], 64, std::ref(random));
    std::generate_n(&smp[attr_mod - 3], 4, std::ref(random));
    const std::size_t field =
        std::array{base_version, class_version, method, attr_id}[random() % 4];
    smp[field] = 0x40 + random() % 0x40;
    const auto reply = Agent{words.at(0), words.at(1), 0}.exchange(smp, 50);
    if (reply && (*reply)[method] & 0x80 && (*reply)[status] == 0)
        throw std::runtime_error{"garbage in byte " + std::to_string(field) + " was accepted"};
}

} // namespace

Agent::Agent(const std::string& device, const std::string& port, unsigned qpn)
    : node_{::open(node_of(device, port).c_str(), O_RDWR | O_NONBLOCK), "umad"}, port_{port} {
    ib_user_mad_reg_req2 request{.qpn = qpn};
    checked(::ioctl(node_, IB_USER_MAD_REGISTER_AGENT2, &request), "registering an agent");
}

std::optional<Mad> Agent::exchange(Mad request, unsigned timeout_ms) {
    request[tid] = ++sent_;
    struct {
        ib_user_mad_hdr header;
        Mad mad;
    } packet{{.timeout_ms = timeout_ms, .lid = 0xffff}, request};
    if (::write(node_, &packet, sizeof(packet)) < 0)
        return std::nullopt;
    pollfd wait{node_, POLLIN, 0};
    ::poll(&wait, 1, static_cast<int>(2 * timeout_ms));
    if (::read(node_, &packet, sizeof(packet)) < 0 || packet.header.status != 0)
        return std::nullopt;
    return packet.mad;
}

void Agent::ask_switch(unsigned timeout_ms) {
    const Mad request =
        directed_get(node_description, {static_cast<std::uint8_t>(std::stoul(port_))});
    const Mad reply = answered(exchange(request, timeout_ms));
    if (reinterpret_cast<const char*>(&reply[data]) != "plane " + port_)
        throw std::runtime_error{"another plane's switch answered"};
}

Steps mad_steps() {
    return {{"ask", // DEVICE PORT...
             [](const Words& words) {
                 for (std::size_t i = 1; i < words.size(); ++i)
                     Agent{words[0], words[i], 0}.ask_switch(long_ms);
             }},
            {"ask-often", // DEVICE PORT TIMES
             [](const Words& words) {
                 Agent agent{words.at(0), words.at(1), 0};
                 const auto port = static_cast<std::uint8_t>(std::stoul(words.at(1)));
                 for (unsigned left = std::stoul(words.at(2)); left > 0; --left)
                     answered(agent.exchange(directed_get(node_description, {port}), long_ms));
             }},
            {"ask-self",
             [](const Words& words) {
                 Agent agent{words.at(0), words.at(1), 0};
                 answered(agent.exchange(directed_get(node_description, {}), 1000));
             }},
            {"register", [](const Words& device) { const Agent agent{device.at(0), "1", 1}; }},
            {"reassign", reassign},
            {"garbage", send_garbage}};
}

} // namespace actor
