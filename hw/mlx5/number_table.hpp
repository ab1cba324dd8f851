// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <planar/memory.hpp>

namespace planar::mlx5 {

// Finds objects by their firmware `number`. They carry their own `next`, so nothing can fail.
template <typename T, size_t Buckets> class NumberTable {
public:
    void insert(T& item) { item.next = std::exchange(buckets_[item.number % Buckets], &item); }

    void erase(T& item) {
        T** link = &buckets_[item.number % Buckets];
        while (*link && *link != &item)
            link = &(*link)->next;
        if (*link)
            *link = item.next;
    }

    T* find(u32 number) const {
        T* item = buckets_[number % Buckets];
        while (item && item->number != number)
            item = item->next;
        return item;
    }

    template <typename Use> void each(Use use) const {
        for (T* item : buckets_)
            for (; item; item = item->next)
                use(*item);
    }

private:
    T* buckets_[Buckets]{};
};

} // namespace planar::mlx5
