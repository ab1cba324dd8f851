// SPDX-License-Identifier: GPL-2.0
#include "saved_sub_devices.hpp"

namespace planar {

DeviceName DeviceName::of(const char* name) {
    DeviceName copy{};
    __builtin_memcpy(copy.text, name, at_most(__builtin_strlen(name), sizeof(copy.text) - 1));
    return copy;
}

Result<> SavedSubDevices::init() {
    instance_ = TRY(make_box<SavedSubDevices>()).release();
    return {};
}

void SavedSubDevices::exit() { destroy(instance_); }

Result<> SavedSubDevices::save(u64 node_guid, const DeviceName& name) {
    auto entry = TRY(make_box<Entry>(node_guid, name));
    instance_->entries_.lock()->push_back(std::move(entry));
    return {};
}

DeviceName SavedSubDevices::take(u64 node_guid) {
    auto entries = instance_->entries_.lock();
    Entry* found = entries->find([&](const Entry& entry) { return entry.node_guid == node_guid; });
    return found ? entries->erase(*found)->name : DeviceName{};
}

} // namespace planar
