// SPDX-License-Identifier: GPL-2.0
#include "quarantine.hpp"

namespace planar::mlx5 {
namespace {

u64 pages_of(const Quarantine::Memory& memory) {
    u64 pages = memory.buffer ? memory.buffer->page_count : 0;
    for (const PinnedMemory& pinned : memory.pinned)
        pages += pinned ? pinned->host_pages : 0;
    return pages;
}

void abandon(Quarantine::Memory& memory) {
    memory.buffer.abandon();
    memory.record.abandon();
    for (PinnedMemory& pinned : memory.pinned)
        pinned.abandon();
}

} // namespace

Quarantine::Quarantine(mlx5_core_dev* function, const device* log)
    : function_{function}, log_{log} {
    auto list = list_.lock();
    list->first = static_cast<Entry*>(pmlx_quarantine_resume(function));
    u64 freed = 0;
    for (Entry** link = &list->first; *link;) {
        if ((*link)->starts < pmlx_count_starts(function)) {
            freed += pages_of((*link)->memory);
            destroy(std::exchange(*link, (*link)->next));
        } else {
            link = &(*link)->next;
        }
    }
    if (freed != 0)
        planar_warn(log_, "the function was reset, so %llu pages leave quarantine", freed);
}

Quarantine::~Quarantine() {
    Entry* first = list_.lock()->first;
    while (first && pmlx_is_down(function_))
        destroy(std::exchange(first, first->next));
    if (first && pmlx_quarantine_keep(function_, first) != 0)
        give_up(first, log_, false);
}

void Quarantine::add(Memory memory) {
    const u64 added = pages_of(memory);
    if (added == 0)
        return;
    auto entry = make_box<Entry>();
    if (!entry) {
        abandon(memory);
        planar_warn(log_, "%llu pages that firmware may still use are lost", added);
        return;
    }
    (*entry)->memory = std::move(memory);
    (*entry)->starts = pmlx_count_starts(function_);
    {
        auto list = list_.lock();
        (*entry)->next = list->first;
        list->first = entry->release();
    }
    planar_warn(log_, "%llu pages go into quarantine until the function is reset; %llu are there",
                added, pages());
}

u64 Quarantine::pages() {
    auto list = list_.lock();
    u64 pages = 0;
    for (const Entry* entry = list->first; entry; entry = entry->next)
        pages += pages_of(entry->memory);
    return pages;
}

void Quarantine::give_up(pmlx_quarantined* list, const device* log, bool is_reset) {
    u64 lost = 0;
    for (auto* entry = static_cast<Entry*>(list); entry;) {
        for (PinnedMemory& pinned : entry->memory.pinned)
            if (is_reset)
                pinned = {};
        lost += pages_of(entry->memory);
        abandon(entry->memory);
        destroy(std::exchange(entry, entry->next));
    }
    if (lost != 0)
        planar_warn(log, "%llu pages in quarantine are lost", lost);
}

} // namespace planar::mlx5
