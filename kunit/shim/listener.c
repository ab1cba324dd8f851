// SPDX-License-Identifier: GPL-2.0
/* A client of ib_core that hears the events of one device. */
#include <rdma/ib_verbs.h>

#include "../ib_core.h"

static struct ib_event_handler handler;
static int last_event;

static void hear(struct ib_event_handler *unused, struct ib_event *event)
{
	last_event = event->event;
}

static int add(struct ib_device *device)
{
	INIT_IB_EVENT_HANDLER(&handler, device, hear);
	ib_register_event_handler(&handler);
	return 0;
}

static void remove(struct ib_device *device, void *unused)
{
	ib_unregister_event_handler(&handler);
}

static struct ib_client client = { .name = "planar_kunit", .add = add, .remove = remove };

int test_listen(void)
{
	last_event = -1;
	/* Each event is a work item, and a later one would overtake one that sleeps. */
	workqueue_set_max_active(ib_wq, 1);
	return ib_register_client(&client);
}

int test_stop_listening(void)
{
	flush_workqueue(ib_wq);
	workqueue_set_max_active(ib_wq, WQ_DFL_ACTIVE);
	ib_unregister_client(&client);
	return last_event;
}
