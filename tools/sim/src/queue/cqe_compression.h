/* SPDX-License-Identifier: GPL-2.0 */
// A run of similar receive CQEs, written as one title and a mini CQE for each.
#pragma once

#include "fw/cqe.h"

namespace sim {

// The values of a CQ context's mini_cqe_res_format that need no striding RQ.
enum class MiniCqeFormat : u8 { hash, checksum };

bool is_compressible(const Cqe& entry);
// Whether `next` differs from `last` only in what a mini CQE keeps or a driver can do without.
bool continues_session(const Cqe& last, const Cqe& next);
// The session takes one slot for each CQE. Returns what to write, by the slot's place in it: first
// the arrays of mini CQEs, and last the title, whose owner bit is still to be set.
std::vector<std::pair<u32, Cqe>> compress(std::span<const Cqe> session, MiniCqeFormat format);

} // namespace sim
