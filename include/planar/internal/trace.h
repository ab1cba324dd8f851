/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints under planar:. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM planar

#if !defined(PLANAR_INTERNAL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define PLANAR_INTERNAL_TRACE_H

#include <linux/tracepoint.h>

TRACE_EVENT(planar_lifecycle,
	    TP_PROTO(const char *device, const char *step, const char *cause, int error),
	    TP_ARGS(device, step, cause, error),
	    TP_STRUCT__entry(__string(device, device)
			     __string(step, step)
			     __string(cause, cause)
			     __field(int, error)),
	    TP_fast_assign(__assign_str(device);
			   __assign_str(step);
			   __assign_str(cause);
			   __entry->error = error;),
	    TP_printk("device=%s step=%s cause=%s error=%d", __get_str(device), __get_str(step),
		      __get_str(cause), __entry->error));

TRACE_EVENT(planar_netdev,
	    TP_PROTO(const char *device, u32 port, const char *netdev, const char *cause),
	    TP_ARGS(device, port, netdev, cause),
	    TP_STRUCT__entry(__string(device, device)
			     __field(u32, port)
			     __string(netdev, netdev)
			     __string(cause, cause)),
	    TP_fast_assign(__assign_str(device);
			   __entry->port = port;
			   __assign_str(netdev);
			   __assign_str(cause);),
	    TP_printk("device=%s port=%u netdev=%s cause=%s", __get_str(device), __entry->port,
		      __get_str(netdev), __get_str(cause)));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH planar/internal
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
