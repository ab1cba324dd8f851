// SPDX-License-Identifier: GPL-2.0
// Intrusive lists, since list_head's macros are closed to C++. Adding and erasing cannot fail, and
// take constant time. The caller does the locking.
#pragma once

#include <planar/memory.hpp>

namespace planar {

template <typename T> struct ListLink {
    T* prev = nullptr;
    T* next = nullptr;
};

// T has a member `ListLink<T> link`.
template <typename T> class List {
public:
    List() = default;
    List(List&& other) noexcept
        : first_{std::exchange(other.first_, nullptr)}, last_{std::exchange(other.last_, nullptr)} {
    }

    T* first() const { return first_; }

    void push_back(T& item) {
        item.link = {last_, nullptr};
        (last_ ? last_->link.next : first_) = &item;
        last_ = &item;
    }
    void erase(T& item) {
        (item.link.prev ? item.link.prev->link.next : first_) = item.link.next;
        (item.link.next ? item.link.next->link.prev : last_) = item.link.prev;
    }

    template <typename Predicate> T* find(Predicate matches) const {
        T* item = first_;
        while (item && !matches(*item))
            item = item->link.next;
        return item;
    }
    // `visit` may erase the item that it is given.
    template <typename Visit> void for_each(Visit visit) const {
        for (T* item = first_; item;)
            visit(*std::exchange(item, item->link.next));
    }

private:
    T* first_ = nullptr;
    T* last_ = nullptr;
};

// A list that destroys what is left in it.
template <typename T> class OwningList : List<T> {
public:
    OwningList() = default;
    OwningList(OwningList&&) noexcept = default;
    ~OwningList() {
        for_each([](T& item) { destroy(&item); });
    }

    using List<T>::find;
    using List<T>::first;
    using List<T>::for_each;

    T& push_back(Box<T> item) {
        List<T>::push_back(*item);
        return *item.release();
    }
    Box<T> erase(T& item) {
        List<T>::erase(item);
        return Box<T>{&item};
    }
};

} // namespace planar
