// SPDX-License-Identifier: GPL-2.0
// Messages from QEMU. The function checks that it is only ever reached inside its BAR.
#include "base/rules.h"
#include "vfio/protocol.h"

#include <fuzzer/FuzzedDataProvider.h>
#include <sys/mman.h>

using namespace sim;

namespace {

struct Function final : PciFunction {
    explicit Function(Bus& memory) : bus{memory} {}

    PciIdentity identity() const override { return {}; }
    void reset() override {}
    void set_power(bool /*is_on*/) override {}
    void read_bar(u64 offset, Span data) override { check(offset, data.size()); }
    // Whatever the bus hands out must be there to write to.
    void write_bar(u64 offset, View data) override {
        check(offset, data.size());
        try {
            copy(bus.dma(offset, data.size(), Dma::write), data);
        } catch (const Violation&) {
            bus.interrupt(offset % vectors);
        }
    }
    static void check(u64 offset, u64 size) {
        if (offset >= bar_size || size > bar_size - offset)
            std::abort();
    }

    Bus& bus;
};

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, std::size_t size) {
    FuzzedDataProvider input{data, size};
    GuestBus bus;
    Function function{bus};
    VfioProtocol protocol{function, bus};
    while (input.remaining_bytes() > 0) {
        const VfioHeader header{.command = input.ConsumeIntegralInRange<u16>(0, 15)};
        std::vector<Descriptor> files;
        if (input.ConsumeBool()) {
            files.emplace_back(::memfd_create("guest", 0));
            checked(::ftruncate(files[0].get(), 0x2000), "ftruncate");
        }
        const Bytes body = input.ConsumeBytes<u8>(input.ConsumeIntegralInRange(0, 64));
        if (protocol.handle(header, body, files).size() < sizeof(header))
            std::abort();
    }
    return 0;
}
