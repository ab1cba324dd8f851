// SPDX-License-Identifier: GPL-2.0
#include "support.h"
#include "vfio/message_reader.h"

#include <random>
#include <sys/eventfd.h>
#include <sys/socket.h>

namespace sim::test {
namespace {

struct Socket {
    Socket() {
        std::array<int, 2> ends{};
        checked(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "socketpair");
        ours = Descriptor{ends[0]};
        qemus = Descriptor{ends[1]};
    }

    void send(View bytes, bool has_file) const {
        const Descriptor file{::eventfd(0, 0)};
        const int number = file.get();
        alignas(cmsghdr) char control[CMSG_SPACE(sizeof(number))]{};
        iovec data{const_cast<u8*>(bytes.data()), bytes.size()};
        msghdr message{.msg_iov = &data, .msg_iovlen = 1};
        if (has_file) {
            message.msg_control = control;
            message.msg_controllen = sizeof(control);
            cmsghdr* rights = CMSG_FIRSTHDR(&message);
            *rights = {CMSG_LEN(sizeof(number)), SOL_SOCKET, SCM_RIGHTS};
            std::memcpy(CMSG_DATA(rights), &number, sizeof(number));
        }
        ASSERT_EQ(::sendmsg(qemus.get(), &message, 0), std::ssize(bytes));
    }

    Descriptor ours, qemus;
};

Bytes message_of(u32 size, u8 filler) {
    const VfioHeader header{.size = size};
    Bytes bytes(std::max<std::size_t>(size, sizeof(header)), filler);
    std::memcpy(bytes.data(), &header, sizeof(header));
    return bytes;
}

} // namespace

TEST(MessageReader, EachMessageHasItsOwnBodyAndFilesHoweverTheyAreSent) {
    std::mt19937 random{20};
    for (int round = 0; round < 100; ++round) {
        Socket socket;
        std::vector<std::pair<Bytes, std::size_t>> sent, handled;
        for (u8 number = 0; number < 12; ++number) {
            const Bytes whole =
                message_of(sizeof(VfioHeader) + random() % (random() % 4 ? 40 : 6000), number);
            const std::size_t files = random() % 2, first_part = 1 + random() % whole.size();
            socket.send(View{whole}.first(first_part), files);
            socket.send(View{whole}.subspan(first_part), false);
            sent.emplace_back(owned(View{whole}.subspan(sizeof(VfioHeader))), files);
        }
        socket.qemus = {};
        const auto handle = [&](const VfioHeader&, View body, std::span<Descriptor> files) {
            handled.emplace_back(owned(body), files.size());
            return true;
        };
        for (MessageReader reader; reader.read(socket.ours.get(), handle);)
            continue;
        ASSERT_EQ(handled, sent);
    }
}

TEST(MessageReader, SizeThatCannotBeEndsTheConnection) {
    for (const u32 size : {0U, 15U}) {
        const Socket socket;
        socket.send(message_of(size, 0), false);
        EXPECT_FALSE(MessageReader{}.read(socket.ours.get(), [](auto&&...) { return true; }));
    }
}

} // namespace sim::test
