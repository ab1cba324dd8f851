// SPDX-License-Identifier: GPL-2.0
#include "quarantine.hpp"

namespace planar::mlx5 {
namespace {

u64 pages_of(const Quarantine::Memory& memory) {
    u64 pages = (memory.buf ? memory.buf->npages : 0) + (memory.descs ? memory.descs->npages : 0);
    for (const Umem& umem : memory.umems)
        pages += umem ? umem->num_pages : 0;
    return pages;
}

// Leaking is safer than freeing what hardware may write.
void leak(Quarantine::Memory& memory) {
    memory.buf.abandon();
    memory.db_record.abandon();
    memory.descs.abandon();
    for (Umem& umem : memory.umems)
        umem.abandon();
}

} // namespace

Quarantine::Quarantine(mlx5_core_dev* mdev, const device* log) : mdev_{mdev}, log_{log} {
    const Box<pmlx_quarantined> saved{pmlx_quarantine_restore(mdev)};
    if (!saved)
        return;
    u64 freed = 0;
    saved->entries.for_each([&](Entry& entry) {
        if (entry.init_hca_count < pmlx_init_hca_count(mdev))
            freed += pages_of(entry.memory);
        else
            entries_.lock()->push_back(saved->entries.erase(entry));
    });
    if (freed != 0)
        planar_warn(log_, "the function was reset, so %llu pages leave quarantine", freed);
}

// Dead firmware writes nothing more, so then the entries are simply freed with their list.
Quarantine::~Quarantine() {
    Entries entries = std::move(*entries_.lock());
    if (!entries.first() || pmlx_in_internal_error(mdev_))
        return;
    auto saved = make_box<pmlx_quarantined>(std::move(entries));
    if (!saved)
        give_up(entries, log_, false); // NOLINT(bugprone-use-after-move): nothing was made of it.
    else if (pmlx_quarantine_save(mdev_, saved->get()) != 0)
        give_up((*saved)->entries, log_, false);
    else
        saved->release();
}

void Quarantine::add(Memory memory) {
    const u64 added = pages_of(memory);
    if (added == 0)
        return;
    auto entry = make_box<Entry>();
    if (!entry) {
        leak(memory);
        planar_warn(log_, "%llu pages that firmware may still use are lost", added);
        return;
    }
    (*entry)->memory = std::move(memory);
    (*entry)->init_hca_count = pmlx_init_hca_count(mdev_);
    entries_.lock()->push_back(*std::move(entry));
    planar_warn(log_, "%llu pages go into quarantine until the function is reset; %llu are there",
                added, pages());
}

u64 Quarantine::pages() {
    u64 pages = 0;
    entries_.lock()->for_each([&](const Entry& entry) { pages += pages_of(entry.memory); });
    return pages;
}

void Quarantine::give_up(Entries& entries, const device* log, bool is_reset) {
    u64 lost = 0;
    entries.for_each([&](Entry& entry) {
        for (Umem& umem : entry.memory.umems)
            if (is_reset)
                umem = {};
        lost += pages_of(entry.memory);
        leak(entry.memory);
    });
    if (lost != 0)
        planar_warn(log, "%llu pages in quarantine are lost", lost);
}

} // namespace planar::mlx5
