// SPDX-License-Identifier: GPL-2.0
#include "lost_children.hpp"

namespace planar {

DeviceName DeviceName::of(const char* name) {
    DeviceName copy{};
    __builtin_memcpy(copy.text, name, at_most(__builtin_strlen(name), sizeof(copy.text) - 1));
    return copy;
}

Result<> LostChildren::start() {
    only_ = TRY(make_box<LostChildren>()).release();
    return {};
}

void LostChildren::stop() { destroy(only_); }

Result<> LostChildren::remember(u64 node_guid, const DeviceName& name) {
    auto entry = TRY(make_box<Entry>(node_guid, name));
    auto first = only_->first_.lock();
    entry->next = std::move(*first);
    *first = std::move(entry);
    return {};
}

DeviceName LostChildren::take(u64 node_guid) {
    auto first = only_->first_.lock();
    for (Box<Entry>* link = &*first; *link; link = &(*link)->next) {
        if ((*link)->node_guid == node_guid) {
            const Box<Entry> found = std::move(*link);
            *link = std::move(found->next);
            return found->name;
        }
    }
    return {};
}

} // namespace planar
