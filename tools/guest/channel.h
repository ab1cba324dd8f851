/* SPDX-License-Identifier: GPL-2.0 */
// Frames on the serial port between the guest's agent and the lab. See tools/lab/channel.py.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace guest {

enum class Kind : std::uint8_t {
    hello,
    start,
    input,
    signal,
    write_file,
    resize,
    simctl,
    output,
    errors,
    exit,
    consumed,
    close
};

struct Frame {
    std::uint32_t job;
    Kind kind;
    std::string payload;
};

class Channel {
public:
    Channel();

    int descriptor() const { return port_; }
    Frame receive() const;
    void send(std::uint32_t job, Kind kind, std::string_view payload = {}) const;

private:
    int port_ = -1;
};

// Splits words that each end in a zero byte.
std::vector<std::string> words(std::string_view payload);
// The first process cannot go on: it says why on the console and exits, which ends the guest.
[[noreturn]] void die(const std::string& what);

inline constexpr const char* simctl_socket = "/run/planar/simctl";
inline constexpr std::size_t max_message = 1 << 16;

} // namespace guest
