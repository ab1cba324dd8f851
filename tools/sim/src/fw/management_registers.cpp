// SPDX-License-Identifier: GPL-2.0
#include "fw/management_registers.h"

#include "base/ifc.h"

namespace sim {
namespace {

// The kernel has these numbers in driver.h and fw.c.
constexpr u16 mcqs_id = 0x9060, mcqi_id = 0x9061, mcam_id = 0x907f, dtor_id = 0xc00e;
constexpr u8 boot_image = 1, version_info = 1;

Bytes mcam() {
    Bytes data(IFC_BYTES(mcam_reg));
    set(data, IFC(mcam_reg, mng_access_reg_cap_mask.access_regs.mcqs), 1);
    set(data, IFC(mcam_reg, mng_access_reg_cap_mask.access_regs.mcqi), 1);
    return data;
}

// The boot image is the only component, and no update of it is pending.
Bytes mcqs() {
    Bytes data(IFC_BYTES(mcqs_reg));
    set(data, IFC(mcqs_reg, last_index_flag), 1);
    set(data, IFC(mcqs_reg, identifier), boot_image);
    return data;
}

Bytes mcqi(FirmwareRevision fw_rev) {
    Bytes data(IFC_BYTES(mcqi_reg) + IFC_BYTES(mcqi_version));
    set(data, IFC(mcqi_reg, info_type), version_info);
    set(data, IFC(mcqi_reg, info_size), IFC_BYTES(mcqi_version));
    set(data, IFC(mcqi_reg, data_size), IFC_BYTES(mcqi_version));
    set(Span{data}.subspan(IFC_BYTES(mcqi_reg)), IFC(mcqi_version, version),
        u32{fw_rev.major} << 24 | u32{fw_rev.minor} << 16 | fw_rev.subminor);
    return data;
}

// These are mlx5_core's own defaults, in milliseconds, since no real adapter's are known.
Bytes dtor() {
#define TIMEOUT(member) IFC(dtor_reg, member.to_value)
    constexpr Override timeouts[] = {{TIMEOUT(pcie_toggle_to), 2'000},
                                     {TIMEOUT(health_poll_to), 2'000},
                                     {TIMEOUT(flush_on_err_to), 2'000},
                                     {TIMEOUT(tear_down_to), 3'000},
                                     {TIMEOUT(reclaim_pages_to), 5'000}};
    Bytes data(IFC_BYTES(dtor_reg));
    for (const auto& [field, value] : timeouts)
        set(data, field, value);
    return data;
}

} // namespace

std::map<u16, Bytes> management_registers(const AdapterSpec& spec) {
    return {{mcam_id, mcam()}, {mcqs_id, mcqs()}, {mcqi_id, mcqi(spec.fw_rev)}, {dtor_id, dtor()}};
}

} // namespace sim
