// SPDX-License-Identifier: GPL-2.0
/* What providers call. Only C can export a symbol with its version. */
#include <linux/module.h>

#include "device.h"

int planar_register(u32 abi, struct planar_provider *provider,
		    const struct planar_registration *how, struct planar_adapter **adapter)
{
	/* Until this holds, even the other arguments may be of another form. */
	if (abi != PLANAR_ABI) {
		pr_err("planar: not taken: the provider has ABI %#x and the core %#x; build them together\n",
		       abi, PLANAR_ABI);
		return -ENOEXEC;
	}
	return planar_core_register(provider, how, adapter);
}
EXPORT_SYMBOL_GPL(planar_register);

void planar_expect_return(struct planar_adapter *adapter)
{
	planar_core_expect_return(adapter);
}
EXPORT_SYMBOL_GPL(planar_expect_return);

void planar_unregister(struct planar_adapter *adapter)
{
	planar_core_unregister(adapter);
}
EXPORT_SYMBOL_GPL(planar_unregister);

struct planar_provider *planar_provider_of(struct ib_device *device)
{
	return planar_core_provider(to_core(device));
}
EXPORT_SYMBOL_GPL(planar_provider_of);

struct planar_path planar_path_of(struct ib_device *device, u32 port)
{
	return planar_core_path(to_core(device), port);
}
EXPORT_SYMBOL_GPL(planar_path_of);
