// SPDX-License-Identifier: GPL-2.0
// Typed access to the firmware's layouts. mlx5_ifc.h spends one byte on each bit, so offsetof and
// sizeof give a field's place. Using a field of another layout does not compile.
#pragma once

#include <planar/endian.hpp>
#include <planar/memory.hpp>

#include <mlx5_ifc.h>

#define LAYOUT(name) mlx5_ifc_##name##_bits
#define IFC(layout, member)                                                                        \
    ::planar::mlx5::Field<                                                                         \
        LAYOUT(layout), std::remove_reference_t<decltype(std::declval<LAYOUT(layout)>().member)>,  \
        offsetof(LAYOUT(layout), member)> {}

namespace planar::mlx5 {

template <typename Layout> inline constexpr size_t bytes_of = sizeof(Layout) / 8;

template <typename Layout, typename Member, size_t Offset> struct Field {
    static constexpr size_t offset = Offset;
    static constexpr size_t bits = sizeof(Member);
    static constexpr u64 max = bits >= 64 ? ~0ULL : (1ULL << bits % 64) - 1;
};

// Where a number lies among a layout's big-endian words.
template <size_t Offset, size_t Bits> struct Place {
    static_assert(Bits == 64 ? Offset % 32 == 0 : Bits > 0 && Offset % 32 + Bits <= 32,
                  "not a number");
    static constexpr size_t word = Offset / 32;
    static constexpr u32 shift = Bits == 64 ? 0 : 32 - Offset % 32 - Bits;
    static constexpr u32 mask =
        static_cast<u32>(Bits == 64 ? ~0ULL : ((1ULL << Bits % 64) - 1) << shift);
};

template <typename Layout> class Reader {
public:
    explicit Reader(const void* memory) : words_{static_cast<const Be32*>(memory)} {}

    // Returns the narrowest type that holds the field.
    template <typename Member, size_t Offset> auto get(Field<Layout, Member, Offset>) const {
        using At = Place<Offset, sizeof(Member)>;
        if constexpr (sizeof(Member) == 64) {
            return u64{words_[At::word]} << 32 | words_[At::word + 1];
        } else {
            using Value = std::conditional_t<sizeof(Member) <= 8, u8,
                                             std::conditional_t<sizeof(Member) <= 16, u16, u32>>;
            return static_cast<Value>((words_[At::word] & At::mask) >> At::shift);
        }
    }

    // A nested layout.
    template <typename Member, size_t Offset>
    Reader<Member> at(Field<Layout, Member, Offset> field) const {
        static_assert(Offset % 32 == 0);
        return Reader<Member>{raw(field)};
    }
    template <typename Member, size_t Offset> const u8* raw(Field<Layout, Member, Offset>) const {
        static_assert(Offset % 8 == 0);
        return reinterpret_cast<const u8*>(words_) + Offset / 8;
    }

private:
    const Be32* words_;
};

// A value that does not fit its field is never cut short: it sets `outcome`, and from then on
// nothing is written. So a command is filled in without checks, and checked once as it runs.
template <typename Layout> class Writer {
public:
    Writer(void* memory, Result<>& outcome)
        : memory_{static_cast<u8*>(memory)}, outcome_{outcome} {}

    template <typename Member, size_t Offset>
    void set(Field<Layout, Member, Offset> field, u64 value) const {
        using At = Place<Offset, sizeof(Member)>;
        if (outcome_ && value > field.max)
            outcome_ = Error::invalid;
        if (!outcome_)
            return;
        Be32* word = reinterpret_cast<Be32*>(memory_) + At::word;
        if constexpr (sizeof(Member) == 64)
            *word++ = static_cast<u32>(value >> 32);
        *word = (*word & ~At::mask) | static_cast<u32>(value) << At::shift;
    }

    template <typename Member, size_t Offset>
    Writer<Member> at(Field<Layout, Member, Offset> field) const {
        return as<Member>(field);
    }
    // What a union or an open array holds.
    template <typename Inner, typename Member, size_t Offset>
    Writer<Inner> as(Field<Layout, Member, Offset>, size_t index = 0) const {
        static_assert(Offset % 32 == 0);
        return {outcome_ ? memory_ + Offset / 8 + index * bytes_of<Inner> : nullptr, outcome_};
    }
    template <typename Member, size_t Offset>
    void copy(Field<Layout, Member, Offset>, const void* from, size_t size) const {
        if (outcome_)
            __builtin_memcpy(memory_ + Offset / 8, from, size);
    }

private:
    u8* memory_;
    Result<>& outcome_;
};

} // namespace planar::mlx5
