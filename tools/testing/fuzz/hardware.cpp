// SPDX-License-Identifier: GPL-2.0
// A hardware file is read and built, or refused. Anything else that is thrown is a crash.
#include "config/assembly.h"
#include "fw/capabilities.h"
#include "support.h"

using namespace sim;

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    try {
        const Hardware hardware =
            parse_hardware(normalise_text({data, size}, "f"), "f", test::layouts());
        Fabric fabric;
        assemble(fabric, hardware, nullptr);
        for (const AdapterSpec& adapter : hardware.adapters)
            initial_capabilities(adapter);
    } catch (const BadInput&) {
        return 0;
    }
    return 0;
}
