// SPDX-License-Identifier: GPL-2.0
#include "vfio/message_reader.h"

#include <sys/socket.h>

namespace sim {
namespace {

// Returns false at the socket's end.
bool receive(int socket, Bytes& bytes, std::vector<Descriptor>& files) {
    std::array<u8, 4096> chunk;
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int) * VfioProtocol::max_descriptors)];
    iovec data{chunk.data(), chunk.size()};
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = control,
                   .msg_controllen = sizeof(control)};
    const ssize_t size = ::recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (size <= 0)
        return false;
    bytes.insert(bytes.end(), chunk.begin(), chunk.begin() + size);
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&message);
        rights && rights->cmsg_type == SCM_RIGHTS) {
        for (std::size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
            int fd = -1;
            std::memcpy(&fd, CMSG_DATA(rights) + at, sizeof(fd));
            files.emplace_back(fd);
        }
    }
    return true;
}

void move_all(std::vector<Descriptor>& from, std::vector<Descriptor>& to) {
    std::ranges::move(std::exchange(from, {}), std::back_inserter(to));
}

} // namespace

// Linux ends a read with the data that files came with, so they belong to its last byte's message.
bool MessageReader::read(int socket, const Handle& handle) {
    std::vector<Descriptor> of_last;
    if (!receive(socket, unread_, of_last))
        return false;
    View rest = unread_;
    for (VfioHeader header{}; rest.size() >= sizeof(header); rest = rest.subspan(header.size)) {
        std::memcpy(&header, rest.data(), sizeof(header));
        if (header.size < sizeof(header) || header.size > 2 * VfioProtocol::max_transfer)
            return false;
        if (rest.size() < header.size)
            break;
        if (rest.size() == header.size)
            move_all(of_last, files_);
        if (!handle(header, rest.first(header.size).subspan(sizeof(header)), files_))
            return false;
        files_.clear();
    }
    move_all(of_last, files_);
    unread_.erase(unread_.begin(), unread_.end() - std::ssize(rest));
    return true;
}

} // namespace sim
