// SPDX-License-Identifier: GPL-2.0
// Typed access to the firmware's layouts, in the place of MLX5_GET and MLX5_SET. mlx5_ifc.h spends
// one byte on each bit, so offsetof and sizeof give a field's place. Using a field of another
// layout does not compile. All of this serves any context.
#pragma once

#include <planar/endian.hpp>
#include <planar/memory.hpp>
#include <planar/refusal.hpp>

#include <mlx5_bindings.h>
#include <mlx5_ifc.h>
#include <rdma_bindings.h>

#define LAYOUT(name) mlx5_ifc_##name##_bits
#define IFC_TYPE(layout, member)                                                                   \
    ::planar::mlx5::Field<                                                                         \
        LAYOUT(layout), std::remove_reference_t<decltype(std::declval<LAYOUT(layout)>().member)>,  \
        offsetof(LAYOUT(layout), member)>
#define IFC(layout, member) (IFC_TYPE(layout, member){#layout "." #member})

namespace planar::mlx5 {

template <typename Layout> inline constexpr size_t bytes_of = sizeof(Layout) / 8;

template <typename Layout, typename Member, size_t Offset> struct Field {
    static constexpr size_t offset = Offset;
    static constexpr size_t bits = sizeof(Member);
    static constexpr u64 max = bits >= 64 ? ~0ULL : (1ULL << bits % 64) - 1;

    const char* name = "a field";
};

// Where a number lies among a layout's big-endian dwords.
template <size_t Offset, size_t Bits> struct BitRange {
    static_assert(Bits == 64 ? Offset % 32 == 0 : Bits > 0 && Offset % 32 + Bits <= 32,
                  "not a number");
    static constexpr size_t dword = Offset / 32;
    static constexpr u32 shift = Bits == 64 ? 0 : 32 - Offset % 32 - Bits;
    static constexpr u32 mask =
        static_cast<u32>(Bits == 64 ? ~0ULL : ((1ULL << Bits % 64) - 1) << shift);
};

template <typename Layout> class Reader {
public:
    explicit Reader(const void* memory) : dwords_{static_cast<const Be32*>(memory)} {}

    // Returns the narrowest type that holds the field.
    template <typename Member, size_t Offset> auto get(Field<Layout, Member, Offset>) const {
        using At = BitRange<Offset, sizeof(Member)>;
        if constexpr (sizeof(Member) == 64) {
            return u64{dwords_[At::dword]} << 32 | dwords_[At::dword + 1];
        } else {
            using Value = std::conditional_t<sizeof(Member) <= 8, u8,
                                             std::conditional_t<sizeof(Member) <= 16, u16, u32>>;
            return static_cast<Value>((dwords_[At::dword] & At::mask) >> At::shift);
        }
    }

    // Returns a nested layout.
    template <typename Member, size_t Offset>
    Reader<Member> at(Field<Layout, Member, Offset> field) const {
        static_assert(Offset % 32 == 0);
        return Reader<Member>{addr_of(field)};
    }
    template <typename Member, size_t Offset>
    const u8* addr_of(Field<Layout, Member, Offset>) const {
        static_assert(Offset % 8 == 0);
        return reinterpret_cast<const u8*>(dwords_) + Offset / 8;
    }

private:
    const Be32* dwords_;
};

// It is not inlined, so that a `set` stays small.
[[gnu::cold, gnu::noinline]] inline Error refuse_value(const char* field, u64 value) {
    return REFUSE(Error::invalid, "%s cannot hold %#llx", field, value);
}

// A value that does not fit its field is never cut short. It sets `status`, and from then on
// nothing is written. So a command is filled in without checks, and checked once as it runs.
template <typename Layout> class Writer {
public:
    Writer(void* memory, Result<>& status) : memory_{static_cast<u8*>(memory)}, status_{status} {}

    template <typename Member, size_t Offset>
    void set(Field<Layout, Member, Offset> field, u64 value) const {
        using At = BitRange<Offset, sizeof(Member)>;
        if (status_ && value > field.max)
            status_ = refuse_value(field.name, value);
        if (!status_)
            return;
        Be32* dword = reinterpret_cast<Be32*>(memory_) + At::dword;
        if constexpr (sizeof(Member) == 64)
            *dword++ = static_cast<u32>(value >> 32);
        *dword = (*dword & ~At::mask) | static_cast<u32>(value) << At::shift;
    }

    // Returns a nested layout.
    template <typename Member, size_t Offset>
    Writer<Member> at(Field<Layout, Member, Offset> field) const {
        return as<Member>(field);
    }
    // Returns what a union or a flexible array holds.
    template <typename Inner, typename Member, size_t Offset>
    Writer<Inner> as(Field<Layout, Member, Offset>, size_t index = 0) const {
        static_assert(Offset % 32 == 0);
        return {status_ ? memory_ + Offset / 8 + index * bytes_of<Inner> : nullptr, status_};
    }
    template <typename Member, size_t Offset>
    void copy(Field<Layout, Member, Offset>, const void* from, size_t size) const {
        if (status_)
            __builtin_memcpy(memory_ + Offset / 8, from, size);
    }

    // Fills the flexible array of physical addresses that ends a command, with what `next` gives.
    template <typename Pas, typename Next> void set_pas(Pas pas, u64 count, Next next) const {
        struct Address {
            u8 bits[64];
        };
        for (u64 index = 0; index < count; ++index)
            as<Address>(pas, index).set(Field<Address, Address, 0>{}, next(index));
    }

private:
    u8* memory_;
    Result<>& status_;
};

} // namespace planar::mlx5
