// SPDX-License-Identifier: GPL-2.0
// Management datagrams.
#pragma once

#include <planar/endian.hpp>

namespace planar {

enum class MadClass : u8 { lid_routed_smp = 0x01, performance = 0x04, directed_smp = 0x81 };
enum class MadMethod : u8 {
    get = 0x01,
    set = 0x02,
    trap = 0x05,
    trap_repress = 0x07,
    get_response = 0x81
};

struct MadHeader {
    u8 base_version;
    MadClass management_class;
    u8 class_version;
    MadMethod method;
    Be16 status;
    Be16 class_specific;
    Be32 transaction[2]; // ib_core aligns a MAD to four bytes only
    Be16 attribute;
    Be16 reserved;
    Be32 modifier;
};

struct Mad {
    MadHeader header;
    u8 class_header[40];
    u8 data[192]; // of a performance MAD; an SMP's is the first 64 bytes

    bool is_smp() const {
        return header.management_class == MadClass::lid_routed_smp ||
               header.management_class == MadClass::directed_smp;
    }
    bool is_get_or_set() const {
        return header.method == MadMethod::get || header.method == MadMethod::set;
    }

    template <typename Attribute> Attribute read() const {
        static_assert(sizeof(Attribute) <= sizeof(data));
        Attribute attribute;
        __builtin_memcpy(&attribute, data, sizeof(attribute));
        return attribute;
    }
    template <typename Attribute> void write(const Attribute& attribute) {
        static_assert(sizeof(Attribute) <= sizeof(data));
        __builtin_memcpy(data, &attribute, sizeof(attribute));
    }
};
static_assert(sizeof(Mad) == 256);

} // namespace planar
