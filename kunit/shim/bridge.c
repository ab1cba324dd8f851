// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/module.h>

#include "cases.h"

#define for_each_case(each)	\
	for (each = RELOC_HIDE(&planar_before_cases, sizeof(*each)); each->run; each++)

/* KUnit runs one case at a time. */
static struct kunit *running;

void planar_test_fail(const char *file, int line, const char *format, ...)
{
	va_list arguments;
	struct va_format message = { .fmt = format, .va = &arguments };
	struct kunit_loc place = { .file = file, .line = line };
	struct kunit_fail_assert failure = {};

	va_start(arguments, format);
	__kunit_do_failed_assertion(running, &place, KUNIT_EXPECTATION, &failure.assert,
				    kunit_fail_assert_format, "    %pV", &message);
	va_end(arguments);
}

static const struct planar_case *find_case(const char *name)
{
	const struct planar_case *each;

	for_each_case(each)
		if (!strcmp(each->name, name))
			return each;
	return NULL;
}

static void run_case(struct kunit *test)
{
	running = test;
	find_case(test->name)->run();
}

static int add_case(const struct planar_case *each)
{
	struct kunit_suite *suite = planar_find_suite(each->suite);

	for (int i = 0; suite && find_case(each->name) == each && i < MAX_CASES_OF_SUITE; i++) {
		if (suite->test_cases[i].run_case)
			continue;
		suite->test_cases[i].run_case = run_case;
		suite->test_cases[i].name = each->name;
		suite->test_cases[i].module_name = KBUILD_MODNAME;
		return 0;
	}
	pr_err("planar_kunit: %s.%s: the name is taken, or the suite is unknown or full\n",
	       each->suite, each->name);
	return -EINVAL;
}

static int __init collect_cases(void)
{
	const struct planar_case *each;

	for_each_case(each)
		if (add_case(each))
			return -EINVAL;
	return 0;
}
module_init(collect_cases);

static void __exit leave(void)
{
}
module_exit(leave);

MODULE_DESCRIPTION("Planar: KUnit suites");
MODULE_LICENSE("GPL");
