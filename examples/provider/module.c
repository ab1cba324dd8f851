// SPDX-License-Identifier: GPL-2.0
/* A driver of real hardware would register a PCI or auxiliary driver here, and plug in its probe. */
#include <linux/module.h>

#include <planar/refusal_log.h>

#include "example.h"

static struct example *adapter;

static int __init example_init(void)
{
	return example_plug(&adapter);
}
module_init(example_init);

static void __exit example_exit(void)
{
	example_unplug(adapter);
}
module_exit(example_exit);

MODULE_DESCRIPTION("A provider for Planar, with two planes and no hardware");
MODULE_LICENSE("GPL");
