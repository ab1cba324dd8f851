/* SPDX-License-Identifier: GPL-2.0 */
/* What the C and the C++ of this provider know of each other. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <planar/registration.h>

PLANAR_C_BEGIN

struct example;

extern const struct ib_device_ops *const example_verbs[];

int example_plug(struct example **made);
void example_unplug(struct example *example);
u32 example_next_number(struct planar_provider *provider);

PLANAR_C_END

#endif
