// SPDX-License-Identifier: GPL-2.0
// A topology file is read and built, or refused. Anything else that is thrown is a crash.
#include "base/rules.h"
#include "base/text_file.h"
#include "config/assembly.h"

using namespace sim;

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    const Hardware hardware{.adapters = {{.node = {.ports = 2}, .planes = 2}}};
    try {
        const Topology topology = parse_topology(normalise_text({data, size}, "f"), "f");
        Fabric fabric;
        assemble(fabric, hardware, &topology);
    } catch (const BadInput&) {
        return 0;
    }
    return 0;
}
