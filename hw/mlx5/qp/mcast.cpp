// SPDX-License-Identifier: GPL-2.0
#include "mcast.hpp"

namespace planar::mlx5 {
namespace {

Result<> attach_to_mcg(const Firmware& fw, u32 qpn, const planar_gid& mgid) {
    COMMAND(attach_to_mcg, ATTACH_TO_MCG) command;
    command.in().set(IFC(attach_to_mcg_in, qpn), qpn);
    command.in().copy(IFC(attach_to_mcg_in, multicast_gid), &mgid, sizeof(mgid));
    return command.exec(fw);
}

Result<> detach_from_mcg(const Firmware& fw, u32 qpn, const planar_gid& mgid) {
    COMMAND(detach_from_mcg, DETACH_FROM_MCG) command;
    command.in().set(IFC(detach_from_mcg_in, qpn), qpn);
    command.in().copy(IFC(detach_from_mcg_in, multicast_gid), &mgid, sizeof(mgid));
    return command.exec_destroy(fw, qpn);
}

} // namespace

McastGroups::Group* McastGroups::find(const OwningList<Group>& groups, const planar_gid& mgid) {
    return groups.find([&](const Group& group) {
        return __builtin_memcmp(&group.mgid, &mgid, sizeof(mgid)) == 0;
    });
}

Result<> McastGroups::attach(const Firmware& fw, u32 qpn, const planar_gid& mgid) {
    auto groups = groups_.lock();
    Group* group = find(*groups, mgid);
    if (!group) {
        auto added = TRY(make_box<Group>(mgid));
        TRY(attach_to_mcg(fw, qpn, mgid));
        group = &groups->push_back(std::move(added));
    }
    ++group->attachments;
    return {};
}

Result<> McastGroups::detach(const Firmware& fw, u32 qpn, const planar_gid& mgid) {
    auto groups = groups_.lock();
    Group* group = find(*groups, mgid);
    if (!group || group->attachments == 0)
        return REFUSE(Error::invalid, "QP %#x is not attached to %pI6c", qpn, &mgid);
    if (--group->attachments == 0 && detach_from_mcg(fw, qpn, mgid))
        groups->erase(*group);
    return {};
}

void McastGroups::detach_all(const Firmware& fw, u32 qpn) {
    auto groups = groups_.lock();
    groups->for_each([&](Group& group) {
        static_cast<void>(detach_from_mcg(fw, qpn, group.mgid));
        groups->erase(group);
    });
}

} // namespace planar::mlx5
