#pragma once

// These take frames in the host's memory to a finder, by the same steps as the job takes files. The stacks are
// [frame, row, column], of any integers or reals. A value that cannot be converted throws std::invalid_argument.

#include <thresher/engine/frames.hpp>

namespace thresher::jobs {

/// Returns the notices.
std::vector<std::string> add_darks_from(engine::Finder& finder, engine::Where const& where, Array const& darks);

/// Returns the notices, and the columns "offsets", "x", "y" and "data", which own their values. No frame is skipped, so
/// that the offsets match the stack; one that never arrived has no clusters.
engine::Result find_clusters_in(engine::Finder& finder, engine::Where const& where, Array const& frames);

/// Says whether frames of this type need no conversion, and so can stay on a device.
bool is_searched_as_it_is(NumberType type);

}  // namespace thresher::jobs
