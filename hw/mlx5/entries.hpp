// SPDX-License-Identifier: GPL-2.0
// Queue entries, which mlx5_ifc.h does not describe. shim/mirrors.c checks them against Linux's.
#pragma once

#include "entry_offsets.h"
#include "verbs.h"

#include <planar/endian.hpp>

namespace planar::mlx5 {

inline constexpr u32 send_block_size = 64, segment_size = 16;
inline constexpr u32 number_mask = 0xffffff; // QP numbers and CQ counters have 24 bits
inline constexpr u32 segments_per_block = send_block_size / segment_size;

constexpr u32 segments_for(u32 bytes) { return (bytes + segment_size - 1) / segment_size; }
constexpr u32 blocks_for(u32 segments) {
    return (segments + segments_per_block - 1) / segments_per_block;
}

struct ControlSegment {
    static constexpr u8 key_update = PMLX_OPCODE_UMR;
    static constexpr u8 small_fence = 1 << 5, fence = 2 << 5, strong_ordering = 3 << 5,
                        both_fences = 4 << 5;
    static constexpr u8 solicited = PMLX_WQE_CTRL_SOLICITED, signaled = PMLX_WQE_CTRL_CQ_UPDATE;

    Be32 index_and_opcode;
    Be32 qp_and_segments;
    u8 reserved[3];
    u8 flags;
    Be32 immediate;
};
static_assert(sizeof(ControlSegment) == segment_size &&
              offsetof(ControlSegment, flags) == PMLX_CTRL_FLAGS_AT);

struct AddressVector {
    static constexpr u32 extended = 1U << 31, has_grh = 1U << 30;

    Be32 qkey;
    Be32 reserved1;
    Be32 remote_qp;
    u8 rate_and_sl;
    u8 path_bits;
    Be16 lid; // or RoCE v2's UDP source port
    u8 reserved2[4];
    u8 mac[6];
    u8 traffic_class;
    u8 hop_limit;
    Be32 grh_gid_and_flow;
    planar_gid gid;
};
static_assert(sizeof(AddressVector) == sizeof(pmlx_address) &&
              offsetof(AddressVector, lid) == PMLX_AV_LID_AT &&
              offsetof(AddressVector, traffic_class) == PMLX_AV_TCLASS_AT);

struct DataSegment {
    static constexpr u32 end_of_list_key = 0x100;
    static constexpr u32 is_inline = 1U << 31, max_length = is_inline - 1;

    Be32 length;
    Be32 key;
    Be64 address;
};
static_assert(sizeof(DataSegment) == segment_size);

struct RemoteSegment {
    Be64 address;
    Be32 key;
    Be32 reserved;
};

struct AtomicSegment {
    Be64 swap_or_add;
    Be64 compare;
};

// Starts each entry of a shared queue.
struct LinkSegment {
    Be16 reserved;
    Be16 next;
};

// A UMR request, after its control segment.
struct KeyUpdate {
    static constexpr u8 has_offset = 1 << 4, must_be_free = 1 << 5, is_inline = 1 << 7;
    // Which parts of the context to take.
    static constexpr u64 range = 1 << 0 | 1 << 6, page_size = 1 << 1, domain = 1 << 7,
                         invalidation = 1 << 8, variant = 1 << 13,
                         read_and_write_rights = 0xf << 17, atomic_right = 1 << 21, free = 1 << 29;

    struct Control {
        u8 flags;
        u8 reserved1[3];
        Be16 octwords; // of page addresses
        Be16 offset_low;
        Be64 mask;
        Be32 offset_high;
        u8 reserved2[28];
    } control;
    struct Context {
        u32 words[16];
    } context;
    DataSegment pages;
};
static_assert(sizeof(KeyUpdate) == 8 * segment_size &&
              offsetof(KeyUpdate, control.mask) == PMLX_UMR_MASK_AT &&
              offsetof(KeyUpdate, control.offset_high) == PMLX_UMR_OFFSET_HIGH_AT);

struct CompletionEntry {
    enum class Opcode : u8 {
        sent = 0,
        written_with_immediate = 1,
        received = 2,
        received_with_immediate = 3,
        received_and_invalidated = 4,
        send_error = 13,
        receive_error = 14,
        invalid = 15
    };

    u8 reserved1[17];
    u8 path_bits;
    u8 reserved2[4];
    Be16 source_lid;
    Be32 flags_and_source_qp;
    u8 checks;
    u8 header_types; // the lowest bit: there was a VLAN tag
    Be16 vlan;
    u8 reserved3[4];
    Be32 extra; // the P_Key, the immediate data or the invalidated key
    u8 reserved4[4];
    Be32 length;
    u8 reserved5[6];
    u8 vendor_syndrome; // these two only in errors
    u8 syndrome;
    Be32 qp;
    Be16 counter;
    u8 signature;
    u8 opcode_and_owner;

    Opcode opcode() const { return static_cast<Opcode>(opcode_and_owner >> 4); }
    bool is_receive() const { return opcode() != Opcode::sent && opcode() != Opcode::send_error; }
    u32 qp_number() const { return qp & number_mask; }
};
static_assert(sizeof(CompletionEntry) == 64 &&
              offsetof(CompletionEntry, path_bits) == PMLX_CQE_PATH_BITS_AT &&
              offsetof(CompletionEntry, source_lid) == PMLX_CQE_SLID_AT &&
              offsetof(CompletionEntry, vlan) == PMLX_CQE_VLAN_AT &&
              offsetof(CompletionEntry, extra) == PMLX_CQE_PKEY_AT &&
              offsetof(CompletionEntry, length) == PMLX_CQE_LENGTH_AT &&
              offsetof(CompletionEntry, syndrome) == PMLX_CQE_SYNDROME_AT);

} // namespace planar::mlx5
