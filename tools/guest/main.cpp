// SPDX-License-Identifier: GPL-2.0
#include "roles.h"

#include <cstdio>
#include <unistd.h>

namespace guest {

// The answer's first byte is the exit status.
int simctl(std::span<char*> arguments) {
    std::string message;
    for (const char* argument : arguments)
        (message += argument) += '\0';
    const int agent = ::socket(AF_UNIX, SOCK_STREAM, 0);
    const sockaddr_un address = simctl_address();
    if (::connect(agent, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) < 0 ||
        ::send(agent, message.data(), message.size(), 0) < 0)
        die(simctl_socket);
    char status = 0;
    if (::recv(agent, &status, 1, 0) != 1)
        die(simctl_socket);
    message.resize(max_message);
    for (ssize_t size = 0; (size = ::recv(agent, message.data(), message.size(), 0)) > 0;)
        std::fwrite(message.data(), 1, size, status ? stderr : stdout);
    return status;
}

} // namespace guest

int main(int argc, char** argv) {
    if (::getpid() != 1)
        return guest::simctl({argv, static_cast<std::size_t>(argc)});
    guest::boot();
    guest::serve();
}
