// SPDX-License-Identifier: GPL-2.0
// Owners of kernel memory. Making one may sleep, and may fail.
#pragma once

#include <planar/result.hpp>

#include <new>
#include <span>

namespace planar {

// <algorithm> would double the time to compile.
template <typename T> constexpr T at_most(T value, std::type_identity_t<T> limit) {
    return value < limit ? value : limit;
}
template <typename T> constexpr T at_least(T value, std::type_identity_t<T> limit) {
    return value > limit ? value : limit;
}

// Sole owner of a pointer. Unlike <memory>, it costs the compiler nothing to include.
template <typename T, auto Release> class Unique {
public:
    Unique() = default;
    explicit Unique(T* pointer) : pointer_{pointer} {}
    Unique(Unique&& other) noexcept : pointer_{other.release()} {}
    Unique& operator=(Unique other) noexcept {
        std::swap(pointer_, other.pointer_);
        return *this;
    }
    ~Unique() {
        if (pointer_)
            Release(pointer_);
    }

    T* get() const { return pointer_; }
    T* operator->() const { return pointer_; }
    T& operator*() const { return *pointer_; }
    explicit operator bool() const { return pointer_; }
    T* release() { return std::exchange(pointer_, nullptr); }
    void abandon() { planar_abandon(release()); }

private:
    T* pointer_ = nullptr;
};

template <typename T> void destroy(T* object) {
    object->~T();
    planar_free(object);
}

template <typename T> using Box = Unique<T, destroy<T>>;

template <typename T, typename... Args> Result<Box<T>> make_box(Args&&... args) {
    void* memory = planar_allocate(1, sizeof(T));
    if (!memory)
        return Error::no_memory;
    return Box<T>{new (memory) T(std::forward<Args>(args)...)};
}

// Takes over what a C function makes through its last argument.
template <typename Owner, typename Make, typename... Args>
Result<> adopt(Owner& owner, Make make, Args... args) {
    decltype(owner.get()) made = nullptr;
    TRY(from_errno(make(args..., &made)));
    owner = Owner{made};
    return {};
}

// Hands a new object to C, which gives it back to `destroy`.
template <typename T, typename Handle> int hand_over(Result<Box<T>>&& result, Handle** pointer) {
    if (result)
        *pointer = result->release();
    return to_errno(result);
}

// Its elements start value-initialised.
template <typename T> class Array {
public:
    Array() = default;
    Array(Array&& other) noexcept : items_{std::exchange(other.items_, {})} {}
    Array& operator=(Array other) noexcept {
        std::swap(items_, other.items_);
        return *this;
    }
    ~Array() {
        for (T& item : items_)
            item.~T();
        planar_free(static_cast<void*>(items_.data()));
    }

    static Result<Array> create(size_t count) {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer.
        T* memory = static_cast<T*>(planar_allocate(count, sizeof(T)));
        if (!memory)
            return Error::no_memory;
        Array array;
        array.items_ = {memory, count};
        // The memory comes zeroed, which is all that a trivial type needs.
        if constexpr (!std::is_trivially_default_constructible_v<T>)
            for (T& item : array.items_)
                new (static_cast<void*>(&item)) T();
        return array;
    }

    std::span<T> span() const { return items_; }
    size_t size() const { return items_.size(); }
    T& operator[](size_t index) const { return items_[index]; }

private:
    std::span<T> items_;
};

// For objects that others point to.
struct Pinned {
    Pinned() = default;
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;
};

// While it lives, this thread's allocations stay out of reclaim. It is for a rare and small one
// under a lock that reclaim takes.
class NoReclaim : Pinned {
public:
    NoReclaim() : saved_{planar_noreclaim_save()} {}
    ~NoReclaim() { planar_noreclaim_restore(saved_); }

private:
    unsigned saved_;
};

} // namespace planar
