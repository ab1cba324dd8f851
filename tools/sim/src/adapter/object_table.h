/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/rules.h"

#include <map>
#include <memory>

namespace sim {

// Firmware objects of one kind, by number. An object that refers to another holds its pointer,
// which is what keeps that one from being destroyed.
template <typename T> class ObjectTable {
public:
    ObjectTable(const char* kind, u32 first, u32 limit)
        : kind_{kind}, first_{first}, limit_{limit}, next_{first} {}

    // Numbers go round before they repeat, so that a stale one is noticed.
    template <typename... Args> u32 create(Args&&... args) {
        if (objects_.size() >= limit_ - first_)
            throw Refusal{Status::limit_exceeded};
        while (objects_.contains(next_))
            advance();
        const u32 number = next_;
        objects_.emplace(number, std::make_shared<T>(number, std::forward<Args>(args)...));
        advance();
        return number;
    }

    const std::shared_ptr<T>& at(u64 number) const {
        const auto found = objects_.find(number);
        require(found != objects_.end(), rule::unknown_object, "there is no {} {:#x}", kind_,
                number);
        return found->second;
    }

    T* find(u64 number) const {
        const auto found = objects_.find(number);
        return found == objects_.end() ? nullptr : found->second.get();
    }

    void destroy(u64 number) {
        require(at(number).use_count() == 1, rule::object_in_use, "{} {:#x} is still in use", kind_,
                number);
        objects_.erase(number);
    }

    const char* kind() const { return kind_; }
    std::size_t size() const { return objects_.size(); }
    auto begin() const { return objects_.begin(); }
    auto end() const { return objects_.end(); }

private:
    void advance() { next_ = next_ + 1 < limit_ ? next_ + 1 : first_; }

    const char* kind_;
    u32 first_;
    u32 limit_;
    u32 next_;
    std::map<u32, std::shared_ptr<T>> objects_;
};

} // namespace sim
