// SPDX-License-Identifier: GPL-2.0
// Asynchronous events, from the interrupt to a queue's owner.
#include "queue_rig.hpp"

using namespace planar;
using namespace planar::test;

namespace {

using Kind = QueueEvents::Kind;

constexpr u8 fatal = 0x05, access_error = 0x11, srq_limit = 0x14;
constexpr u8 of_qp = 0, of_rq = 1, of_sq = 2;

} // namespace

TEST(mlx5_events, event_reaches_its_own_queue_while_that_lives) {
    const Rig rig = MUST(Rig::create(PLANAR_QPT_RC));
    QueueEvents& events = rig.adapter->events();
    pmlx_event heard{};
    const u32 number = rig.function->next_number;
    auto qp = MUST(rig.make_qp({4, 2, 4, 2}, nullptr, &heard));
    EXPECT(!events.note(srq_limit, of_qp, number) && !events.note(fatal, of_qp, number + 256));
    EXPECT(events.note(access_error, of_qp, number));
    events.deliver();
    qp = {};
    EXPECT(!events.note(fatal, of_qp, number));
    events.deliver();
    EXPECT_EQ(heard, PMLX_EVENT_QP_ACCESS_ERR);
}

TEST(mlx5_events, event_that_waits_never_reaches_the_next_queue_of_its_number) {
    const Rig rig = MUST(Rig::create(PLANAR_QPT_RC));
    pmlx_event earlier{}, later{};
    const u32 number = rig.function->next_number;
    auto qp = MUST(rig.make_qp({4, 2, 4, 2}, nullptr, &earlier));
    EXPECT(rig.adapter->events().note(access_error, of_qp, number));
    qp = {};
    rig.function->next_number = number;
    qp = MUST(rig.make_qp({4, 2, 4, 2}, nullptr, &later));
    rig.adapter->events().deliver();
    EXPECT(earlier == 0 && later == 0);
}

TEST(mlx5_events, queues_of_each_kind_may_have_one_number) {
    const Rig rig = MUST(Rig::create());
    QueueEvents& events = rig.adapter->events();
    pmlx_event heard[4]{};
    QueueEvents::Subscription subscriptions[4];
    for (u32 index = 0; const Kind kind : {Kind::qp, Kind::rq, Kind::sq, Kind::srq}) {
        events.subscribe(subscriptions[index], kind, 7, &heard[index]);
        ++index;
    }
    EXPECT(events.note(fatal, of_sq, 7) && events.note(access_error, of_rq, 7));
    EXPECT(events.note(srq_limit, of_qp, 7) && !events.note(fatal, 0x80, 7));
    events.deliver();
    EXPECT(heard[0] == 0 && heard[1] == PMLX_EVENT_QP_ACCESS_ERR);
    EXPECT(heard[2] == PMLX_EVENT_QP_FATAL && heard[3] == PMLX_EVENT_SRQ_LIMIT_REACHED);
}

TEST(mlx5_events, queues_that_stay_hear_whichever_others_leave) {
    const Rig rig = MUST(Rig::create());
    QueueEvents& events = rig.adapter->events();
    Random random{12};
    for (int round = 0; round < 50; ++round) {
        pmlx_event heard[4]{}, expected[4]{};
        Box<QueueEvents::Subscription> subscriptions[4];
        for (int step = 0; step < 16; ++step) {
            const u32 number = random.below(4);
            if (!subscriptions[number]) {
                subscriptions[number] = MUST(make_box<QueueEvents::Subscription>());
                events.subscribe(*subscriptions[number], Kind::qp, number, &heard[number]);
            }
            const bool is_fatal = random.below(2);
            events.note(is_fatal ? fatal : access_error, of_qp, number);
            expected[number] = is_fatal ? PMLX_EVENT_QP_FATAL : PMLX_EVENT_QP_ACCESS_ERR;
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
