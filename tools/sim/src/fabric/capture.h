/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/output_file.h"
#include "fabric/node.h"

namespace sim {

// A pcap file of ERF records, the form in which Wireshark and ibdump keep InfiniBand.
class Capture {
public:
    explicit Capture(const std::string& path);
    void add(const Port& port, const Packet& packet);
    void add(const Frame& frame);

private:
    void add(u8 type, unsigned interface, View wire, std::size_t padding);

    OutputFile file_;
};

} // namespace sim
