/* SPDX-License-Identifier: GPL-2.0 */
/* How a provider's adapter joins planar_core. The provider itself is in provider.hpp. */
#ifndef PLANAR_REGISTRATION_H
#define PLANAR_REGISTRATION_H

#include <planar/facts.h>

PLANAR_C_BEGIN

struct device;
struct ib_device;
struct net;
struct planar_adapter;
struct planar_provider;
struct uapi_definition;

struct planar_registration {
	const char *name;		/* such as "mlx5_%d" */
	struct device *device;		/* the parent in sysfs; may be NULL */
	/*
	 * Tables, up to a NULL. The sub-device gets the same. A query_device here runs after the
	 * core's, to answer the driver's part of a user's request.
	 */
	const struct ib_device_ops *const *verbs;
	const struct uapi_definition *user_methods;	/* may be NULL */
	struct device *dma_device;	/* if that is not `device`, as for a subfunction */
	struct net *net;		/* the adapter's network namespace, if not the first */
};

/* `abi` is PLANAR_ABI, which Kbuild makes of these headers. The provider must outlive the adapter. */
int planar_register(u32 abi, struct planar_provider *provider,
		    const struct planar_registration *how, struct planar_adapter **adapter);
/*
 * For an adapter that is about to be unregistered for a reset or a reload. Its sub-device then
 * comes back with the next adapter of the same node GUID.
 */
void planar_expect_return(struct planar_adapter *adapter);
/* Removes the sub-device, then the parent. */
void planar_unregister(struct planar_adapter *adapter);

/* For the provider's verbs, on either device. */
struct planar_provider *planar_provider_of(struct ib_device *device);
struct planar_path planar_path_of(struct ib_device *device, u32 port);

PLANAR_C_END

#endif
