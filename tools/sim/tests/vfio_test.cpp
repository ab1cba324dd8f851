// SPDX-License-Identifier: GPL-2.0
#include "pci/vpd.h"
#include "support.h"
#include "vfio/protocol.h"

#include <cstring>
#include <linux/vfio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

namespace sim::test {
namespace {

constexpr u16 version = 1, dma_map = 2, dma_unmap = 3, set_irqs = 8, region_read = 9,
              region_write = 10;
constexpr u64 config_region = 7;
constexpr u64 readable = 1, writable = 2;

struct Vfio : testing::Test, PciFunction {
    PciIdentity identity() const override {
        return {.device = 0x1023, .pcie_generation = 6, .vpd = encode_vpd("card", "12", "3")};
    }
    void read_bar(u64, Span) override {}
    void write_bar(u64 offset, View data) override { ASSERT_LE(offset + data.size(), bar_size); }
    void reset() override { ++resets; }
    void set_power(bool /*is_on*/) override {}

    // The body is little-endian words. Returns the error number.
    u32 ask(u16 command, const std::vector<u64>& words, std::span<Descriptor> files = {}) {
        return send(command, {reinterpret_cast<const u8*>(words.data()), 8 * words.size()}, files);
    }

    u32 send(u16 command, View body, std::span<Descriptor> files = {}) {
        reply = protocol.handle({.command = command}, body, files);
        VfioHeader header{};
        std::memcpy(&header, reply.data(), sizeof(header));
        EXPECT_EQ(header.size, reply.size());
        return header.error;
    }

    u32 map(u64 address, u64 size, u64 flags = readable | writable) {
        std::array file{Descriptor{::memfd_create("guest", 0)}};
        EXPECT_EQ(::ftruncate(file[0].get(), 0x4000), 0);
        return ask(dma_map, {flags << 32, 0, address, size}, file);
    }

    void write_config(u64 offset, u32 value, u64 size = 4) {
        EXPECT_EQ(ask(region_write, {offset, config_region | size << 32, value}), 0);
    }

    u32 read_config(u64 offset) {
        u32 value = 0;
        EXPECT_EQ(ask(region_read, {offset, config_region | 4ULL << 32}), 0);
        std::memcpy(&value, View{reply}.last(4).data(), 4);
        return value;
    }

    bool reaches(u64 address, Dma use = Dma::both) {
        try {
            return bus.dma(address, 8, use).size() == 8;
        } catch (const Violation&) {
            return false;
        }
    }

    // Returns the reply's JSON, or else the error number.
    std::string propose(const std::string& text) {
        const u32 error = send(version, bytes_of(std::string(4, '\0') + text + '\0'));
        return error ? std::to_string(error) : std::string(reply.begin() + 20, reply.end() - 1);
    }

    GuestBus bus;
    VfioProtocol protocol{*this, bus};
    Bytes reply;
    int resets = 0;
};

struct Interrupts : Vfio {
    static constexpr u64 none = VFIO_IRQ_SET_DATA_NONE, some = VFIO_IRQ_SET_DATA_BOOL,
                         files = VFIO_IRQ_SET_DATA_EVENTFD, trigger = VFIO_IRQ_SET_ACTION_TRIGGER;

    Interrupts() {
        std::array<Descriptor, 3> sent;
        for (std::size_t i = 0; i < sent.size(); ++i) {
            events[i] = Descriptor{::eventfd(0, EFD_NONBLOCK)};
            sent[i] = Descriptor{::dup(events[i].get())};
        }
        EXPECT_EQ(set(files | trigger, 0, 3, 0, sent), 0);
    }

    u32 set(u64 flags, u64 start, u64 count, u64 chosen = 0, std::span<Descriptor> sent = {}) {
        return ask(set_irqs,
                   {flags << 32, start << 32 | VFIO_PCI_MSIX_IRQ_INDEX, chosen << 32 | count},
                   sent);
    }

    // A digit for each vector.
    std::string raised() {
        std::string digits;
        for (eventfd_t count = 0; const Descriptor& event : events)
            digits += ::eventfd_read(event.get(), &count) == 0 ? '1' : '0';
        return digits;
    }

