// SPDX-License-Identifier: GPL-2.0
// Locks own their data: the only way to it is through a guard.
// Lockdep has one class for each guarded type, so give each role a type of its own.
#pragma once

#include <planar/memory.hpp>

namespace planar {

// A mutex.
template <typename T> class Locked : Pinned {
public:
    class [[nodiscard]] Guard : Pinned {
    public:
        explicit Guard(Locked& owner) : owner_{owner} { planar_mutex_lock(&owner.lock_); }
        ~Guard() { planar_mutex_unlock(&owner_.lock_); }
        T* operator->() const { return &owner_.value_; }
        T& operator*() const { return owner_.value_; }

    private:
        Locked& owner_;
    };

    explicit Locked(const char* name) { planar_mutex_init(&lock_, name, &lock_class); }
    Guard lock() { return Guard{*this}; }

private:
    static constinit inline planar_lock_class lock_class{};
    planar_lock lock_;
    T value_{};
};

// A spinlock that also keeps interrupts out, so it serves any context.
template <typename T> class SpinLocked : Pinned {
public:
    class [[nodiscard]] Guard : Pinned {
    public:
        explicit Guard(SpinLocked& owner)
            : owner_{owner}, flags_{planar_spin_lock_irqsave(&owner.lock_)} {}
        ~Guard() { planar_spin_unlock_irqrestore(&owner_.lock_, flags_); }
        T* operator->() const { return &owner_.value_; }
        T& operator*() const { return owner_.value_; }

    private:
        SpinLocked& owner_;
        unsigned long flags_;
    };

    explicit SpinLocked(const char* name) { planar_spin_init(&lock_, name, &lock_class); }
    Guard lock() { return Guard{*this}; }

private:
    static constinit inline planar_lock_class lock_class{};
    planar_lock lock_;
    T value_{};
};

// A value that one context writes while another reads. It orders what came before the write.
template <typename T> class Published {
public:
    T load() const { return __atomic_load_n(&value_, __ATOMIC_ACQUIRE); }
    void store(T value) { __atomic_store_n(&value_, value, __ATOMIC_RELEASE); }
    T exchange(T value) { return __atomic_exchange_n(&value_, value, __ATOMIC_ACQ_REL); }
    T increment() { return __atomic_add_fetch(&value_, 1, __ATOMIC_ACQ_REL); }

private:
    T value_{};
};

// The kernel's completion. Each `complete`, which serves any context, ends one wait.
class Completion : Pinned {
public:
    Completion() { planar_completion_init(&completion_); }

    void complete() { planar_complete(&completion_); }
    // Returns false if the time ran out.
    bool wait(unsigned timeout_ms) { return planar_wait_for_completion(&completion_, timeout_ms); }

private:
    planar_completion completion_;
};

// The kernel's refcount_t, which warns and saturates instead of wrapping. It starts at 1.
class Refcount : Pinned {
public:
    Refcount() { planar_refcount_set(&count_, 1); }
    void inc() { planar_refcount_inc(&count_); }
    [[nodiscard]] bool dec_and_test() { return planar_refcount_dec_and_test(&count_); }

private:
    planar_refcount count_;
};

// The base of an object that is destroyed with its last Ref. Its maker has the first.
template <typename T> class Refcounted : Pinned {
public:
    static void put(T* object) {
        if (object->refcount_.dec_and_test())
            destroy(object);
    }
    using Ref = Unique<T, put>;

    Ref get() {
        refcount_.inc();
        return Ref{static_cast<T*>(this)};
    }

private:
    friend T;
    Refcounted() = default;

    Refcount refcount_;
};

} // namespace planar
