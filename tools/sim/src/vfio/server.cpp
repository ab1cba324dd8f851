// SPDX-License-Identifier: GPL-2.0
#include "vfio/server.h"

#include <cstring>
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
    } else if (!serve_message(*protocol_)) {
        function_.set_power(false);
        bus_.disconnect();
        protocol_.reset();
        socket_ = {};
    }
}

bool VfioServer::receive(Span into, std::vector<Descriptor>& files) {
    while (!into.empty()) {
        alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int) * VfioProtocol::max_descriptors)];
        iovec data{into.data(), into.size()};
        msghdr message{.msg_iov = &data,
                       .msg_iovlen = 1,
                       .msg_control = control,
                       .msg_controllen = sizeof(control)};
        const ssize_t size = ::recvmsg(socket_.get(), &message, MSG_CMSG_CLOEXEC);
        if (size <= 0)
            return false;
        if (const cmsghdr* rights = CMSG_FIRSTHDR(&message);
            rights && rights->cmsg_type == SCM_RIGHTS) {
            for (std::size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
                int fd = -1;
                std::memcpy(&fd, CMSG_DATA(rights) + at, sizeof(fd));
                files.emplace_back(fd);
            }
        }
        into = into.subspan(size);
    }
    return true;
}

bool VfioServer::serve_message(VfioProtocol& protocol) {
    VfioHeader header{};
    std::vector<Descriptor> files;
    if (!receive({reinterpret_cast<u8*>(&header), sizeof(header)}, files) ||
        header.size < sizeof(header) || header.size > 2 * VfioProtocol::max_transfer)
        return false;
    Bytes body(header.size - sizeof(header));
    if (!receive(body, files))
        return false;
    const Bytes reply = protocol.handle(header, body, files);
    return reply.empty() ||
           ::send(socket_.get(), reply.data(), reply.size(), MSG_NOSIGNAL) == std::ssize(reply);
}

} // namespace sim