    std::array<Descriptor, 3> events;
};

} // namespace

TEST_F(Vfio, IdentityIsAConnectX8AndCannotBeWritten) {
    EXPECT_EQ(ask(region_write, {0, config_region | 4ULL << 32, 0}), 0);
    EXPECT_EQ(ask(region_read, {0, config_region | 4ULL << 32}), 0);
    EXPECT_EQ(hex(View{reply}.last(4)), "b3152310");
}

TEST_F(Vfio, CapabilitiesLieWhereAConnectX8HasThem) {
    std::string chain;
    for (u32 at = read_config(0x34); at != 0; at = read_config(at) >> 8 & 0xff)
        chain += std::format("{:x}:{:x} ", at, read_config(at) & 0xff);
    EXPECT_EQ(chain, "4c:1 54:3 5c:9 74:10 b0:11 ");
    EXPECT_EQ(read_config(0x84) >> 16, 0x106) << "x16 at 64 GT/s";
    write_config(0x10, ~0U);
    EXPECT_EQ(read_config(0x10), 0xfe00000c) << "32 MiB";
}

TEST_F(Vfio, VpdIsReadFourBytesAtATime) {
    std::string vpd;
    for (u32 address = 0; address < 24; address += 4) {
        write_config(0x56, address, 2);
        EXPECT_EQ(read_config(0x54) >> 16, 0x8000 | address);
        read_config(0x58);
        vpd += hex(View{reply}.last(4));
    }
    EXPECT_EQ(vpd, "820400"
                   "63617264"
                   "900d00"
                   "504e023132"
                   "534e0133"
                   "525601c2"
                   "78");
}

TEST_F(Vfio, GatewayHasSemaphoresAndALockedCrSpace) {
    constexpr u64 control = 0x60, counter = 0x64, lock = 0x68, address = 0x6c, data = 0x70;
    const auto transfer = [&](u32 space, u32 request, u32 value = 0) {
        write_config(control, space);
        write_config(data, value);
        write_config(address, request);
        EXPECT_EQ(read_config(address), request ^ 1U << 31);
        return read_config(data);
    };
    const u32 ticket = read_config(counter);
    write_config(lock, ticket);
    write_config(lock, read_config(counter));
    EXPECT_EQ(read_config(lock), ticket);
    EXPECT_EQ(transfer(2, 0xf0014), 0xbad0cafe);
    EXPECT_EQ(read_config(control) >> 29, 1);
    transfer(0xa, 0x80000020, 5);
    transfer(0xa, 0x80000020, 6);
    EXPECT_EQ(transfer(0xa, 0x20), 5);
    write_config(control, 7);
    EXPECT_EQ(read_config(control) >> 29, 0) << "there is no space to dump";
}

TEST_F(Vfio, FunctionLevelResetReachesTheFunctionOnce) {
    write_config(0x04, 6, 2);
    write_config(0x7c, 0x8000, 2);
    EXPECT_EQ(read_config(0x04) & 0xffff, 0);
    write_config(0x04, 6, 2);
    EXPECT_EQ(resets, 1);
}

TEST_F(Vfio, OnlyMappedMemoryCanBeReached) {
    EXPECT_EQ(map(0x10000, 0x5000), EINVAL);
    EXPECT_EQ(map(0x10000, 0x2000), 0);
    EXPECT_TRUE(reaches(0x11ff8));
    for (const u64 address : {0xfffcULL, 0x11ffcULL, ~0ULL})
        EXPECT_FALSE(reaches(address));
    EXPECT_EQ(ask(dma_unmap, {0, 0x10000, 0x2000}), 0);
    EXPECT_FALSE(reaches(0x10000));
}

TEST_F(Vfio, MappingsCannotOverlap) {
    ASSERT_EQ(map(0x10000, 0x2000), 0);
    EXPECT_EQ(map(0x10000, 0x2000), EEXIST);
    EXPECT_EQ(map(0x11000, 0x2000), EEXIST);
    EXPECT_EQ(map(0xf000, 0x2000), EEXIST);
    EXPECT_EQ(map(0xf000, 0x4000), EEXIST);
    EXPECT_EQ(map(0xf000, 0x1000), 0);
    EXPECT_EQ(map(0x12000, 0x1000), 0);
}

TEST_F(Vfio, PagesBehindAnIommuAreReachedInPiecesThatHaveTheirOwnRights) {
    const Descriptor memory{::memfd_create("guest", 0)};
    ASSERT_EQ(::pwrite(memory.get(), "ab", 2, 0x2fff), 2);
    ASSERT_EQ(::ftruncate(memory.get(), 0x4000), 0);
    // These are more than Linux lets one process have as mappings of its own.
    for (u64 page = 0; page < 70'000; ++page)
        ASSERT_EQ(bus.map(memory, (3 - page % 4) << 12, page << 12, 0x1000,
                          page == 2 ? Dma::read : Dma::both),
                  0);
    std::vector<Bytes> pieces;
    const auto reach = [&](Dma use) {
        bus.dma_pieces(0x1fff, 3, use, [&](View piece) { pieces.push_back(owned(piece)); });
    };
    reach(Dma::read);
    EXPECT_EQ(pieces, (std::vector<Bytes>{{'a'}, {0, 0}}));
    EXPECT_THROW(reach(Dma::write), Violation);
    ASSERT_EQ(bus.unmap(0x2000, 0x1000), 0);
    EXPECT_THROW(reach(Dma::read), Violation);
}

TEST_F(Vfio, RegionWithoutAFileIsKnownButOutOfReach) {
    ASSERT_EQ(ask(dma_map, {readable << 32, 0, 0x10000, 0x1000}), 0);
    EXPECT_FALSE(reaches(0x10000, Dma::read));
    EXPECT_EQ(map(0x10000, 0x1000), EEXIST);
    EXPECT_EQ(ask(dma_unmap, {0, 0x10000, 0x1000}), 0);
}

TEST_F(Vfio, UnmapNamesWholeMappingsOrAll) {
    constexpr u64 all = u64{VFIO_DMA_UNMAP_FLAG_ALL} << 32;
    ASSERT_EQ(map(0x10000, 0x2000), 0);
    EXPECT_EQ(ask(dma_unmap, {0, 0x10000, 0x1000}), ENOENT);
    EXPECT_EQ(ask(dma_unmap, {0, 0x11000, 0x1000}), ENOENT);
    ASSERT_EQ(map(0x12000, 0x1000) | map(0x14000, 0x1000), 0);
    EXPECT_EQ(ask(dma_unmap, {0, 0x11000, 0x8000}), ENOENT);
    EXPECT_EQ(ask(dma_unmap, {0, 0x12000, 0x8000}), 0);
    EXPECT_FALSE(reaches(0x12000) || reaches(0x14000));
    EXPECT_EQ(ask(dma_unmap, {all, 0x10000, 0x2000}), EINVAL);
    EXPECT_TRUE(reaches(0x10000));
    EXPECT_EQ(ask(dma_unmap, {all, 0, 0}), 0);
    EXPECT_FALSE(reaches(0x10000));
}

TEST_F(Vfio, MappingAllowsOnlyItsDirections) {
    ASSERT_EQ(map(0x1000, 0x1000, readable), 0);
    ASSERT_EQ(map(0x2000, 0x1000, writable), 0);
    EXPECT_TRUE(reaches(0x1000, Dma::read) && reaches(0x2000, Dma::write));
    EXPECT_FALSE(reaches(0x1000, Dma::write) || reaches(0x1000, Dma::both));
    EXPECT_FALSE(reaches(0x2000, Dma::read) || reaches(0x2000, Dma::both));
    EXPECT_EQ(map(0x3000, 0x1000, 0), EINVAL);
    EXPECT_EQ(map(0x3000, 0x1000, 4 | readable), EINVAL);
}

TEST_F(Vfio, CapabilitiesAreThoseThatBothSidesHave) {
    EXPECT_EQ(ask(version, {}), EINVAL);
    EXPECT_EQ(send(version, Bytes(4)), 0);
    EXPECT_EQ(propose("{}"), R"({"capabilities":{}})");
    EXPECT_EQ(propose(R"({"capabilities":{"max_msg_fds":99,"write_multiple":true}})"),
              R"({"capabilities":{"max_msg_fds":16}})");
    for (const char* text :
         {"{", "[]", R"({"capabilities":1})", R"({"capabilities":{"max_msg_fds":"a"}})"})
        EXPECT_EQ(propose(text), std::to_string(EINVAL)) << text;
    EXPECT_EQ(propose(R"({"capabilities":{"max_data_xfer_size":8}})"),
              R"({"capabilities":{"max_data_xfer_size":8}})");
    EXPECT_EQ(ask(region_read, {0, config_region | 8ULL << 32}), 0);
    EXPECT_EQ(ask(region_read, {0, config_region | 9ULL << 32}), EINVAL);
}

TEST_F(Interrupts, TriggerWithoutFilesRaisesThem) {
    EXPECT_EQ(set(none | trigger, 1, 2), 0);
    EXPECT_EQ(raised(), "011");
    EXPECT_EQ(set(some | trigger, 0, 3, 0x010001), 0);
    EXPECT_EQ(raised(), "101");
}

TEST_F(Interrupts, OneOrAllCanBeDisabled) {
    EXPECT_EQ(set(files | trigger, 1, 1), 0);
    EXPECT_EQ(set(none | trigger, 0, 3), 0);
    EXPECT_EQ(raised(), "101");
    EXPECT_EQ(set(none | trigger, 0, 0), 0);
    EXPECT_EQ(set(none | trigger, 0, 3), 0);
    EXPECT_EQ(raised(), "000");
}

TEST_F(Interrupts, RequestThatIsNotObeyedIsRefusedAndChangesNothing) {
    std::array one{Descriptor{::eventfd(0, 0)}};
    EXPECT_EQ(set(files | trigger, 0, 2, 0, one), EINVAL);
    EXPECT_EQ(set(none | files | trigger, 0, 1), EINVAL);
    EXPECT_EQ(set(none | trigger, 1, 0), EINVAL);
    EXPECT_EQ(set(none | trigger, 0, vectors + 1), EINVAL);
    EXPECT_EQ(set(some | trigger, 0, 5, 1), EINVAL);
    EXPECT_EQ(set(none | VFIO_IRQ_SET_ACTION_MASK, 0, 1), ENOTSUP);
    EXPECT_EQ(raised(), "000");
    EXPECT_EQ(set(none | trigger, 0, 3), 0);
    EXPECT_EQ(raised(), "111");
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
