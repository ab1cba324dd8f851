// SPDX-License-Identifier: GPL-2.0
#include "pci/vpd.h"

#include <numeric>

namespace sim {
namespace {

constexpr u8 identifier_tag = 0x82, read_only_tag = 0x90, end_tag = 0x78;

void add_resource(Bytes& vpd, u8 tag, std::string_view contents) {
    vpd.push_back(tag);
    vpd.push_back(contents.size() & 0xff);
    vpd.push_back(contents.size() >> 8);
    std::ranges::copy(contents, std::back_inserter(vpd));
}

std::string keyword(std::string name, std::string_view value) {
    return (name += static_cast<char>(value.size())).append(value);
}

} // namespace

Bytes encode_vpd(std::string_view product, std::string_view part_number,
                 std::string_view serial_number) {
    Bytes vpd;
    add_resource(vpd, identifier_tag, product);
    add_resource(vpd, read_only_tag,
                 keyword("PN", part_number) + keyword("SN", serial_number) + keyword("RV", "?"));
    // RV's byte makes the sum of all up to itself 0.
    vpd.back() = -std::accumulate(vpd.begin(), vpd.end() - 1, 0);
    vpd.push_back(end_tag);
    return vpd;
}

} // namespace sim
