// SPDX-License-Identifier: GPL-2.0
// The counters that `rdma statistic qp` makes for some QPs, in the place of their port's.
//
// ib_core frees a counter once it has unbound its last QP. But firmware lets a QP change counters
// only in RTS, so that QP's context may still name it. Each QP therefore holds a reference to the
// counter that it names, and ib_core's is just one more.
//
// Every call may sleep. ib_core lets no call about a counter overlap `dealloc` of it.
#pragma once

#include "../port/q_counter.hpp"

#include <planar/xarray.hpp>

namespace planar::mlx5 {

struct QpCounter : Refcounted<QpCounter> {
    QpCounter() = default;

    QCounter set;
};

// A QP's lock guards this. A null reference stands for the port's counter.
struct CounterBinding {
    QpCounter::Ref wanted, named;

    bool is_pending() const { return wanted.get() != named.get(); }
    u32 wanted_id(const QCounter& of_port) const { return (wanted ? wanted->set : of_port).id(); }
    // If `move` fails, the QP keeps the counter that it had.
    template <typename Move> Result<> bind(QpCounter& counter, Move move) {
        QpCounter::Ref before = std::exchange(wanted, counter.get());
        const Result<> moved = move();
        if (!moved)
            wanted = std::move(before);
        return moved;
    }
    // Firmware has taken `wanted_id`.
    void settle() { named = wanted ? wanted->get() : QpCounter::Ref{}; }
};

class QpCounters : Pinned {
public:
    // Returns the new counter's id, which is how ib_core knows it.
    Result<u32> alloc(const Firmware& fw) {
        if (QCounter::count(fw) == 0)
            return REFUSE(Error::unsupported, "firmware has no queue counters");
        QpCounter::Ref counter{TRY(make_box<QpCounter>()).release()};
        counter->set = TRY(QCounter::create(fw, true));
        TRY(by_id_.store(counter->set.id(), *counter));
        return counter.release()->set.id();
    }
    QpCounter& at(u32 id) { return *by_id_.load(id); }
    void dealloc(u32 id) {
        const QpCounter::Ref counter{&at(id)};
        by_id_.erase(id, *counter);
    }

private:
    Xarray<QpCounter> by_id_;
};

} // namespace planar::mlx5
