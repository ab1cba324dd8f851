/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/rules.h"

#include <map>
#include <memory>
#include <set>

namespace sim {

// The lowest free number comes first. A destroyed object's number thus returns at once, which is
// hardest on a driver that still has an event or a completion of the old object to deliver.
class NumberPool {
public:
    NumberPool(u32 first, u32 limit) : fresh_{first}, limit_{limit} {}

    u32 lowest_free() const {
        if (returned_.empty() && fresh_ == limit_)
            throw Refusal{Status::limit_exceeded};
        return returned_.empty() ? fresh_ : *returned_.begin();
    }
    void take(u32 number) { fresh_ += returned_.erase(number) == 0; }
    void give_back(u32 number) { returned_.insert(number); }

private:
    u32 fresh_; // none from here on was ever taken
    u32 limit_;
    std::set<u32> returned_;
};

// Firmware objects of one kind, by number. An object that refers to another holds its pointer,
// which is what keeps that one from being destroyed.
template <typename T> class ObjectTable {
public:
    ObjectTable(const char* kind, u32 first, u32 limit)
        : kind_{kind}, numbers_{std::make_shared<NumberPool>(first, limit)} {}
    // No number is in both tables at once.
    template <typename Other>
    ObjectTable(const char* kind, const ObjectTable<Other>& other)
        : kind_{kind}, numbers_{other.numbers_} {}

    template <typename... Args> u32 create(Args&&... args) {
        const u32 number = numbers_->lowest_free();
        objects_.emplace(number, std::make_shared<T>(number, std::forward<Args>(args)...));
        numbers_->take(number);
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
        numbers_->give_back(number);
    }

    const char* kind() const { return kind_; }
    std::size_t size() const { return objects_.size(); }
    auto begin() const { return objects_.begin(); }
    auto end() const { return objects_.end(); }

private:
    template <typename> friend class ObjectTable;

    const char* kind_;
    std::shared_ptr<NumberPool> numbers_;
    std::map<u32, std::shared_ptr<T>> objects_;
};

} // namespace sim
