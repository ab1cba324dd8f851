// SPDX-License-Identifier: GPL-2.0
#include "vfio/server.h"

#include <sys/socket.h>
#include <sys/un.h>

namespace sim {

VfioServer::VfioServer(const std::string& path, PciFunction& function, GuestBus& bus)
    : function_{function}, bus_{bus},
      listener_{checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), path)} {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof(address.sun_path) - 1);
    checked(::bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), path);
    checked(::listen(listener_.get(), 1), path);
}

void VfioServer::serve() {
    if (!protocol_) {
        socket_ = Descriptor{
            checked(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept")};
        protocol_.emplace(function_, bus_);
        function_.set_power(true);
    } else if (!reader_.read(socket_.get(), std::bind_front(&VfioServer::answer, this))) {
        function_.set_power(false);
        bus_.disconnect();
        protocol_.reset();
        reader_ = {};
        socket_ = {};
    }
}

bool VfioServer::answer(const VfioHeader& header, View body, std::span<Descriptor> files) {
    const Bytes reply = protocol_->handle(header, body, files);
    return reply.empty() ||
           ::send(socket_.get(), reply.data(), reply.size(), MSG_NOSIGNAL) == std::ssize(reply);
}

} // namespace sim
