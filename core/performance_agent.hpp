// SPDX-License-Identifier: GPL-2.0
// The performance management agent (PMA) of every port and plane.
#pragma once

#include <planar/provider.hpp>

namespace planar {

// `port` is the number by which the request's device knows `path`. A request that is wrong gets a
// reply that says so; only a failure to read the counters is an error.
Result<> answer_performance_request(Provider& provider, Path path, u32 port, const Mad& request,
                                    Mad& reply);

} // namespace planar
