// SPDX-License-Identifier: GPL-2.0
#include <linux/netdevice.h>

#include "device.h"

#define CREATE_TRACE_POINTS
#include <planar/internal/trace.h>

void planar_trace_lifecycle(const char *device, const char *step, const char *cause, int error)
{
	trace_planar_lifecycle(device, step, cause, error);
}

void planar_trace_netdev(struct ib_device *device, u32 port, const struct net_device *netdev,
			 const char *cause)
{
	trace_planar_netdev(dev_name(&device->dev), port, netdev ? netdev->name : "none", cause);
}
