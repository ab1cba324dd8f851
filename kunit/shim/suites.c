// SPDX-License-Identifier: GPL-2.0
/* The suites. bridge.c fills in their cases before KUnit runs them. */
#include <kunit/test.h>

#include "cases.h"

struct planar_case planar_after_cases __section(PLANAR_CASE_SECTION) __aligned(8) = {};

#define SUITE(title)							\
	(&(struct kunit_suite){						\
		.name = #title,						\
		.test_cases = (struct kunit_case[MAX_CASES_OF_SUITE + 1]) {},	\
	})

__kunit_test_suites(suites,
		    SUITE(core_gating),
		    SUITE(core_sub_device),
		    SUITE(core_registration),
		    SUITE(core_port),
		    SUITE(core_qp_types),
		    SUITE(core_counters),
		    SUITE(core_netdev),
		    SUITE(core_containers),
		    SUITE(mlx5_fields),
		    SUITE(mlx5_selection),
		    SUITE(mlx5_adapter),
		    SUITE(mlx5_capabilities),
		    SUITE(mlx5_queues),
		    SUITE(mlx5_connected),
		    SUITE(mlx5_gsi),
		    SUITE(mlx5_counters),
		    SUITE(mlx5_options),
		    SUITE(mlx5_commands),
		    SUITE(mlx5_destroying),
		    SUITE(mlx5_events),
		    SUITE(mlx5_ethernet),
		    SUITE(mlx5_sriov),
		    SUITE(mlx5_dc),
		    SUITE(mlx5_rss),
		    SUITE(mlx5_paging),
		    SUITE(mlx5_umr),
		    SUITE(mlx5_memory),
		    SUITE(mlx5_page_sizes),
		    SUITE(mlx5_refusals),
		    SUITE(mlx5_user));

struct kunit_suite *planar_find_suite(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(suites); i++)
		if (!strcmp(suites[i]->name, name))
			return suites[i];
	return NULL;
}
