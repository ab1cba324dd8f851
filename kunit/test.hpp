// SPDX-License-Identifier: GPL-2.0
// Writing cases. A failed REQUIRE returns: KUnit's own abort would skip destructors.
#pragma once

#include "bridge.h"

#include <planar/kernel.h>
#include <planar/result.hpp>

// The suite must be listed in shim/suites.c.
#define TEST(suite, name)                                                                          \
    static void name();                                                                            \
    [[gnu::used, gnu::no_reorder, gnu::section(PLANAR_CASE_SECTION), gnu::aligned(8)]]             \
    static constinit planar_case name##_case{#suite, #name, name};                                 \
    static void name()

#define EXPECT(...)                                                                                \
    ::planar::test::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define EXPECT_EQ(actual, expected)                                                                \
    ::planar::test::check_equal(static_cast<long long>(actual), static_cast<long long>(expected),  \
                                #actual, __FILE__, __LINE__)
#define EXPECT_ERROR(result, error) EXPECT_EQ(::planar::to_errno(result), -static_cast<int>(error))

#define REQUIRE(...)                                                                               \
    ({                                                                                             \
        if (!EXPECT(__VA_ARGS__))                                                                  \
            return;                                                                                \
    })
// The value of a Result that must not have failed.
#define MUST(...)                                                                                  \
    ({                                                                                             \
        auto&& outcome = (__VA_ARGS__);                                                            \
        if (!::planar::test::check_equal(::planar::to_errno(outcome), 0, #__VA_ARGS__, __FILE__,   \
                                         __LINE__))                                                \
            return;                                                                                \
        *std::move(outcome);                                                                       \
    })

namespace planar::test {

inline bool check(bool holds, const char* text, const char* file, int line) {
    if (!holds)
        planar_test_fail(file, line, "Expected %s", text);
    return holds;
}

inline bool check_equal(long long actual, long long expected, const char* text, const char* file,
                        int line) {
    if (actual != expected)
        planar_test_fail(file, line, "Expected %s to be %lld (%#llx), but it is %lld (%#llx)", text,
                         expected, expected, actual, actual);
    return actual == expected;
}

// It waits for another thread, for ten seconds at most.
inline bool reaches(const u32& counter, u32 wanted) {
    for (u32 waits = 0; __atomic_load_n(&counter, __ATOMIC_ACQUIRE) < wanted; ++waits) {
        if (waits == 10'000)
            return false;
        planar_sleep_ms(1);
    }
    return true;
}

// Seeded, so that a failure repeats.
class Random {
public:
    explicit Random(u64 seed) : state_{seed * 2 + 1} {}

    u64 next() {
        state_ ^= state_ << 13;
        state_ ^= state_ >> 7;
        return state_ ^= state_ << 17;
    }
    u32 below(u32 limit) { return (next() >> 16) % limit; }

private:
    u64 state_;
};

} // namespace planar::test
