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
    NumberPool(u32 first, u32 end) : fresh_{first}, end_{end} {}

    u32 lowest_free() const {
        if (returned_.empty() && fresh_ == end_)
            throw Refusal{Status::limit_exceeded};
        return returned_.empty() ? fresh_ : *returned_.begin();
    }
    void take(u32 number) { fresh_ += returned_.erase(number) == 0; }
    void give_back(u32 number) { returned_.insert(number); }

private:
    u32 fresh_; // no number from this one on was ever taken
    u32 end_;
    std::set<u32> returned_;
};

// Firmware objects of one kind, by number. An object that refers to another holds its pointer,
// which is what keeps that one from being destroyed.
template <typename T> class ObjectTable {
public:
    // Tables that share a pool never have the same number at once.
    ObjectTable(const char* kind, std::shared_ptr<NumberPool> numbers)
        : kind_{kind}, numbers_{std::move(numbers)} {}
    ObjectTable(const char* kind, u32 first, u32 end)
        : ObjectTable{kind, std::make_shared<NumberPool>(first, end)} {}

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
    const char* kind_;
    std::shared_ptr<NumberPool> numbers_;
    std::map<u32, std::shared_ptr<T>> objects_;
};

} // namespace sim
