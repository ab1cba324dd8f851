// SPDX-License-Identifier: GPL-2.0
#include "fake_provider.hpp"

namespace planar::test {

Result<Plugged> plug(PortFacts facts) {
    Plugged plugged{.fake = TRY(make_box<FakeProvider>(facts))};
    if (facts.is_ethernet() &&
        facts.protocols & iwarp) // ib_core takes no such port without a netdev
        plugged->uplink = Netdev{test_netdev_create()};
    plugged.registration = TRY(plugged->plug());
    return plugged;
}

Result<Plugged> plug_with_smi() {
    Plugged plugged = TRY(plug(four_planes));
    TRY(from_errno(test_add_smi(parent, smi)));
    return plugged;
}

Mad request(MadClass management_class, MadMethod method, u16 attribute) {
    return {.header = {.base_version = 1,
                       .management_class = management_class,
                       .class_version = 1,
                       .method = method,
                       .transaction = {0x01020304, 0x05060708},
                       .attribute = attribute}};
}

} // namespace planar::test

// Destroying never fails.
int fake_verb_runs(planar_provider* provider, int objects_made) {
    auto& fake = *static_cast<planar::test::FakeProvider*>(provider);
    const int status = objects_made < 0 ? 0 : to_errno(fake.step());
    fake.live_objects += status == 0 ? objects_made : 0;
    return status;
}
