// SPDX-License-Identifier: GPL-2.0
#include "support.h"
#include "vfio/protocol.h"

#include <cstring>
#include <sys/mman.h>

namespace sim::test {
namespace {

constexpr u16 dma_map = 2, dma_unmap = 3, region_read = 9, region_write = 10;
constexpr u64 config_region = 7;

struct Vfio : testing::Test, PciFunction {
    PciIdentity identity() const override { return {0x1023}; }
    void read_bar(u64, Span) override {}
    void write_bar(u64 offset, View data) override { ASSERT_LE(offset + data.size(), bar_size); }
    void reset() override {}

    // The body is little-endian words. Returns the error number.
    u32 ask(u16 command, const std::vector<u64>& words, std::span<Descriptor> files = {}) {
        const View body{reinterpret_cast<const u8*>(words.data()), 8 * words.size()};
        reply = protocol.handle({.command = command}, body, files);
        VfioHeader header{};
        std::memcpy(&header, reply.data(), sizeof(header));
        EXPECT_EQ(header.size, reply.size());
        return header.error;
    }

    GuestBus bus;
    VfioProtocol protocol{*this, bus};
    Bytes reply;
};

} // namespace

TEST_F(Vfio, IdentityIsAConnectX8AndCannotBeWritten) {
    EXPECT_EQ(ask(region_write, {0, config_region | 4ULL << 32, 0}), 0);
    EXPECT_EQ(ask(region_read, {0, config_region | 4ULL << 32}), 0);
    EXPECT_EQ(hex(View{reply}.last(4)), "b3152310");
}

TEST_F(Vfio, OnlyMappedMemoryCanBeReached) {
    std::array file{Descriptor{::memfd_create("guest", 0)}};
    ASSERT_EQ(::ftruncate(file[0].get(), 0x2000), 0);
    EXPECT_EQ(ask(dma_map, {0, 0, 0x10000, 0x3000}, file), EINVAL);
    EXPECT_EQ(ask(dma_map, {0, 0, 0x10000, 0x2000}, file), 0);
    EXPECT_EQ(bus.dma(0x11ff8, 8).size(), 8);
    for (const u64 address : {0xfffcULL, 0x11ffcULL, ~0ULL})
        EXPECT_THROW(bus.dma(address, 8), Violation);
    EXPECT_EQ(ask(dma_unmap, {0, 0x10000, 0x2000}), 0);
    EXPECT_THROW(bus.dma(0x10000, 8), Violation);
}

TEST_F(Vfio, EveryMessageGetsAWellFormedReply) {
    std::mt19937_64 random{5};
    int refused = 0;
    for (int round = 0; round < 5000; ++round) {
        std::vector<u64> words(random() % 6);
        std::ranges::generate(words, [&] { return random() >> random() % 64; });
        refused += ask(random() % 16, words) != 0;
    }
    EXPECT_GT(refused, 1000);
}

} // namespace sim::test
