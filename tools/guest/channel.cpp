// SPDX-License-Identifier: GPL-2.0
#include "channel.h"

#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

namespace guest {
namespace {

struct Header {
    std::uint32_t job, kind, size;
};

template <typename Transfer> void transfer_all(std::size_t size, Transfer transfer) {
    for (std::size_t done = 0; done < size;) {
        const ssize_t step = transfer(done, size - done);
        if (step <= 0)
            die("the channel to the lab");
        done += step;
    }
}

} // namespace

void die(const std::string& what) {
    std::perror(("planar-guest: " + what).c_str());
    std::_Exit(1);
}

// The port appears, and then becomes usable, some time after its driver has loaded.
Channel::Channel() {
    for (; port_ < 0; ::usleep(2000)) {
        glob_t found{};
        if (::glob("/dev/vport*", 0, nullptr, &found) == 0)
            port_ = ::open(found.gl_pathv[0], O_RDWR | O_CLOEXEC);
        ::globfree(&found);
    }
}

Frame Channel::receive() const {
    const auto fill = [&](void* into, std::size_t size) {
        transfer_all(size, [&](std::size_t done, std::size_t left) {
            return ::read(port_, static_cast<char*>(into) + done, left);
        });
    };
    Header header{};
    fill(&header, sizeof(header));
    Frame frame{header.job, static_cast<Kind>(header.kind), std::string(header.size, '\0')};
    fill(frame.payload.data(), header.size);
    return frame;
}

void Channel::send(std::uint32_t job, Kind kind, std::string_view payload) const {
    const Header header{job, static_cast<std::uint32_t>(kind),
                        static_cast<std::uint32_t>(payload.size())};
    std::string bytes{reinterpret_cast<const char*>(&header), sizeof(header)};
    bytes += payload;
    transfer_all(bytes.size(), [&](std::size_t done, std::size_t left) {
        return ::write(port_, bytes.data() + done, left);
    });
}

std::vector<std::string> words(std::string_view payload) {
    std::vector<std::string> result;
    for (std::size_t end = 0; (end = payload.find('\0')) != std::string_view::npos;
         payload.remove_prefix(end + 1))
        result.emplace_back(payload.substr(0, end));
    return result;
}

} // namespace guest
