// SPDX-License-Identifier: GPL-2.0
// Asynchronous events, from the interrupt to a queue's handler.
#include "queue_rig.hpp"

using namespace planar;
using namespace planar::test;

namespace {

using QueueType = QueueEvents::QueueType;

constexpr u8 fatal = 0x05, access_error = 0x11, srq_limit = 0x14;
constexpr u8 of_qp = 0, of_rq = 1, of_sq = 2;

} // namespace

TEST(mlx5_events, event_reaches_its_own_queue_while_that_lives) {
    const Rig rig = MUST(Rig::create(IB_QPT_RC));
    QueueEvents& events = rig.adapter->queue_events();
    ib_qp heard{};
    const u32 number = rig.mdev->next_number;
    auto qp = MUST(rig.make_qp({4, 2, 4, 2}, nullptr, &heard));
    EXPECT(!events.record(srq_limit, of_qp, number) && !events.record(fatal, of_qp, number + 256));
    EXPECT(events.record(access_error, of_qp, number));
    events.deliver();
    qp = {};
    EXPECT(!events.record(fatal, of_qp, number));
    events.deliver();
    EXPECT_EQ(heard.last_event, IB_EVENT_QP_ACCESS_ERR);
}

TEST(mlx5_events, event_that_waits_never_reaches_the_next_queue_of_its_number) {
    const Rig rig = MUST(Rig::create(IB_QPT_RC));
    ib_qp earlier{}, later{};
    const u32 number = rig.mdev->next_number;
    auto qp = MUST(rig.make_qp({4, 2, 4, 2}, nullptr, &earlier));
    EXPECT(rig.adapter->queue_events().record(access_error, of_qp, number));
    qp = {};
    rig.mdev->next_number = number;
    qp = MUST(rig.make_qp({4, 2, 4, 2}, nullptr, &later));
    rig.adapter->queue_events().deliver();
    EXPECT(earlier.last_event == 0 && later.last_event == 0);
}

TEST(mlx5_events, queues_of_each_kind_may_have_one_number) {
    const Rig rig = MUST(Rig::create());
    QueueEvents& events = rig.adapter->queue_events();
    ib_qp qp{}, rq{}, sq{};
    ib_srq srq{};
    QueueEvents::Subscription subscriptions[4];
    MUST(events.subscribe(subscriptions[0], QueueType::qp, 7, &qp));
    MUST(events.subscribe(subscriptions[1], QueueType::rq, 7, &rq));
    MUST(events.subscribe(subscriptions[2], QueueType::sq, 7, &sq));
    MUST(events.subscribe(subscriptions[3], 7, &srq));
    EXPECT(events.record(fatal, of_sq, 7) && events.record(access_error, of_rq, 7));
    EXPECT(events.record(srq_limit, of_qp, 7) && !events.record(fatal, 0x80, 7));
    events.deliver();
    EXPECT(qp.last_event == 0 && rq.last_event == IB_EVENT_QP_ACCESS_ERR);
    EXPECT(sq.last_event == IB_EVENT_QP_FATAL && srq.last_event == IB_EVENT_SRQ_LIMIT_REACHED);
}

TEST(mlx5_events, queues_that_stay_hear_whichever_others_leave) {
    const Rig rig = MUST(Rig::create());
    QueueEvents& events = rig.adapter->queue_events();
    Random random{12};
    for (int round = 0; round < 50; ++round) {
        ib_qp heard[4]{}, expected[4]{};
        Box<QueueEvents::Subscription> subscriptions[4];
        for (int step = 0; step < 16; ++step) {
            const u32 number = random.below(4);
            if (!subscriptions[number]) {
                subscriptions[number] = MUST(make_box<QueueEvents::Subscription>());
                MUST(events.subscribe(*subscriptions[number], QueueType::qp, number,
                                      &heard[number]));
            }
            const bool is_fatal = random.below(2);
            events.record(is_fatal ? fatal : access_error, of_qp, number);
            expected[number].last_event = is_fatal ? IB_EVENT_QP_FATAL : IB_EVENT_QP_ACCESS_ERR;
            const u32 leaver = random.below(8);
            if (leaver < 4) {
                subscriptions[leaver] = {};
                expected[leaver] = {};
            }
        }
        events.deliver();
        REQUIRE(__builtin_memcmp(heard, expected, sizeof(heard)) == 0);
    }
}
