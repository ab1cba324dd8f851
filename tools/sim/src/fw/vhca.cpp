// SPDX-License-Identifier: GPL-2.0
#include "fw/vhca.h"

#include "fw/capabilities.h"
#include "fw/management_registers.h"

namespace sim {

void Vhca::reset() {
    phase = Phase::disabled;
    issi = 0;
    pages.clear();
    capabilities = initial_capabilities(spec, &CapturedPage::current);
    maximum_capabilities = initial_capabilities(spec, &CapturedPage::maximum);
    constexpr Field roce = IFC(cmd_hca_cap, roce);
    set(capabilities.at(cap_general), roce,
        spec.starts_with_roce && get(maximum_capabilities.at(cap_general), roce));
    set(capabilities.at(cap_general), IFC(cmd_hca_cap, uar_4k), 0);
    set(capabilities.at(cap_odp), IFC(odp_cap, mem_page_fault), 0);
    overridden_registers = spec.registers;
    overridden_registers.merge(management_registers(spec));
}

u64 Vhca::within(u64 value, Field maximum, std::string_view what) const {
    require(value <= capability(maximum), rule::bad_field, "{} is {}, above the adapter's {}", what,
            value, capability(maximum));
    return value;
}

bool Vhca::is_multi_plane() const {
    return spec.planes > 0 && capability(IFC(cmd_hca_cap, ib_virt)) &&
           get(capabilities.at(cap_general_2), IFC(cmd_hca_cap_2, multiplane));
}

bool Vhca::has_page_faults() const {
    return get(capabilities.at(cap_odp), IFC(odp_cap, mem_page_fault));
}

bool Vhca::allows_smps() const {
    return std::ranges::none_of(spec.vport, [](const Override& given) {
        return given.field.offset == IFC(hca_vport_context, has_smi).offset && given.value == 0;
    });
}

void Vhca::blame(bool is_kernel, const Violation& violation) const {
    if (is_kernel || !violation.rule.modelled)
        observer.violation(violation);
}

Bytes Vhca::atomic_bytes(u64 value) const {
    Bytes bytes(sizeof(value));
    set(bytes, {0, 64}, value);
    if (get(capabilities.at(cap_atomic), IFC(atomic_caps, atomic_req_8B_endianness_mode)))
        std::ranges::reverse(bytes);
    return bytes;
}

u64 Vhca::atomic_value(View bytes) const { return get(atomic_bytes(get(bytes, {0, 64})), {0, 64}); }

} // namespace sim
