// SPDX-License-Identifier: GPL-2.0
// Binding adapters, and adding and deleting sub-devices as `rdma dev` does.
#include "steps.h"

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>

namespace actor {
namespace {

class Request {
public:
    Request(int command, int flags)
        : message_{
              nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_REQUEST | flags),
              nlmsg_free} {}
    operator nl_msg*() const { return message_.get(); }

    void send(const std::function<void(nlmsghdr*)>& each_reply = {}) const {
        const Descriptor link{::socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA), "netlink"};
        checked(::send(link, nlmsg_hdr(*this), nlmsg_hdr(*this)->nlmsg_len, 0), "netlink");
        for (std::vector<char> buffer(1 << 15);;) {
            auto left =
                static_cast<int>(checked(::recv(link, buffer.data(), buffer.size(), 0), "netlink"));
            for (auto* reply = reinterpret_cast<nlmsghdr*>(buffer.data()); nlmsg_ok(reply, left);
                 reply = nlmsg_next(reply, &left)) {
                if (reply->nlmsg_type == NLMSG_ERROR || reply->nlmsg_type == NLMSG_DONE) {
                    const int status = *static_cast<int*>(nlmsg_data(reply));
                    errno = -status;
                    checked(status, "rdma dev");
                    return;
                }
                each_reply(reply);
            }
        }
    }

private:
    std::unique_ptr<nl_msg, void (*)(nl_msg*)> message_;
};

std::uint32_t index_of(const std::string& device) {
    std::int64_t index = -1;
    Request{RDMA_NLDEV_CMD_GET, NLM_F_DUMP}.send([&](nlmsghdr* reply) {
        if (device == nla_get_string(nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_DEV_NAME)))
            index = nla_get_u32(nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_DEV_INDEX));
    });
    errno = ENODEV;
    return checked(index, device);
}

// PARENT NAME
void add(const Words& words) {
    const Request request{RDMA_NLDEV_CMD_NEWDEV, NLM_F_ACK};
    nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, index_of(words.at(0)));
    nla_put_string(request, RDMA_NLDEV_ATTR_DEV_NAME, words.at(1).c_str());
    nla_put_u8(request, RDMA_NLDEV_ATTR_DEV_TYPE, RDMA_DEVICE_TYPE_SMI);
    request.send();
}

void remove(std::uint32_t index) {
    const Request request{RDMA_NLDEV_CMD_DELDEV, NLM_F_ACK};
    nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, index);
    request.send();
}

void tell_driver(const std::string& file, const std::string& pci_address) {
    const Words functions = matching("/sys/bus/pci/devices/" + pci_address + "/mlx5_core.rdma.*");
    write_file(matching("/sys/bus/auxiliary/drivers/*.rdma/" + file).at(0),
               std::filesystem::path{functions.at(0)}.filename());
}

// PATTERN [FIRST-WORD]
void expect(const Words& words) {
    const Words found = matching(words.at(0));
    if (found.empty() || (words.size() > 1 && read_word(found[0]) != words[1]))
        throw std::runtime_error{words[0] + " is not as expected"};
}

} // namespace

Steps device_steps() {
    return {{"add", add},
            {"delete", [](const Words& name) { remove(index_of(name.at(0))); }},
            {"delete-index", [](const Words& index) { remove(std::stoul(index.at(0))); }},
            {"bind", [](const Words& address) { tell_driver("bind", address.at(0)); }},
            {"unbind", [](const Words& address) { tell_driver("unbind", address.at(0)); }},
            {"write", [](const Words& words) { write_file(words.at(0), words.at(1)); }},
            {"expect", expect},
            {"run", [](const Words& words) {
                 std::string command;
                 for (const std::string& word : words)
                     command += word + " ";
                 if (std::system(command.c_str()) != 0)
                     throw std::runtime_error{command + "failed"};
             }}};
}

} // namespace actor
