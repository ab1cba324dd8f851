// SPDX-License-Identifier: GPL-2.0
#include "memberships.hpp"

namespace planar::mlx5 {
namespace {

// Both commands have one layout.
Result<> tell_firmware(const Firmware& firmware, u32 qp_number, const Gid& gid, bool is_member) {
    SharedLayout<LAYOUT(attach_to_mcg_in)> command{is_member ? MLX5_CMD_OP_ATTACH_TO_MCG
                                                             : MLX5_CMD_OP_DETACH_FROM_MCG};
    command.in().set(IFC(attach_to_mcg_in, qpn), qp_number);
    command.in().copy(IFC(attach_to_mcg_in, multicast_gid), &gid, sizeof(gid));
    return is_member ? command.run(firmware) : command.give_back(firmware, qp_number);
}

} // namespace

Box<Memberships::Group>& Memberships::place_of(Box<Group>& first, const Gid& gid) {
    Box<Group>* place = &first;
    while (*place && __builtin_memcmp(&(*place)->gid, &gid, sizeof(gid)) != 0)
        place = &(*place)->next;
    return *place;
}

void Memberships::drop(Box<Group>& place) {
    const Box<Group> dropped = std::move(place);
    place = std::move(dropped->next);
}

Result<> Memberships::join(const Firmware& firmware, u32 qp_number, const Gid& gid) {
    auto first = first_.lock();
    Box<Group>& place = place_of(*first, gid);
    if (!place) {
        auto group = TRY(make_box<Group>(gid));
        TRY(tell_firmware(firmware, qp_number, gid, true));
        place = std::move(group);
    }
    ++place->joins;
    return {};
}

Result<> Memberships::leave(const Firmware& firmware, u32 qp_number, const Gid& gid) {
    auto first = first_.lock();
    Box<Group>& place = place_of(*first, gid);
    if (!place || place->joins == 0)
        return Error::invalid;
    if (--place->joins == 0 && tell_firmware(firmware, qp_number, gid, false))
        drop(place);
    return {};
}

void Memberships::leave_all(const Firmware& firmware, u32 qp_number) {
    for (auto first = first_.lock(); *first; drop(*first))
        static_cast<void>(tell_firmware(firmware, qp_number, (*first)->gid, false));
}

} // namespace planar::mlx5
