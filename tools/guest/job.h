/* SPDX-License-Identifier: GPL-2.0 */
// One command that the lab runs in the guest.
#pragma once

#include "channel.h"

#include <array>
#include <poll.h>
#include <sys/types.h>

namespace guest {

class Job {
public:
    // `request` holds: a terminal's size or nothing, the directory, the count of arguments,
    // the arguments, and the environment.
    Job(const Channel& channel, std::uint32_t id, std::vector<std::string> request);
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    ~Job();

    pid_t pid() const { return pid_; }
    // What the command left running may hold its output open for longer than it lived.
    bool finished() const { return pid_ == 0 && outputs_[0] < 0 && outputs_[1] < 0; }

    void add_waits(std::vector<pollfd>& waits) const;
    void pump();
    // Empty for the end of input.
    void feed(std::string data);
    // The lab has passed on so many bytes of output.
    void confirm(std::size_t bytes) { unconfirmed_ -= bytes; }
    // Nobody reads it any more, which the command learns at its next write.
    void close_output(Kind stream);
    void resize(const std::string& size) const;
    void signal(int number) const;
    void exited(int wait_status);

private:
    bool may_forward() const;
    bool forward(std::size_t stream);

    const Channel& channel_;
    std::uint32_t id_;
    pid_t pid_ = 0;
    int input_ = -1;
    std::array<int, 2> outputs_{-1, -1};
    std::string unwritten_;
    std::size_t unconfirmed_ = 0;
};

} // namespace guest
